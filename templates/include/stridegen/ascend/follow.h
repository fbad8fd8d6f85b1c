// How a thread follows an index tuple whose integer type is a run-time number.
#pragma once

#include "stridegen/ascend/items.h"
#include "stridegen/ascend/lookup_simt.h"

namespace stridegen::ascend {

// Sets `at` to the position on its axis. False for padding, and for an index out of range
// unless it is clipped.
template <typename Count>
__simt_callee__ inline bool Resolve(int64_t index, Count extent, bool clips, bool skips, Count& at) {
  bool valid = true;
  at = Clamp(index, extent, valid);
  return !(skips && index < 0) && (valid || clips);
}

// Adds to `offset` where the tuple leads. `indexed` is two columns of an AxisTable: the
// extents of the indexed axes, and their steps.
template <int32_t kAxes, typename Count>
__simt_callee__ inline bool Follow(const __ubuf__ Count* indexed, __gm__ uint8_t* tuple,
                                   Count tupleStep, int32_t indexType, int32_t depth, bool clips,
                                   bool skips, Count& offset) {
  for (int32_t axis = 0; axis < depth; ++axis) {
    Count at;
    const int64_t index = LoadIndex(indexType, tuple + axis * int64_t{Signed(tupleStep)});
    if (!Resolve(index, indexed[axis], clips, skips, at)) return false;
    offset += at * indexed[kAxes + axis];
  }
  return true;
}

}  // namespace stridegen::ascend
