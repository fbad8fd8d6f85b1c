// A broken rule, and the checks that many calls share.
#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "../machine.h"

namespace ascend_model {

// Numbered as TrapKind is in Python, and as in docs/ascend-model.md.
enum class Rule {
  kAlignment = 1, kRange, kBounds, kUndefinedData, kCapacity, kQueue, kPipeRace, kFlag,
  kOverlap, kMode, kSimt, kGmRace, kUnsupported,
};

struct Text {
  char chars[768];
};

__attribute__((format(printf, 1, 2), cold)) inline Text text(const char* format, ...) {
  Text result;
  va_list values;
  va_start(values, format);
  vsnprintf(result.chars, sizeof result.chars, format, values);
  va_end(values);
  return result;
}

struct Trap {
  Rule rule;
  Text detail;
};

[[noreturn]] __attribute__((format(printf, 2, 3), cold)) inline void trap(
    Rule rule, const char* format, ...) {
  Trap raised{rule, {}};
  va_list values;
  va_start(values, format);
  vsnprintf(raised.detail.chars, sizeof raised.detail.chars, format, values);
  va_end(values);
  throw raised;
}

// Who is acting: a call, on a block, and perhaps one of that block's SIMT threads.
struct Origin {
  static constexpr int32_t kNoThread = -1;

  Call call;
  int32_t block;
  int32_t thread;

  bool in_simt() const { return thread != kNoThread; }

  __attribute__((cold)) Text describe() const {
    Text place{}, of_thread{};
    if (call.file) {
      const char* slash = strrchr(call.file, '/');
      place = text(" at %s:%d", slash ? slash + 1 : call.file, call.line);
    }
    if (in_simt()) of_thread = text(", thread %d", thread);
    return text("%s%s (block %d%s)", call.name, place.chars, block, of_thread.chars);
  }
};

constexpr uint64_t kBlockBytes = 32;

constexpr uint64_t round_up(uint64_t value, uint64_t step) {
  return (value + step - 1) / step * step;
}

// The largest value of a field this many bits wide.
constexpr int64_t field_max(int bits) { return (int64_t(1) << bits) - 1; }

inline void check_range(const char* field, int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high)
    trap(Rule::kRange, "%s is %" PRId64 " but must be in %" PRId64 "..%" PRId64, field,
         value, low, high);
}

inline void check_multiple(Rule rule, const char* field, uint64_t value, uint64_t step) {
  if (value % step != 0)
    trap(rule, "%s is %" PRIu64 " but must be a multiple of %" PRIu64 " bytes", field,
         value, step);
}

}  // namespace ascend_model
