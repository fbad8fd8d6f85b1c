// Words that are assembled from narrower units, each loaded from an address of its own.
#pragma once

#include "stridegen/addresses.h"

namespace stridegen {

// A unit in whole registers. Narrower types would cost a mask at every branch.
template <int Bytes> using Held = Word<(Bytes < 4 ? 4 : Bytes)>;

template <int Bytes> STRIDEGEN_INLINE Held<Bytes> held(const Word<Bytes>& unit) {
  if constexpr (Bytes < 4) return {{unit.lane[0]}};
  else return unit;
}

template <int Bytes, int Units> STRIDEGEN_INLINE Word<Bytes * Units> assemble(const Held<Bytes> (&units)[Units]) {
  Word<Bytes * Units> word;
#pragma unroll
  for (int k = 0; k < Units; ++k) {
    if (Bytes < 4 && k * Bytes % 4 == 0) word.lane[k * Bytes / 4] = units[k].lane[0];
    else copy_part<Bytes>(word, k, units[k], 0);
  }
  return word;
}

}  // namespace stridegen
