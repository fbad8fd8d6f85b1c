// How a SIMT thread checks and follows an index.
#pragma once

#include "stridegen/ascend/simt.h"

namespace stridegen::ascend {

template <typename Index> constexpr bool kIsSigned = Index(-1) < Index(1);

template <typename Index> __simt_callee__ inline bool IsNegative(Index index) {
  return kIsSigned<Index> && static_cast<int64_t>(index) < 0;
}

// A negative index wraps once. The result is below `extent` only if the index is valid.
template <typename Index> __simt_callee__ inline uint64_t Wrap(Index index, uint64_t extent) {
  return static_cast<uint64_t>(index) + (IsNegative(index) ? extent : 0);
}

template <typename Index>
__simt_callee__ inline bool IsBadIndex(Index index, uint64_t extent, bool skips) {
  return Wrap(index, extent) >= extent && !(skips && IsNegative(index));
}

// The position on its axis. An index out of range is clamped, and clears `valid`.
template <typename Index, typename Count>
__simt_callee__ inline Count Clamp(Index index, Count extent, bool& valid) {
  const uint64_t at = Wrap(index, extent);
  if (at < extent) return static_cast<Count>(at);
  valid = false;
  return IsNegative(index) ? 0 : extent - 1;
}

}  // namespace stridegen::ascend
