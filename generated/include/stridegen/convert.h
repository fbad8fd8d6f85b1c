// Casts between all dtypes, with the same bits on every GPU and on the CPU.
// Floats round once, to nearest even, and saturate where they leave the range of an integer or
// a float8. A NaN becomes 0 or the NaN with a clear sign and every other bit set, if there is one.
#pragma once

#include "stridegen/float8.h"

namespace stridegen {

template <typename T> constexpr bool kIsHalf = kSame<T, f16> || kSame<T, bf16>;
template <typename T> constexpr bool kIsFloat = kIsHalf<T> || kSame<T, f32> || kSame<T, f64>;
template <typename T> constexpr bool kIsComplex = kSame<T, c64> || kSame<T, c128>;
template <typename T> constexpr bool kIsSigned = T(-1) < T(1);
template <typename T> constexpr T kHighest = T(~0ull >> (64 - 8 * sizeof(T) + kIsSigned<T>));
template <typename T> constexpr T kLowest = T(~kHighest<T>);

#ifdef __CUDACC__
// These give the canonical NaN by themselves.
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
#endif

STRIDEGEN_INLINE u16 round_to_bf16(f32 value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const u32 bits = bit_cast<u32>(value);
  return value != value ? u16(0x7fff) : u16((bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
#endif
}

// A float32 that rounds to 16 or 8 bits as `value` itself would: where it is inexact, it is
// the neighbour with an odd last bit, which no tie has.
template <typename T> STRIDEGEN_INLINE f32 round_to_odd(T value) {
  if constexpr (sizeof(T) < 4 || kSame<T, f32>) {
    return f32(value);
  } else if constexpr (kSame<T, f64>) {
    const f32 nearest = f32(value);
    if (!(nearest < value || value < nearest)) return nearest;
    const bool rounded_outward = value < 0 ? nearest < value : value < nearest;
    return bit_cast<f32>((bit_cast<u32>(nearest) - rounded_outward) | 1u);
  } else if constexpr (sizeof(T) == 4) {
    return round_to_odd(f64(value));
  } else {
    // Folding the low bits into one makes a large integer fit a float64.
    const bool is_large = u64(value >> 52) + kIsSigned<T> > kIsSigned<T>;
    return round_to_odd(f64(is_large && (value & 0xfff) ? (value & ~T(0xfff)) | 0x800 : value));
  }
}

// The value as a type that C++ can compute with.
template <typename T> STRIDEGEN_INLINE T widen(T value) { return value; }
STRIDEGEN_INLINE u8 widen(boolean value) { return value.byte != 0; }
STRIDEGEN_INLINE f32 widen(f16 value) { return widen_f16(value.bits); }
STRIDEGEN_INLINE f32 widen(bf16 value) { return bit_cast<f32>(u32(value.bits) << 16); }
STRIDEGEN_INLINE f32 widen(e5m2 value) { return widen_f16(u16(value.bits << 8)); }
STRIDEGEN_INLINE f32 widen(e4m3fnuz value) { return widen_float8(value); }
STRIDEGEN_INLINE f32 widen(e5m2fnuz value) { return widen_float8(value); }
STRIDEGEN_INLINE f32 widen(e4m3fn value) {
#ifdef STRIDEGEN_HAS_FLOAT8
  u32 halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(u16(value.bits)));
  return widen_f16(u16(halves));
#else
  return widen_float8(value);
#endif
}
STRIDEGEN_INLINE f32 widen(e8m0fnu value) {
  // The lowest exponent is a subnormal of float32, and the highest a NaN.
  return bit_cast<f32>(u32(value.bits) << 23 | u32(value.bits == 0 || value.bits == 0xff) << 22);
}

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
  } else if constexpr (kSame<Dst, f16>) {
    return {round_to_f16(round_to_odd(value))};
  } else if constexpr (kSame<Dst, bf16>) {
    return {round_to_bf16(round_to_odd(value))};
  } else if constexpr (kIsFloat8<Dst>) {
    return {u8(round_to_float8s<Dst>(round_to_odd(value), 0.0f))};
  } else if constexpr (kIsFloat<Dst>) {
    return value != value ? not_a_number<Dst>() : Dst(value);
  } else if constexpr (kIsFloat<Src>) {
    using Real = decltype(widen(source));
    if (value != value) return 0;
    if (value <= Real(kLowest<Dst>)) return kLowest<Dst>;
    return value >= Real(kHighest<Dst>) ? kHighest<Dst> : Dst(value);
  } else {
    return Dst(value);
  }
}

// As `convert`, for the result of arithmetic, whose NaNs differ from machine to machine.
template <typename Dst, typename Real> STRIDEGEN_INLINE Dst round_to(Real value) {
  if constexpr (kSame<Dst, Real> && kIsFloat<Real>) return value != value ? not_a_number<Dst>() : value;
  else return convert<Dst>(value);
}

// Two results side by side, in one instruction where the GPU has it.
template <typename Dst, typename Real> STRIDEGEN_INLINE Word<2 * sizeof(Dst)> round_pair(Real low, Real high) {
  Word<2 * sizeof(Dst)> pair = {};
  if constexpr (kIsFloat8<Dst>) {
    pair.lane[0] = round_to_float8s<Dst>(round_to_odd(low), round_to_odd(high));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  } else if constexpr (kSame<Dst, f16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair.lane[0]) : "f"(round_to_odd(high)), "f"(round_to_odd(low)));
  } else if constexpr (kSame<Dst, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair.lane[0]) : "f"(round_to_odd(high)), "f"(round_to_odd(low)));
#endif
  } else {
    set_item(pair, 0, round_to<Dst>(low));
    set_item(pair, 1, round_to<Dst>(high));
  }
  return pair;
}

// Converting items one at a time is four times as slow, or more.
template <typename Dst, typename Src> STRIDEGEN_INLINE Word<4> convert_pair(Word<2 * sizeof(Src)> from) {
  Word<4> pair = {};
#ifdef __CUDA_ARCH__
  if constexpr (kSame<Dst, f16> && kSame<Src, u8>) {
    // Each byte goes into the mantissa of 1024, which is then taken away.
    asm("sub.rn.f16x2 %0, %1, %2;" : "=r"(pair.lane[0]) : "r"(__byte_perm(from.lane[0], 0x64, 0x4140)), "r"(0x64006400));
  } else
#endif
  if constexpr (kIsHalf<Dst>) {
    pair = round_pair<Dst>(widen(item<Src>(from, 0)), widen(item<Src>(from, 1)));
  } else {
    transfer<Dst, Src>(pair, 0, from, 0);
    transfer<Dst, Src>(pair, 1, from, 1);
  }
  return pair;
}

// One result, or an even number of them.
template <typename Dst, typename Real, int N> STRIDEGEN_INLINE Word<N * sizeof(Dst)> round_word(const Real (&values)[N]) {
  Word<N * sizeof(Dst)> word = {};
  if constexpr (N == 1) {
    set_item(word, 0, round_to<Dst>(values[0]));
  } else {
#pragma unroll
    for (int k = 0; k < N / 2; ++k) copy_part<2 * sizeof(Dst)>(word, k, round_pair<Dst>(values[2 * k], values[2 * k + 1]), 0);
  }
  return word;
}

}  // namespace stridegen
