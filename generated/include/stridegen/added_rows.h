// The sums of segments, added to an array that other streams may be adding to.
#pragma once

#include "stridegen/atomics.h"

namespace stridegen {

// It stands in for StoredRows, of segment_partials.h.
struct AddedRows {
  char* out;
  struct {
    i64 begin, end;
  } span;

  template <typename Span>
  STRIDEGEN_INLINE AddedRows(char* result, const Span& bytes) : out(result), span{bytes.begin, bytes.end} {}

  template <typename T, typename Lane, typename Offset, int kBytes, int kWords>
  STRIDEGEN_INLINE void write(const Lane& lane, Offset row, const Word<kBytes> (&values)[kWords]) const {
    constexpr int kAtOnce = sizeof(T) == 8 ? 8 : kBytes;  // no atomic adds two float64
#pragma unroll
    for (int k = 0; k < kWords; ++k) {
      if (k >= lane.words) break;
      const i64 at = row + lane.dst + i64(k) * lane.dst_gap;
#pragma unroll
      for (int n = 0; n < kBytes / kAtOnce; ++n) {
        reduce_into<Reduce::kAdd, T>(out, span, at + n * kAtOnce, part<kAtOnce>(values[k], n));
      }
    }
  }
};

}  // namespace stridegen
