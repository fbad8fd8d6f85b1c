// Updates sorted by the row of x that they go to. Equal keys form a segment.
#pragma once

#include "stridegen/axes.h"

namespace stridegen {

// Partial sums form a tree: a node of level n covers 8^n sorted positions.
[[maybe_unused]] constexpr int kFanInBits = 3;

// Keys are as narrow as x allows, since each pass of the sort moves them all.
template <typename Count> STRIDEGEN_INLINE Count key_at(const char* keys, u32 key_bytes, Count position) {
  const char* at = keys + u64(position) * key_bytes;
  if (key_bytes == 2) return item<u16>(load<2>(at), 0);
  if (key_bytes == 4) return item<u32>(load<4>(at), 0);
  return Count(item<u64>(load<8>(at), 0));
}

// Where the row of updates at a sorted position starts.
template <typename Count, typename Offset, typename Params>
STRIDEGEN_INLINE Offset row_of_updates(const char* order, const Params& p, Count position) {
  const Count row = sizeof(Count) == 4 || p.order_bytes == 4 ? item<u32>(load<4>(order + u64(position) * 4), 0)
                                                             : Count(item<u64>(load<8>(order + u64(position) * 8), 0));
  return place_of<Count, Offset>(row, p.row_axes, p.row_rank).src;
}

}  // namespace stridegen
