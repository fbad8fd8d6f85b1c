// The scale and the bias of a tuned copy.
#pragma once

#include "stridegen/scaling.h"
#include "stridegen/unaligned.h"

namespace stridegen {

// A kernel finds an item's factors by a position along the axes of `grid`, such as the number
// of a line or a plane, and by up to three coordinates within that: inner, middle and outer.
template <typename Count, typename Offset, typename Dst, typename Src, typename Factors, typename Grid>
struct ScaledCopy {
  using Real = RealFor<Dst, Src>;
  using At = FactorPlace<Count, Offset>;
  const Grid& grid;
  Factors factors;

  STRIDEGEN_INLINE explicit ScaledCopy(const Grid& fields) : grid(fields), factors(fields.scaling) {}

  STRIDEGEN_INLINE At at(Count position, Count inner = 0, Count middle = 0, Count outer = 0) const {
    const At place = Factors::template place_of<Count, Offset>(position, grid.axes, grid.rank);
    return place.moved(grid.inner, inner).moved(grid.middle, middle).moved(grid.outer, outer);
  }

  // A word whose first `count` items run along the inner axis from `first`.
  template <int Bytes>
  STRIDEGEN_INLINE auto word(const Word<Bytes>& in, const At& first, int count = Bytes / sizeof(Src)) const {
    return factors.template word<Dst, Src>(in, grid.scaling, first, grid.inner, count);
  }

  // The same for N items of `in`, which `item_of` numbers.
  template <int N, int Bytes, typename ItemOf>
  STRIDEGEN_INLINE auto picked(const Word<Bytes>& in, ItemOf item_of, const At& first, int count) const {
    Real values[N];
#pragma unroll
    for (int k = 0; k < N; ++k) values[k] = Real(widen(item<Src>(in, item_of(k))));
    factors.apply(values, grid.scaling, first, grid.inner, count);
    return round_word<Dst>(values);
  }

  // A piece of the destination's run at `run`, which has rows along the inner axis, one after
  // another along the middle one.
  template <bool kRowIsOneItem = false, int N, typename Index, typename Divisor>
  STRIDEGEN_INLINE auto walked(const Word<sizeof(Src)> (&items)[N], const At& run, Piece<Index> piece,
                               [[maybe_unused]] const Divisor& row_items) const {
    Real values[N];
#pragma unroll
    for (int k = 0; k < N; ++k) values[k] = Real(widen(item<Src>(items[k], 0)));
    const int count = piece.bytes / int(sizeof(Dst));
    auto row = decltype(row_items.value)(piece.first) / u32(sizeof(Dst));
    if constexpr (kRowIsOneItem) {
      factors.apply(values, grid.scaling, run.moved(grid.middle, row), grid.middle, greater(count, 1));
    } else {
      auto column = peel(row, row_items);
      At places[N];
#pragma unroll
      for (int k = 0; k < N; ++k) {
        places[k] = k < count ? run.moved(grid.inner, column).moved(grid.middle, row) : run;
        const bool wraps = ++column == row_items.value;
        column = wraps ? 0 : column;
        row += wraps;
      }
      factors.apply(values, grid.scaling, places);
    }
    return round_word<Dst>(values);
  }
};

}  // namespace stridegen
