// Tiles that are reordered in UB. A DMA cannot step backwards, so it loads such a tile
// from its lowest address up, and reversed axes arrive back to front.
#pragma once

#include "stridegen/ascend/slice_walk.h"

namespace stridegen::ascend {

// The three axes of a tile outside its rows, innermost first, as they lie in UB.
struct StagedTile {
  template <typename Walk> __aicore__ inline explicit StagedTile(const Walk& walk) {
    lowest = walk.input;
    for (int32_t depth = 0; depth < 4; ++depth) {
      if (walk.TileStep(depth) < 0) lowest += (walk.Length(depth) - 1) * walk.TileStep(depth);
    }
    columns = walk.Length(0);
    for (int32_t axis = 0; axis < 3; ++axis) {
      length[axis] = walk.Length(axis + 1);
      const bool reversed = length[axis] > 1 && walk.TileStep(axis + 1) < 0;
      rowStep[axis] = reversed ? -rows : rows;
      if (reversed) firstRow += (length[axis] - 1) * rows;
      rows *= length[axis];
    }
  }

  // The loaded row that belongs at these coordinates of the output.
  __aicore__ inline int32_t LoadedRow(int32_t outer, int32_t middle, int32_t inner) const {
    return firstRow + outer * rowStep[2] + middle * rowStep[1] + inner * rowStep[0];
  }

  int64_t lowest;  // input offset of the item that is loaded first
  int32_t columns, rows = 1;
  int32_t length[3], rowStep[3], firstRow = 0;
};

}  // namespace stridegen::ascend
