// Thread counts and fast division for SIMT kernels, which work from GM to GM.
// Count is uint32_t or uint64_t. UintDiv is exact only for values below its top bit.
#pragma once

#include "kernel_operator.h"
#include "simt_api/asc_simt.h"

namespace stridegen::ascend {

using namespace AscendC;

// A SIMT function takes only scalars, so its axes stay in registers. A thread has 64 of
// those up to 512 threads, and 127 up to 256.
template <typename Count> constexpr uint32_t kMaxThreads = sizeof(Count) == 4 ? 512 : 256;

// Whole warps, and no more than this core's share of the items needs.
template <typename Count> __aicore__ inline dim3 ThreadsFor(int64_t items) {
  const int64_t threads = ((items - 1) / GetBlockNum() / 32 + 1) * 32;
  return dim3(threads < kMaxThreads<Count> ? static_cast<uint32_t>(threads) : kMaxThreads<Count>);
}

template <typename Count> struct Divisor {
  Count value, magic, shift;
};

template <typename Count> __aicore__ inline Divisor<Count> DivisorOf(int64_t value) {
  Divisor<Count> divisor{static_cast<Count>(value), 0, 0};
  GetUintDivMagicAndShift(divisor.magic, divisor.shift, divisor.value);
  return divisor;
}

// Returns rest % extent, and leaves the quotient in `rest`.
template <typename Count>
__simt_callee__ inline Count Peel(Count& rest, Count extent, Count magic, Count shift) {
  const Count quotient = Simt::UintDiv(rest, magic, shift);
  const Count coordinate = rest - quotient * extent;
  rest = quotient;
  return coordinate;
}

// Steps of either sign are summed modulo the width of Count; this restores the sign.
__simt_callee__ inline int32_t Signed(uint32_t offset) { return static_cast<int32_t>(offset); }
__simt_callee__ inline int64_t Signed(uint64_t offset) { return static_cast<int64_t>(offset); }

}  // namespace stridegen::ascend
