// SIMT code reaches GM through plain pointers, which no wrapper can see. So a kernel is
// compiled with -fsanitize=thread, which calls a hook before every load and store, and
// the hooks are ours: no sanitizer runtime is linked. AddressSanitizer would not do, as
// it reports only the load of `*p += x`. UBSan's checks of integer arithmetic and of
// array subscripts are borrowed likewise.
#pragma once

#include "calls.h"

#define ASCEND_MODEL_HOOK \
  extern "C" __attribute__((no_sanitize("thread"), visibility("hidden"), used)) void

namespace ascend_model {

ASCEND_MODEL_FN void report(const void* at, uint64_t bytes, bool is_write,
                            uint64_t alignment = 1) {
  if (Machine* const core = machine)
    core->pointer_access(reinterpret_cast<uintptr_t>(at), bytes, alignment, is_write);
}

// How UBSan's description of every check begins.
struct CheckSite {
  const char* file;
  uint32_t line, column;
};

ASCEND_MODEL_FN Call call_at(const char* name, const void* check) {
  const auto* site = static_cast<const CheckSite*>(check);
  return {name, site->file, int(site->line)};
}

}  // namespace ascend_model

#define ASCEND_MODEL_ACCESS_HOOKS(read, write, bytes, aligned)                          \
  ASCEND_MODEL_HOOK read(void* at) { ascend_model::report(at, bytes, false, aligned); } \
  ASCEND_MODEL_HOOK write(void* at) { ascend_model::report(at, bytes, true, aligned); }

ASCEND_MODEL_ACCESS_HOOKS(__tsan_read1, __tsan_write1, 1, 1)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_read2, __tsan_write2, 2, 2)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_read4, __tsan_write4, 4, 4)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_read8, __tsan_write8, 8, 8)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_read16, __tsan_write16, 16, 8)

#ifdef __clang__
ASCEND_MODEL_ACCESS_HOOKS(__tsan_unaligned_read2, __tsan_unaligned_write2, 2, 1)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_unaligned_read4, __tsan_unaligned_write4, 4, 1)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_unaligned_read8, __tsan_unaligned_write8, 8, 1)
ASCEND_MODEL_ACCESS_HOOKS(__tsan_unaligned_read16, __tsan_unaligned_write16, 16, 1)

// Clang turns a struct assignment into one of these. They copy by hand, because it
// would turn a memmove here back into the hook.
ASCEND_MODEL_HOOK* __tsan_memmove(void* dst, const void* src, size_t bytes) {
  ascend_model::report(src, bytes, false);
  ascend_model::report(dst, bytes, true);
  for (size_t i = 0; i < bytes; ++i) {
    const size_t at = dst < src ? i : bytes - 1 - i;
    static_cast<char*>(dst)[at] = static_cast<const char*>(src)[at];
  }
  return dst;
}

ASCEND_MODEL_HOOK* __tsan_memcpy(void* dst, const void* src, size_t bytes) {
  return __tsan_memmove(dst, src, bytes);
}

ASCEND_MODEL_HOOK* __tsan_memset(void* dst, int value, size_t bytes) {
  ascend_model::report(dst, bytes, true);
  for (size_t i = 0; i < bytes; ++i) static_cast<char*>(dst)[i] = char(value);
  return dst;
}
#else
ASCEND_MODEL_HOOK __tsan_read_range(void* at, long bytes) {
  ascend_model::report(at, bytes, false);
}

ASCEND_MODEL_HOOK __tsan_write_range(void* at, long bytes) {
  ascend_model::report(at, bytes, true);
}
#endif

ASCEND_MODEL_HOOK __tsan_init() {}

#define ASCEND_MODEL_ARITHMETIC_HOOK(name, operation, problem, ...)                \
  ASCEND_MODEL_HOOK __ubsan_handle_##name(void* check, __VA_ARGS__) {              \
    if (ascend_model::Machine* const core = ascend_model::machine)                 \
      core->bad_arithmetic(ascend_model::call_at(operation, check), problem);      \
  }
#define ASCEND_MODEL_OVERFLOW_HOOK(name, operation, ...)                              \
  ASCEND_MODEL_ARITHMETIC_HOOK(name, operation, "the result overflows its signed type", \
                               __VA_ARGS__)

ASCEND_MODEL_OVERFLOW_HOOK(add_overflow, "addition", void*, void*)
ASCEND_MODEL_OVERFLOW_HOOK(sub_overflow, "subtraction", void*, void*)
ASCEND_MODEL_OVERFLOW_HOOK(mul_overflow, "multiplication", void*, void*)
ASCEND_MODEL_OVERFLOW_HOOK(negate_overflow, "negation", void*)
ASCEND_MODEL_ARITHMETIC_HOOK(divrem_overflow, "division",
                             "the divisor is 0, or the quotient overflows", void*, void*)
ASCEND_MODEL_ARITHMETIC_HOOK(shift_out_of_bounds, "shift",
                             "the count is negative, or not below the width", void*, void*)

ASCEND_MODEL_HOOK __ubsan_handle_out_of_bounds(void* check, void* index) {
  if (ascend_model::Machine* const core = ascend_model::machine)
    core->bad_array_index(ascend_model::call_at("array subscript", check),
                          reinterpret_cast<intptr_t>(index));
}
