// For gathers and scatters that move whole slices by DMA. A row is one index tuple's slice.
#pragma once

#include "stridegen/ascend/dma.h"

namespace stridegen::ascend {

// Several whole rows, or a piece of one.
struct RowTile {
  template <typename Plan> __aicore__ inline RowTile(const Plan& plan, int64_t number) {
    const int64_t pieces = DivideUp(plan.columns, plan.tileColumns);
    firstRow = number / pieces * plan.tileRows;
    firstColumn = number % pieces * plan.tileColumns;
    rows = Lesser(plan.tileRows, plan.rows - firstRow);
    columns = Lesser(plan.tileColumns, plan.columns - firstColumn);
  }

  int64_t firstRow, firstColumn, rows, columns;
};

// Sets `offset` to where the slice of tuple `row` starts in x. A negative index wraps once,
// or is padding. Returns false for that, and for an index out of range unless it is clipped.
template <typename Index, typename Plan>
__aicore__ inline bool FindSlice(const Plan& plan, __gm__ Index* indices, int64_t row,
                                 int64_t& offset) {
  offset = row / plan.batchRows * plan.batchStep;
  for (int32_t axis = 0; axis < plan.depth; ++axis) {
    const Index index = TensorAt(indices).GetValue(row * plan.depth + axis);
    const uint64_t extent = static_cast<uint64_t>(plan.extent[axis]);
    const bool negative = Index(-1) < Index(1) && static_cast<int64_t>(index) < 0;
    if (negative && plan.skips) return false;
    uint64_t at = static_cast<uint64_t>(index) + (negative ? extent : 0);
    if (at >= extent) {
      if (!plan.clips) return false;
      at = negative ? 0 : extent - 1;
    }
    offset += static_cast<int64_t>(at) * plan.step[axis];
  }
  return true;
}

}  // namespace stridegen::ascend
