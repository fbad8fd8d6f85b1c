// Qualifiers, tiling macros and the position of a block or thread in its launch.
#pragma once

#include "calls.h"
#include "types.h"

#define __NPU_ARCH__ 3510

// A host compiler has one address space and one kind of function.
#define __global__
#define __aicore__
#define __vector__
#define __gm__
#define __ubuf__
#define GM_ADDR __gm__ uint8_t*

#define KERNEL_TASK_TYPE_DEFAULT(type)              \
  static_assert(::ascend_model::TaskType::type ==   \
                ::ascend_model::TaskType::KERNEL_TYPE_AIV_ONLY)

#define REGISTER_TILING_DEFAULT(Struct)                          \
  static_assert(::ascend_model::check_tiling_struct<Struct>() && \
                sizeof(::ascend_model::DefaultTiling<Struct>))

#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct) \
  static_assert(sizeof("" condition) > 1 && ::ascend_model::check_tiling_struct<Struct>())

#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) \
  const Struct name = ::ascend_model::load_tiling<Struct>(tiling)

#define TILING_KEY_IS(key) (::ascend_model::tiling_key_is<(key)>())

// The loader puts this in place of `kernel<<<...>>>`, which leaves a plain call.
#define ASCEND_MODEL_LAUNCH(kernel, is_vector, blocks, ub_bytes, ...)                     \
  ::ascend_model::launched<is_vector,                                                     \
                           (__builtin_constant_p(ub_bytes) ? (ub_bytes) == 0 : true)>(kernel)

// Variables, not macros: kernels often have a local named blockIdx.
static thread_local dim3 threadIdx, blockDim, blockIdx, gridDim;

namespace ascend_model {

enum class TaskType { KERNEL_TYPE_AIV_ONLY };

template <typename Use>
constexpr void require_operator() {
#ifdef ASCEND_MODEL_DIRECT_LAUNCH
  static_assert(kNever<Use>, "the tiling macros work only in an operator, not in a direct "
                             "launch; pass `tiling`, or bake the shapes in");
#endif
}

template <typename Struct>
constexpr bool check_tiling_struct() {
  require_operator<Struct>();
  static_assert(__is_trivially_copyable(Struct) && __is_standard_layout(Struct),
                "the tiling data must be a plain struct");
  return true;
}

// A second struct would define the function again, and its name is the error's message.
template <typename Struct>
struct DefaultTiling {
  friend void a_file_may_name_only_one_struct_in_REGISTER_TILING_DEFAULT(TaskType) {}
};

template <bool is_vector, bool has_no_ub, typename Kernel>
ASCEND_MODEL_FN Kernel launched(Kernel kernel) {
  static_assert(is_vector, "mark a directly launched kernel `__global__ __vector__`");
  static_assert(has_no_ub, "pass 0 as the dynamic UB of a direct launch");
  return kernel;
}

template <typename Struct>
ASCEND_MODEL_FN Struct load_tiling(const uint8_t* tiling,
                                   ASCEND_MODEL_CALL("GET_TILING_DATA_WITH_STRUCT")) {
  static_assert(check_tiling_struct<Struct>());
  Struct data;
  on_core(call).read_global({reinterpret_cast<uintptr_t>(tiling)}, &data, sizeof data);
  return data;
}

template <auto key>
ASCEND_MODEL_FN bool tiling_key_is(ASCEND_MODEL_CALL("TILING_KEY_IS")) {
  require_operator<decltype(key)>();
  static_assert(key >= 0, "TILING_KEY_IS: a key is never negative");
  return on_core(call).tiling_key_is(key);
}

template <typename... Arguments, typename... Taken>
ASCEND_MODEL_FN void call_entry(void (*entry)(Arguments...), uint8_t* const* arguments,
                                Taken... taken) {
  if constexpr (sizeof...(Taken) == sizeof...(Arguments)) {
    entry(taken...);
  } else {
    call_entry(entry, arguments + 1, taken..., *arguments);
  }
}

template <typename... Arguments>
ASCEND_MODEL_FN void run_block(void (*entry)(Arguments...), Machine* core,
                               uint8_t* const* arguments) {
  static_assert((__is_same(Arguments, GM_ADDR) && ...),
                "every parameter of an entry function must be a GM_ADDR");
  machine = core;
  core->start_block(sizeof...(Arguments),
                    {&machine, &threadIdx, &blockDim, &blockIdx, &gridDim});
  if (call_before_launch.name) core->bad_static_initializer(call_before_launch);
  call_entry(entry, arguments);
}

}  // namespace ascend_model

// The loader adds this after every entry function, to export it as a BlockEntry.
#define ASCEND_MODEL_EXPORT(entry)                                                   \
  extern "C" __attribute__((visibility("default"))) void ascend_model_entry_##entry( \
      ::ascend_model::Machine* ascend_model_core, uint8_t* const* ascend_model_gm) { \
    ::ascend_model::run_block(entry, ascend_model_core, ascend_model_gm);            \
  }

namespace AscendC {

ASCEND_MODEL_FN int64_t GetBlockIdx(ASCEND_MODEL_CALL("GetBlockIdx")) {
  return is_before_launch(call) ? 0 : on_core(call).block_index();
}

ASCEND_MODEL_FN int64_t GetBlockNum(ASCEND_MODEL_CALL("GetBlockNum")) {
  return is_before_launch(call) ? 1 : on_core(call).block_count();
}

}  // namespace AscendC
