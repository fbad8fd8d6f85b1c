// The offsets of a reduction of segments. There is one more of them than there are segments,
// and each should lie from 0 to `rows`.
#pragma once

#include "stridegen/ascend/follow.h"

namespace stridegen::ascend {

// Item `number` of a list of integers, `step` bytes apart.
__simt_callee__ inline int64_t IndexAt(int32_t type, __gm__ uint8_t* list, int64_t step,
                                       int64_t number) {
  return LoadIndex(type, list + number * step);
}

__simt_callee__ inline int64_t Within(int64_t offset, int64_t rows) {
  return offset < 0 ? 0 : offset > rows ? rows : offset;
}

// Sets the rows of a segment. Bad offsets leave it empty, unless they are clipped.
__simt_callee__ inline void FindSegment(int32_t type, __gm__ uint8_t* offsets, int64_t step,
                                        int64_t segment, int64_t rows, bool clips, int64_t& begin,
                                        int64_t& end) {
  const int64_t low = IndexAt(type, offsets, step, segment);
  const int64_t high = IndexAt(type, offsets, step, segment + 1);
  begin = Within(low, rows);
  end = clips || (low >= 0 && high <= rows) ? Within(high, rows) : begin;
}

// Whether one segment holds rows `begin` to before `end`. With offsets that decrease it may
// miss one.
__simt_callee__ inline bool IsInOneSegment(int32_t type, __gm__ uint8_t* offsets, int64_t step,
                                           int64_t segments, int64_t begin, int64_t end) {
  int64_t low = 0, high = segments;
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (IndexAt(type, offsets, step, middle) <= begin ? low : high) = middle;
  }
  return IndexAt(type, offsets, step, low) <= begin && end <= IndexAt(type, offsets, step, high);
}

}  // namespace stridegen::ascend
