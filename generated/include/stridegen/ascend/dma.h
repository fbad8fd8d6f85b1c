// Copies between device memory (GM) and a core's unified buffer (UB).
// All ordering between pipes is written out: build with --cce-auto-sync=off.
#pragma once

#include "kernel_operator.h"

namespace stridegen::ascend {

using namespace AscendC;

constexpr int64_t kBlockBytes = 32;
// One copy takes 4095 rows. A multiple of 32 keeps the next one aligned, packed or not.
constexpr int64_t kRowsPerCopy = 4064;
template <typename T> constexpr int64_t kSize = sizeof(T);

// For tiles that leave UB as they came. With two buffers, a load overlaps the last store.
using PassQueue = TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>;

__aicore__ inline int64_t Lesser(int64_t a, int64_t b) { return b < a ? b : a; }
__aicore__ inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
__aicore__ inline int64_t WholeBlocks(int64_t bytes) {
  return DivideUp(bytes, kBlockBytes) * kBlockBytes;
}

// What the event's second pipe does from here on follows all that its first has begun.
template <HardEvent kEvent> __aicore__ inline void Order() {
  const int32_t id = static_cast<int32_t>(GetTPipePtr()->FetchEventID(kEvent));
  SetFlag<kEvent>(id);
  WaitFlag<kEvent>(id);
}

// Passes a filled buffer to the pipe that drains it.
template <typename Queue, typename T>
__aicore__ inline void HandOver(Queue& queue, LocalTensor<T>& tile) {
  queue.EnQue(tile);
  tile = queue.template DeQue<T>();
}

// Offsets are added to the pointer, since those of a GlobalTensor cannot be negative.
template <typename T> __aicore__ inline GlobalTensor<T> TensorAt(__gm__ T* address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(address);
  return tensor;
}

// Loads rows that start `pitch` bytes apart. In UB each starts on a block, or in Compact
// mode right after the last.
template <PaddingMode kMode = PaddingMode::Normal, typename T>
__aicore__ inline void LoadRows(const LocalTensor<T>& dst, __gm__ T* src, int64_t rows,
                                int64_t rowBytes, int64_t pitch) {
  const int64_t ubPitch = kMode == PaddingMode::Compact ? rowBytes : WholeBlocks(rowBytes);
  const DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
  for (int64_t row = 0; row < rows; row += kRowsPerCopy) {
    const DataCopyExtParams params{static_cast<uint16_t>(Lesser(kRowsPerCopy, rows - row)),
                                   static_cast<uint32_t>(rowBytes), pitch - rowBytes, 0, 0};
    DataCopyPad<T, kMode>(dst[static_cast<uint32_t>(row * ubPitch / kSize<T>)],
                          TensorAt(src + row * pitch / kSize<T>), params, noPadding);
  }
}

template <typename T>
__aicore__ inline void LoadRow(const LocalTensor<T>& dst, __gm__ T* src, int64_t bytes) {
  LoadRows(dst, src, 1, bytes, bytes);
}

// Stores rows that each start on a block in UB, `pitch` bytes apart.
template <typename T>
__aicore__ inline void StoreRows(__gm__ T* dst, const LocalTensor<T>& src, int64_t rows,
                                 int64_t rowBytes, int64_t pitch) {
  const int64_t gap = rows > 1 ? pitch - rowBytes : 0;
  for (int64_t row = 0; row < rows; row += kRowsPerCopy) {
    const DataCopyExtParams params{static_cast<uint16_t>(Lesser(kRowsPerCopy, rows - row)),
                                   static_cast<uint32_t>(rowBytes), 0, gap, 0};
    DataCopyPad(TensorAt(dst + row * pitch / kSize<T>),
                src[static_cast<uint32_t>(row * WholeBlocks(rowBytes) / kSize<T>)], params);
  }
}

template <typename T>
__aicore__ inline void StoreRow(__gm__ T* dst, const LocalTensor<T>& src, int64_t bytes) {
  StoreRows(dst, src, 1, bytes, bytes);
}

// One multi-dimensional load. Call NdDmaDci() before a kernel's first.
template <typename T, uint8_t kDims>
__aicore__ inline void LoadLoops(const LocalTensor<T>& dst, __gm__ T* src,
                                 const NdDmaLoopInfo<kDims>& loops) {
  static constexpr NdDmaConfig kNoPadding{false, 0, 0, false};
  const NdDmaParams<T, kDims> params{loops, 0};
  DataCopy<T, kDims, kNoPadding>(dst, TensorAt(src), params);
}

}  // namespace stridegen::ascend
