// A block's partial results for rows of x, in its pool of shared memory.
#pragma once

#include "stridegen/cells.h"
#include "stridegen/pool.h"

namespace stridegen {

// One word of each of `slots` rows, as one thread sees them. A word has kItems cells.
template <Reduce R, typename Cell, int kItems> class PartialRows {
 public:
  using Partial = Word<kItems * sizeof(Cell)>;

  STRIDEGEN_INLINE PartialRows(Pool& pool, u32 slots, u32 words, u32 column)
      : pool_(pool), column_(column), words_(words), plane_(slots * words) {}

  STRIDEGEN_INLINE void clear(u32 slot) const {
#pragma unroll
    for (int k = 0; k < kUnits; ++k) {
      if constexpr (kSwaps) store_shared(pool_, 8 * unit(slot, k), no_pair());
      else Cells::clear(pool_, unit(slot, k));
    }
  }

  // Shared memory adds floats only by compare-and-swap, one at a time. For a word of several it is
  // quicker to swap each pair out, add, and swap it in. That may bring out another thread's sum.
  STRIDEGEN_INLINE void reduce(u32 slot, Partial partial) const {
    if constexpr (kSwaps) {
      do {
        partial = combine_words<R, Cell>(swap(slot, nothing()), partial);
        partial = swap(slot, partial);
      } while (!is_nothing(partial));
    } else {
#pragma unroll
      for (int k = 0; k < kItems; ++k) Cells::reduce(pool_, unit(slot, k), item<Cell>(partial, k));
    }
  }

  // Combines a slot into `total`.
  STRIDEGEN_INLINE void read_into(Partial& total, u32 slot) const {
    Partial partial;
#pragma unroll
    for (int k = 0; k < kUnits; ++k) {
      if constexpr (kSwaps) {
        copy_part<8>(partial, k, load_shared<8>(pool_, 8 * unit(slot, k)), 0);
      } else {
        const auto held = Cells::read(pool_, unit(slot, k));
        set_item(partial, k, Cells::is_clear(held) ? identity<R, Cell>() : Cells::value_of(held));
      }
    }
    total = combine_words<R, Cell>(total, partial);
  }

  static STRIDEGEN_INLINE Partial nothing() {
    Partial partial;
#pragma unroll
    for (int k = 0; k < kItems; ++k) set_item(partial, k, identity<R, Cell>());
    return partial;
  }

  static STRIDEGEN_INLINE bool is_nothing(const Partial& partial) {
    bool all = true;
#pragma unroll
    for (int k = 0; k < int(sizeof(Partial) / 4); ++k) all &= partial.lane[k] == nothing().lane[k];
    return all;
  }

 private:
  using Cells = SharedCells<R, Cell>;
  static constexpr bool kSwaps = kSame<Cell, f32> && kItems > 1;
  // A unit is a pair that is swapped, or else a cell. The first units of all words lie together.
  static constexpr int kUnits = kSwaps ? kItems / 2 : kItems;

  STRIDEGEN_INLINE u32 unit(u32 slot, int k) const { return k * plane_ + slot * words_ + column_; }
  static STRIDEGEN_INLINE Word<8> no_pair() { return part<8>(nothing(), 0); }

  STRIDEGEN_INLINE Partial swap(u32 slot, Partial partial) const {
    STRIDEGEN_CHECK_INTERLEAVED();
#pragma unroll
    for (int k = 0; k < kUnits; ++k) {
      STRIDEGEN_CHECK_SHARED_ATOMIC(pool_, 8 * unit(slot, k), 8);
      set_item(partial, k, atomicExch(reinterpret_cast<u64*>(pool_) + unit(slot, k), item<u64>(partial, k)));
    }
    return partial;
  }

  Pool& pool_;
  u32 column_, words_, plane_;
};

}  // namespace stridegen
