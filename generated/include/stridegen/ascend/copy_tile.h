// One tile of a strided copy, found from its number.
#pragma once

#include "stridegen/ascend/dma.h"

namespace stridegen::ascend {

// Axes are listed innermost first. A tile spans the first kAxes, and one index of the rest.
template <int32_t kAxes> struct CopyTile {
  template <typename Plan> __aicore__ inline CopyTile(const Plan& plan, int64_t number) {
    for (int32_t axis = 0; axis < plan.rank; ++axis) {
      const int64_t full = axis < kAxes ? plan.tileLength[axis] : 1;
      const int64_t pieces = DivideUp(plan.extent[axis], full);
      const int64_t start = number % pieces * full;
      number /= pieces;
      src += start * plan.srcStep[axis];
      dst += start * plan.dstStep[axis];
      if (axis < kAxes) length[axis] = Lesser(full, plan.extent[axis] - start);
    }
  }

  int64_t src = 0, dst = 0;  // offsets of its first word
  int64_t length[kAxes] = {};
};

}  // namespace stridegen::ascend
