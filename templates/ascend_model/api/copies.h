// Copies between GM and UB, and the modes that change them.
#pragma once

#include "tensors.h"

namespace AscendC {

enum class PaddingMode : uint8_t { Normal, Compact };
enum class DataCopyMVType : uint8_t { UB_TO_OUT = 0, OUT_TO_UB = 1 };

// Constructors, not aggregates: braces must then hold every field.
struct DataCopyExtParams {
  DataCopyExtParams() = default;
  ASCEND_MODEL_FN DataCopyExtParams(uint16_t count, uint32_t length, int64_t src_gap,
                                    int64_t dst_gap, uint32_t reserved)
      : blockCount(count), blockLen(length), srcStride(src_gap), dstStride(dst_gap),
        rsv(reserved) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue = 0;
};

struct LoopModeParams {
  uint32_t loop1Size = 0;
  uint32_t loop2Size = 0;
  uint64_t loop1SrcStride = 0;
  uint64_t loop1DstStride = 0;
  uint64_t loop2SrcStride = 0;
  uint64_t loop2DstStride = 0;
};

template <uint8_t dim>
struct NdDmaLoopInfo {
  static_assert(dim >= 1 && dim <= ascend_model::kMaxNdDims, "NDDMA: dim must be 1..5");
  uint64_t loopSrcStride[dim] = {};
  uint32_t loopDstStride[dim] = {};
  uint32_t loopSize[dim] = {};
  uint8_t loopLpSize[dim] = {};
  uint8_t loopRpSize[dim] = {};
};

template <typename T, uint8_t dim>
struct NdDmaParams {
  NdDmaLoopInfo<dim> loopInfo;
  T constantValue;
};

struct NdDmaConfig {
  bool isNearestValueMode = false;
  uint16_t loopLpSize = 0xffff;
  uint16_t loopRpSize = 0xffff;
  bool ascOptimize = false;
};

inline constexpr NdDmaConfig kDefaultNdDmaConfig{};

// Earlier CANN releases spell them so.
using MultiCopyConfig = NdDmaConfig;
template <uint8_t dim> using MultiCopyLoopInfo = NdDmaLoopInfo<dim>;
template <typename T, uint8_t dim> using MultiCopyParams = NdDmaParams<T, dim>;

}  // namespace AscendC

namespace ascend_model {

ASCEND_MODEL_FN PaddedCopy padded_copy(Type type, AscendC::PaddingMode mode,
                                       const AscendC::DataCopyExtParams& params) {
  return {type, mode == AscendC::PaddingMode::Compact,
          {params.blockCount, params.blockLen, params.srcStride, params.dstStride},
          params.rsv};
}

// The config's padding applies to every loop, unless it is left unset. The loop's own
// is reported either way, since neither may be used.
ASCEND_MODEL_FN uint32_t nd_padding(uint16_t configured, uint8_t of_loop) {
  return configured == 0xffff || configured == 0 ? of_loop : configured;
}

}  // namespace ascend_model

namespace AscendC {

template <typename T, PaddingMode mode = PaddingMode::Normal>
ASCEND_MODEL_FN void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                                 const DataCopyExtParams& params,
                                 const DataCopyPadExtParams<T>& pad,
                                 ASCEND_MODEL_CALL("DataCopyPad (GM to UB)")) {
  using namespace ascend_model;
  on_core(call).copy_in(
      Handles::of(dst), Handles::of(src), padded_copy(kTypeOf<T>, mode, params),
      {pad.isPad, pad.leftPadding, pad.rightPadding, &pad.paddingValue});
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
ASCEND_MODEL_FN void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                                 const DataCopyExtParams& params,
                                 ASCEND_MODEL_CALL("DataCopyPad (UB to GM)")) {
  using namespace ascend_model;
  on_core(call).copy_out(Handles::of(dst), Handles::of(src),
                         padded_copy(kTypeOf<T>, mode, params));
}

template <typename T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
ASCEND_MODEL_FN void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                              const NdDmaParams<T, dim>& params,
                              ASCEND_MODEL_CALL("DataCopy (NDDMA)")) {
  using namespace ascend_model;
  const NdDmaLoopInfo<dim>& info = params.loopInfo;
  NdCopy copy{kTypeOf<T>, dim, {}, {}, {}, &params.constantValue};
  for (int i = 0; i < dim; ++i) {
    copy.loops[i] = {info.loopSize[i], info.loopSrcStride[i], info.loopDstStride[i]};
    copy.left_padding[i] = nd_padding(config.loopLpSize, info.loopLpSize[i]);
    copy.right_padding[i] = nd_padding(config.loopRpSize, info.loopRpSize[i]);
  }
  on_core(call).copy_nd(Handles::of(dst), Handles::of(src), copy);
}

// The wrong directions are declared only to say what is wrong with them.
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>&, const GlobalTensor<T>&,
                 const DataCopyExtParams&) {
  static_assert(ascend_model::kNever<T>,
                "DataCopyPad: a copy from GM to UB takes DataCopyPadExtParams");
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>&, const LocalTensor<T>&, const DataCopyExtParams&,
                 const DataCopyPadExtParams<T>&) {
  static_assert(ascend_model::kNever<T>,
                "DataCopyPad: a copy from UB to GM takes no DataCopyPadExtParams");
}

template <typename T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const GlobalTensor<T>&, const LocalTensor<T>&, const NdDmaParams<T, dim>&) {
  static_assert(ascend_model::kNever<T>, "NDDMA: copies from GM to UB only");
}

ASCEND_MODEL_FN void NdDmaDci(ASCEND_MODEL_CALL("NdDmaDci")) {
  on_core(call).refresh_nd_cache();
}

ASCEND_MODEL_FN void SetLoopModePara(const LoopModeParams& loops, DataCopyMVType type,
                                     ASCEND_MODEL_CALL("SetLoopModePara")) {
  on_core(call).set_loop_mode(
      ascend_model::Direction(type),
      {loops.loop1Size, loops.loop1SrcStride, loops.loop1DstStride},
      {loops.loop2Size, loops.loop2SrcStride, loops.loop2DstStride});
}

ASCEND_MODEL_FN void ResetLoopModePara(DataCopyMVType type,
                                       ASCEND_MODEL_CALL("ResetLoopModePara")) {
  on_core(call).reset_loop_mode(ascend_model::Direction(type));
}

template <typename T>
ASCEND_MODEL_FN void SetAtomicAdd(ASCEND_MODEL_CALL("SetAtomicAdd")) {
  static_assert(
      ascend_model::kIsOneOf<T, int8_t, int16_t, int32_t, half, bfloat16_t, float>,
      "SetAtomicAdd: T must be int8_t, int16_t, int32_t, half, bfloat16_t or float");
  on_core(call).set_atomic_add(ascend_model::kTypeOf<T>);
}

ASCEND_MODEL_FN void DisableDmaAtomic(ASCEND_MODEL_CALL("DisableDmaAtomic")) {
  on_core(call).disable_atomic();
}

ASCEND_MODEL_FN void SetAtomicNone(ASCEND_MODEL_CALL("SetAtomicNone")) {
  on_core(call).disable_atomic();
}

}  // namespace AscendC
