// From a position in a padded or rolled result to the item of x that it shows.
#pragma once

#include "stridegen/axes.h"

namespace stridegen {

template <typename Count, typename Offset> struct ExtendedPlace {
  Count rest;
  Offset src = 0, dst = 0;
  Offset margins = 0;  // the bitwise or of its distances to x's ends

  STRIDEGEN_INLINE bool is_past_x() const { return margins < 0; }
};

// Walks places through axes `first` to before `stop`, innermost first. Where x `repeats`, a
// coordinate is reduced to one period and folded back at x's end; otherwise it is clamped.
template <typename Count, typename Offset, int N, typename Axes>
STRIDEGEN_INLINE void locate_extended(ExtendedPlace<Count, Offset> (&places)[N], const Axes& axes, u32 first, u32 stop,
                                      bool repeats) {
#pragma unroll 1
  for (u32 number = first; number != stop; ++number) {
    const auto& axis = axes[number];
    Offset at[N];
#pragma unroll
    for (int i = 0; i < N; ++i) {
      at[i] = Offset(peel(places[i].rest, axis.extent));
      places[i].dst += at[i] * axis.dst_stride;
      at[i] += axis.shift;
    }
    if (repeats) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        Count periods = at[i];
        const Offset phase = Offset(peel(periods, axis.period));
        places[i].src += lesser<Offset>(phase, axis.bound - phase) * axis.src_stride;
      }
    } else {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        places[i].margins |= at[i] | (axis.bound - at[i]);
        places[i].src += greater<Offset>(lesser(at[i], axis.bound), 0) * axis.src_stride;
      }
    }
  }
}

// The first Bytes of a repeated item.
template <int Bytes> STRIDEGEN_INLINE Word<Bytes> word_of_pattern(const u32 (&pattern)[4]) {
  return part<Bytes>(Word<16>{{pattern[0], pattern[1], pattern[2], pattern[3]}}, 0);
}

}  // namespace stridegen
