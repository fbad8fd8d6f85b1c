// Words that are assembled from narrower units, each loaded from an address of its own.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

// The compiler cannot tell where a number points, and would use generic accesses.
STRIDEGEN_INLINE char* global_at(u64 address) {
#ifdef __CUDA_ARCH__
  return static_cast<char*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<char*>(address);
#endif
}

// An address that stays in registers, where the compiler would sum it again at every use.
STRIDEGEN_INLINE u64 kept_address(const char* at) {
  u64 address = reinterpret_cast<u64>(at);
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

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
