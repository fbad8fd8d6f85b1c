// From a flat number to coordinates and byte offsets, without a divide instruction.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

STRIDEGEN_INLINE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
STRIDEGEN_INLINE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

// Divides `rest` in place and returns the remainder. Exact while the top bit of `rest`
// is clear, which the planner ensures by moving to 64 bits.
template <typename Count, typename Divisor>
STRIDEGEN_INLINE Count peel(Count& rest, const Divisor& divisor) {
  const Count quotient = (multiply_high(rest, divisor.magic) + rest) >> divisor.shift;
  const Count remainder = rest - quotient * divisor.value;
  rest = quotient;
  return remainder;
}

// A position on its way from a number to an offset in each of two arrays.
template <typename Count, typename Offset> struct Place {
  Count rest;
  Offset src = 0, dst = 0;

  template <typename Axis> STRIDEGEN_INLINE void move(const Axis& axis, Count steps) {
    src += Offset(steps) * axis.src_stride;
    dst += Offset(steps) * axis.dst_stride;
  }
  template <typename Axis> STRIDEGEN_INLINE void advance(const Axis& axis) {
    move(axis, peel(rest, axis.extent));
  }
  // The first N axes. It recurses, since an unrolled loop compiles to more instructions.
  template <int N, typename Axes> STRIDEGEN_INLINE void advance_through(const Axes& axes) {
    if constexpr (N > 0) {
      advance_through<N - 1>(axes);
      advance(axes[N - 1]);
    }
  }
  // The outermost axis takes what is left, with no division.
  template <typename Axis> STRIDEGEN_INLINE void finish(const Axis& axis) { move(axis, rest); }
};

// Walks places through `rank` axes, innermost first. They share each axis's constants.
template <typename Place, int N, typename Axis, int MaxRank>
STRIDEGEN_INLINE void locate(Place (&places)[N], const Axis (&axes)[MaxRank], u32 rank) {
  const u32 outermost = MaxRank > 1 ? rank - 1 : 0;
#pragma unroll 1
  for (u32 axis = 0; axis != outermost; ++axis) {
#pragma unroll
    for (int i = 0; i < N; ++i) places[i].advance(axes[axis]);
  }
#pragma unroll
  for (int i = 0; i < N; ++i) places[i].finish(axes[outermost]);
}

// The offsets of one position.
template <typename Count, typename Offset, typename Axes>
STRIDEGEN_INLINE Place<Count, Offset> place_of(Count position, const Axes& axes, u32 rank) {
  Place<Count, Offset> place[] = {{position}};
  locate(place, axes, rank);
  return place[0];
}

// The first piece of work of a thread that takes PerThread of them, a block's width apart.
template <typename Count, int PerThread, int Threads = 256> STRIDEGEN_INLINE Count first_of_thread() {
  return Count(blockIdx.x) * (PerThread * Threads) + threadIdx.x;
}

// Steps through two axes, an item at a time, from item `first`. It counts unsigned, so
// stepping past the end is harmless.
template <typename Count, typename Offset> struct Walk {
  Count at, step, row_step, left, row_items;

  template <typename Divisor>
  STRIDEGEN_INLINE Walk(Count first, const Divisor& row, Offset item_stride, Offset row_stride) {
    const Count column = peel(first, row);
    at = first * row_stride + column * item_stride;
    step = item_stride;
    row_step = row_stride - (row.value - 1) * item_stride;
    left = row.value - column;
    row_items = row.value;
  }
  STRIDEGEN_INLINE Offset offset() const { return Offset(at); }
  STRIDEGEN_INLINE void next() {
    const bool wraps = left == 1;
    at += wraps ? row_step : step;
    left = wraps ? row_items : left - 1;
  }
};

}  // namespace stridegen
