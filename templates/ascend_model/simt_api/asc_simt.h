// SIMT functions and their launch.
#pragma once

#include "../api/entry.h"
#include "../api/types.h"

#define __simt_vf__
#define __simt_callee__
#define __callee__
#define __launch_bounds__(threads)
#define LAUNCH_BOUND(threads)

// No C++ attribute can carry a launch bound from a declaration to its caller, so the
// model's loader adds this after the opening brace of every __simt_vf__ function.
#define ASCEND_MODEL_SIMT_FUNCTION(...)                                         \
  static_assert((__VA_ARGS__) >= 1 && (__VA_ARGS__) <= 2048,                    \
                "__launch_bounds__: the bound must be 1..2048");                \
  ::ascend_model::enter_simt_function(__func__, __FILE__, __LINE__, (__VA_ARGS__));

// Likewise in every __simt_callee__ function, with its signature.
#define ASCEND_MODEL_SIMT_CALLEE(...)                                                   \
  struct ascend_model_callee { __VA_ARGS__; };                                          \
  static_assert(!::ascend_model::passes_struct(decltype(&ascend_model_callee::call){}), \
                "a __simt_callee__ function may take and return only scalars, pointers" \
                " and references");

namespace ascend_model {

constexpr size_t kMaxSimtArgumentBytes = 336;

template <typename T>
constexpr bool kIsStruct = (__is_class(T) || __is_union(T)) && !kIsElement<T>;
template <typename T> constexpr bool kIsStruct<const T> = kIsStruct<T>;

template <typename Result, typename Class, typename... Parameters>
constexpr bool passes_struct(Result (Class::*)(Parameters...)) {
  return (kIsStruct<Result> || ... || kIsStruct<Parameters>);
}

// Each argument is aligned to its type.
template <typename... Parameters>
constexpr size_t argument_bytes(void (*)(Parameters...)) {
  size_t bytes = 0;
  ((bytes += -bytes % alignof(Parameters) + sizeof(Parameters)), ...);
  return bytes;
}

template <typename... Parameters>
constexpr bool takes_double(void (*)(Parameters...)) {
  return (__is_same(Parameters, double) || ...);
}

ASCEND_MODEL_FN void enter_simt_function(const char* name, const char* file, int line,
                                         uint32_t launch_bound) {
  machine->enter_simt_function({name, file, line}, launch_bound);
}

template <typename T>
ASCEND_MODEL_FN void check_simt_argument(int position, T* pointer) {
  machine->check_simt_pointer(position, reinterpret_cast<uintptr_t>(pointer),
                              __is_same(T, const T));
}

template <typename T>
ASCEND_MODEL_FN void check_simt_argument(int, T) {
  static_assert(!kIsStruct<T>, "asc_vf_call: pass only scalars and GM pointers");
}

template <typename T> constexpr bool kIsReference = false;
template <typename T> constexpr bool kIsReference<T&> = true;
template <typename T> constexpr bool kIsReference<T&&> = true;

template <typename... Parameters>
constexpr bool takes_reference(void (*)(Parameters...)) {
  return (kIsReference<Parameters> || ...);
}

// A dim3 that remembers the call that it was passed to: no default can follow a pack.
struct Threads {
  ASCEND_MODEL_FN Threads(dim3 shape, ASCEND_MODEL_CALL("asc_vf_call"))
      : shape(shape), call(call) {}

  dim3 shape;
  Call call;
};

template <typename Body>
ASCEND_MODEL_FN void run_body(void* body) {
  (*static_cast<Body*>(body))();
}

}  // namespace ascend_model

template <auto function, typename... Arguments>
ASCEND_MODEL_FN void asc_vf_call(ascend_model::Threads threads, Arguments... arguments) {
  using namespace ascend_model;
  static_assert(!takes_reference(function),
                "asc_vf_call: a SIMT function cannot take a reference");
  static_assert(!takes_double(function), "asc_vf_call: double is no SIMT type");
  static_assert(argument_bytes(function) <= kMaxSimtArgumentBytes,
                "asc_vf_call: the arguments take over 336 bytes; put the rest in UB");
  Machine& core = on_core(threads.call);
  [[maybe_unused]] int position = 0;
  (check_simt_argument(++position, arguments), ...);
  auto body = [&]() __attribute__((no_sanitize("thread"))) { function(arguments...); };
  core.run_threads(threads.shape, run_body<decltype(body)>, &body);
}
