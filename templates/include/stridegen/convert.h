// Casts between all dtypes, with the same bits on every GPU and on the CPU.
// Floats round to nearest even, a float out of an integer's range saturates, and a NaN
// becomes 0 or the NaN with a clear sign and every other bit set.
#pragma once

#include "stridegen/base.h"

namespace stridegen {

template <typename T> constexpr bool kIsHalf = kSame<T, f16> || kSame<T, bf16>;
template <typename T> constexpr bool kIsFloat = kIsHalf<T> || kSame<T, f32> || kSame<T, f64>;
template <typename T> constexpr bool kIsComplex = kSame<T, c64> || kSame<T, c128>;
template <typename T> constexpr bool kIsSigned = T(-1) < T(1);
template <typename T> constexpr T kHighest = T(~0ull >> (64 - 8 * sizeof(T) + kIsSigned<T>));
template <typename T> constexpr T kLowest = T(~kHighest<T>);

#ifdef __CUDACC__
STRIDEGEN_INLINE f32 widen_f16(u16 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
STRIDEGEN_INLINE u16 round_to_f16(f32 value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
STRIDEGEN_INLINE u16 round_to_f16(f64 value) {
  u16 bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}
#endif

STRIDEGEN_INLINE u16 round_to_bf16(f32 value) {
  const u32 bits = bit_cast<u32>(value);
  return u16((bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

// The value as a type that C++ can compute with.
template <typename T> STRIDEGEN_INLINE T widen(T value) { return value; }
STRIDEGEN_INLINE u8 widen(boolean value) { return value.byte != 0; }
STRIDEGEN_INLINE f32 widen(f16 value) { return widen_f16(value.bits); }
STRIDEGEN_INLINE f32 widen(bf16 value) { return bit_cast<f32>(u32(value.bits) << 16); }

template <typename T> STRIDEGEN_INLINE T not_a_number() {
  if constexpr (sizeof(T) == 2) return T{0x7fff};
  else if constexpr (sizeof(T) == 4) return bit_cast<T>(kHighest<i32>);
  else return bit_cast<T>(kHighest<i64>);
}

template <typename Dst, typename Src> STRIDEGEN_INLINE Dst convert(Src source) {
  const auto value = widen(source);
  if constexpr (kSame<Dst, Src>) {
    return source;
  } else if constexpr (kIsComplex<Dst>) {
    using Real = decltype(Dst::re);
    if constexpr (kIsComplex<Src>) return {convert<Real>(value.re), convert<Real>(value.im)};
    else return {convert<Real>(source), Real(0)};
  } else if constexpr (kSame<Dst, boolean>) {
    return {u8(value != 0)};
  } else if constexpr (kIsFloat<Dst>) {
    if (value != value) return not_a_number<Dst>();
    // As in NumPy, float64 rounds once to float16, and through float32 to bfloat16.
    if constexpr (kSame<Dst, f16> && kSame<Src, f64>) return {round_to_f16(value)};
    else if constexpr (kSame<Dst, f16>) return {round_to_f16(f32(value))};
    else if constexpr (kSame<Dst, bf16>) return {round_to_bf16(f32(value))};
    else return Dst(value);
  } else if constexpr (kIsFloat<Src>) {
    using Real = decltype(widen(source));
    if (value != value) return 0;
    if (value <= Real(kLowest<Dst>)) return kLowest<Dst>;
    return value >= Real(kHighest<Dst>) ? kHighest<Dst> : Dst(value);
  } else {
    return Dst(value);
  }
}

}  // namespace stridegen
