// Tables of arrays that travel in a kernel's parameters.
#pragma once

#include "stridegen/units.h"

namespace stridegen {

// The last of `count` entries whose `first` is at most `number`. All lanes take equally many steps.
template <typename Entries> STRIDEGEN_INLINE u32 entry_holding(u32 number, const Entries& entries, u32 count) {
  u32 found = 0;
#pragma unroll 1
  while (count > 1) {
    const u32 half = count / 2;
    if (entries[found + half].first <= number) found += half;
    count -= half;
  }
  return found;
}

template <typename Dst, typename Src, int Bytes> STRIDEGEN_INLINE auto convert_unit(const Word<Bytes>& unit) {
  if constexpr (kSame<Dst, Src>) return unit;
  else return convert_word<Dst, Src>(unit);
}

}  // namespace stridegen
