// The tiles of a strided slice that fall to this block.
#pragma once

#include "stridegen/ascend/dma.h"
#include "stridegen/ascend/slice_origin.h"

namespace stridegen::ascend {

// A block owns a piece of axis blkIndex. It makes one pass along axis ubIndex for each
// index that it owns of the axes before that one. A pass is full tiles and then a tail,
// and a tile takes the later axes whole, so its output is contiguous.
template <typename Base> class SliceWalk {
 public:
  __aicore__ inline SliceWalk(const Base& base, GM_ADDR beginTensor) : base_(base) {
    const int64_t cutLength = base.outputShape[base.blkIndex];
    const int64_t pieces = DivideUp(cutLength, base.blkFactor);
    const int64_t outer = GetBlockIdx() / pieces, piece = GetBlockIdx() % pieces;
    const bool isShort = piece == pieces - 1 && base.blkTailFactor != 0;
    const int64_t start = piece * base.blkFactor;
    const int64_t owned = isShort ? base.blkTailFactor : base.blkFactor;

    inputOrigin_ = SliceOrigin(base.begin, base.inputSteps, base.inputDims, beginTensor);
    if (base.blkIndex == base.ubIndex) {
      nextPass_ = outer;
      endPass_ = outer + 1;
      fullTiles_ = owned / base.ubFactor;
      tail_ = isShort ? base.ubTailTailFactor : base.ubTailFactor;
      inputOrigin_ += start * Step(base.ubIndex);
      outputOrigin_ = start * (base.ubOutLoopSteps / base.ubFactor);
    } else {
      int64_t between = 1;
      for (int32_t axis = base.blkIndex + 1; axis < base.ubIndex; ++axis) {
        between *= base.outputShape[axis];
      }
      nextPass_ = (outer * cutLength + start) * between;
      endPass_ = nextPass_ + owned * between;
      fullTiles_ = base.outputShape[base.ubIndex] / base.ubFactor;
      tail_ = base.ubTailFactor;
    }
  }

  // Moves to the next tile, or returns false after the last.
  __aicore__ inline bool Next() {
    if (tilesLeft_ > 0) {
      input += base_.ubInLoopSteps;
      output += base_.ubOutLoopSteps;
    } else if (nextPass_ < endPass_) {
      StartPass(nextPass_++);
    } else {
      return false;
    }
    --tilesLeft_;
    length = tilesLeft_ == 0 && tail_ != 0 ? tail_ : base_.ubFactor;
    return true;
  }

  __aicore__ inline int32_t TileRank() const { return base_.inputDims - base_.ubIndex; }

  // The tile's length on the axis that is `depth` before the last; 1 outside the tile.
  __aicore__ inline int32_t Length(int32_t depth) const {
    const int32_t axis = base_.inputDims - 1 - depth;
    if (axis > base_.ubIndex) return static_cast<int32_t>(base_.outputShape[axis]);
    return axis == base_.ubIndex ? length : 1;
  }

  // Input items from one picked index of `axis` to the next. The stride of an axis with
  // one index may be large enough to overflow, and is never needed.
  __aicore__ inline int64_t Step(int32_t axis) const {
    if (base_.outputShape[axis] == 1) return 0;
    return base_.strides[axis] * PitchOf(base_.inputSteps, base_.inputDims, axis);
  }

  __aicore__ inline int64_t TileStep(int32_t depth) const {
    return depth < TileRank() ? Step(base_.inputDims - 1 - depth) : 0;
  }

  int64_t input = 0, output = 0;  // offsets of the tile's first item
  int32_t length = 0;             // on axis ubIndex

 private:
  // `pass` is a flat index over the axes before ubIndex.
  __aicore__ inline void StartPass(int64_t pass) {
    const int64_t rowItems = base_.outputShape[base_.inputDims - 1];
    output = outputOrigin_ + pass * base_.rowsOffsetSteps[base_.ubIndex] * rowItems;
    input = inputOrigin_;
    for (int32_t axis = base_.ubIndex - 1; axis >= 0; --axis) {
      input += pass % base_.outputShape[axis] * Step(axis);
      pass /= base_.outputShape[axis];
    }
    tilesLeft_ = fullTiles_ + (tail_ != 0);
  }

  const Base& base_;
  int64_t inputOrigin_ = 0, outputOrigin_ = 0;
  int64_t nextPass_ = 0, endPass_ = 0;
  int64_t fullTiles_ = 0, tilesLeft_ = 0;
  int32_t tail_ = 0;
};

// Loads a tile of up to four axes as bursts: loop mode supplies the outer two.
template <PaddingMode kMode, typename T, typename Move, typename Walk>
__aicore__ inline void LoadBursts(const LocalTensor<T>& dst, __gm__ T* src, int64_t burstBytes,
                                  const Move& move, const Walk& walk) {
  const bool loops = walk.TileRank() > 2;
  if (loops) {
    const LoopModeParams planes{static_cast<uint32_t>(walk.Length(2)),
                                static_cast<uint32_t>(walk.Length(3)),
                                move.loop1SrcStride, move.loop1DstStride,
                                move.loop2SrcStride, move.loop2DstStride};
    SetLoopModePara(planes, DataCopyMVType::OUT_TO_UB);
  }
  LoadRows<kMode>(dst, src, walk.Length(1), burstBytes, move.srcStride);
  if (loops) ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
}

// Loads a tile of up to kDims axes by NDDMA. The plan lists loops outermost first, ending
// in slot kLastSlot; the hardware wants them innermost first, and none of size 0.
template <uint8_t kDims, int32_t kLastSlot, typename T, typename Plan, typename Walk>
__aicore__ inline void LoadPicked(const LocalTensor<T>& dst, __gm__ T* src, const Plan& plan,
                                  const Walk& walk) {
  NdDmaLoopInfo<kDims> loops{};
  for (int32_t depth = 0; depth < kDims; ++depth) {
    const int32_t slot = kLastSlot - depth;
    loops.loopSize[depth] = static_cast<uint32_t>(walk.Length(depth));
    loops.loopSrcStride[depth] = static_cast<uint64_t>(plan.nddmaLoopSrcStride[slot]);
    loops.loopDstStride[depth] = static_cast<uint32_t>(plan.nddmaLoopDstStride[slot]);
  }
  LoadLoops(dst, src, loops);
}

}  // namespace stridegen::ascend
