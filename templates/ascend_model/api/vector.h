// Work inside UB, on pipe V.
#pragma once

#include "tensors.h"

namespace AscendC {

struct DataCopyParams {
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  uint16_t srcGap = 0;
  uint16_t dstGap = 0;
};

template <typename T>
ASCEND_MODEL_FN void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                              const DataCopyParams& params,
                              ASCEND_MODEL_CALL("DataCopy (UB to UB)")) {
  using namespace ascend_model;
  on_core(call).copy_local(
      Handles::of(dst), Handles::of(src),
      {params.blockCount, params.blockLen, params.srcGap, params.dstGap});
}

template <typename T>
ASCEND_MODEL_FN void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                            const LocalTensor<uint32_t>& srcOffset, uint32_t srcBaseAddr,
                            uint32_t count, ASCEND_MODEL_CALL("Gather")) {
  using namespace ascend_model;
  static_assert(!kIsOneOf<T, bool, double, complex32, complex64>,
                "Gather: T must be an integer, half, bfloat16_t or float");
  static_assert(!kIsOneOf<T, int64_t, uint64_t>,
                "Gather: 8-byte items abort CANN's CPU debugger; gather pairs of uint32_t");
  on_core(call).gather(Handles::of(dst), Handles::of(src), Handles::of(srcOffset),
                       srcBaseAddr, count, kTypeOf<T>);
}

template <typename T>
ASCEND_MODEL_FN void Duplicate(const LocalTensor<T>& dst, T value, int32_t count,
                               ASCEND_MODEL_CALL("Duplicate")) {
  using namespace ascend_model;
  on_core(call).duplicate(Handles::of(dst), &value, count, kTypeOf<T>);
}

}  // namespace AscendC
