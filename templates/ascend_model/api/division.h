// Division by multiplying: prepared on the core, used by its threads.
#pragma once

#include "calls.h"
#include "types.h"

namespace AscendC {

template <typename T>
ASCEND_MODEL_FN void GetUintDivMagicAndShift(
    T& magic, T& shift, T divisor, ASCEND_MODEL_CALL("GetUintDivMagicAndShift")) {
  static_assert(ascend_model::kIsOneOf<T, uint32_t, uint64_t>,
                "GetUintDivMagicAndShift: T must be uint32_t or uint64_t");
  const ascend_model::Divisor made = on_core(call).make_divisor(divisor, 8 * sizeof(T));
  magic = T(made.magic);
  shift = T(made.shift);
}

namespace Simt {

template <typename T>
ASCEND_MODEL_FN T UintDiv(T n, T magic, T shift, ASCEND_MODEL_CALL("Simt::UintDiv")) {
  static_assert(ascend_model::kIsOneOf<T, uint32_t, uint64_t>,
                "UintDiv: T must be uint32_t or uint64_t");
  return T(on_thread(call).divide(n, {magic, shift}, 8 * sizeof(T)));
}

}  // namespace Simt
}  // namespace AscendC
