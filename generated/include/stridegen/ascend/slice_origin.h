// Where a strided slice starts in its input.
#pragma once

#include "kernel_operator.h"

// An operator project defines this as the type of the begin tensor.
#ifndef DTYPE_BEGIN
#define DTYPE_BEGIN int64_t
#endif

namespace stridegen::ascend {

// A begin of kFirstMarker - i stands for entry i of the begin tensor.
constexpr int64_t kFirstMarker = -10;

// Items from one index of `axis` to the next. `steps` counts an axis and those after it.
__aicore__ inline int64_t PitchOf(const int64_t* steps, int32_t rank, int32_t axis) {
  return axis + 1 < rank ? steps[axis + 1] : 1;
}

// The offset of the first picked item. Only a marker makes this read `beginTensor`.
__aicore__ inline int64_t SliceOrigin(const int64_t* begin, const int64_t* steps, int32_t rank,
                                      GM_ADDR beginTensor) {
  int64_t origin = 0;
  for (int32_t axis = 0; axis < rank; ++axis) {
    const int64_t pitch = PitchOf(steps, rank, axis);
    int64_t index = begin[axis];
    if (index < 0) {
      AscendC::GlobalTensor<DTYPE_BEGIN> entries;
      entries.SetGlobalBuffer((__gm__ DTYPE_BEGIN*)beginTensor);
      const int64_t size = steps[axis] / pitch;
      index = entries.GetValue(kFirstMarker - index);
      if (index < 0) index += size;
      index = index < 0 ? 0 : index < size ? index : size - 1;
    }
    origin += index * pitch;
  }
  return origin;
}

}  // namespace stridegen::ascend
