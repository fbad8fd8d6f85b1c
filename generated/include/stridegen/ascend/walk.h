// How a SIMT thread finds one item in several arrays of any layout. Their steps do not fit
// its arguments, so it reads them from an AxisTable, whose columns have kAxes entries:
// the extents, the two constants that divide by them, and then each array's steps in bytes.
#pragma once

#include "stridegen/ascend/axis_table.h"
#include "stridegen/ascend/simt.h"

namespace stridegen::ascend {

constexpr int32_t kDivisorColumns = 3;

// The table's first columns.
template <typename Count, int32_t kAxes> struct Divisors {
  __aicore__ inline Divisors(const int64_t* extents, int32_t rank) {
    for (int32_t axis = 0; axis < rank; ++axis) {
      const Divisor<Count> divisor = DivisorOf<Count>(extents[axis]);
      extent[axis] = divisor.value;
      magic[axis] = divisor.magic;
      shift[axis] = divisor.shift;
    }
  }

  Count extent[kAxes] = {}, magic[kAxes] = {}, shift[kAxes] = {};
};

// Adds to each array's offset that of item `number` along axes `first` to before `stop`.
// Axes are listed innermost first, and the last needs no division.
template <int32_t kAxes, typename Count, typename... Offsets>
__simt_callee__ inline void Walk(const __ubuf__ Count* table, int32_t first, int32_t stop,
                                 Count number, Offsets&... offsets) {
  for (int32_t axis = first; axis < stop; ++axis) {
    const __ubuf__ Count* entry = table + axis;
    const Count at =
        axis + 1 < stop ? Peel(number, entry[0], entry[kAxes], entry[2 * kAxes]) : number;
    int32_t column = kDivisorColumns;
    ((offsets += at * entry[column++ * kAxes]), ...);
  }
}

}  // namespace stridegen::ascend
