// The float8 types, and their rounding: to nearest even, saturating at the largest finite value.
#pragma once

#include "stridegen/base.h"

// The GPU rounds to e4m3fn and e5m2 from sm_89 on, though CUDA 12.0 lets only sm_90 do so.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ > 1200 ? 890 : 900)
#define STRIDEGEN_HAS_FLOAT8
#endif

namespace stridegen {

// Where kNan is 0x80, it takes the place of -0.
template <int Mantissa, int Bias, u32 Largest, u32 Nan> struct Float8 {
  static constexpr int kDropped = 23 - Mantissa;  // of a float32's bits
  static constexpr u32 kLargest = Largest, kNan = Nan, kLeastNormal = 1 << Mantissa;
  static constexpr u32 kRebias = (127 - Bias) << 23;
  // The bits of the float32 whose last place is this type's least subnormal.
  static constexpr u32 kCounter = kRebias + ((kDropped + 1) << 23);
  u8 bits;
};
using e4m3fn = Float8<3, 7, 0x7e, 0x7f>;
using e4m3fnuz = Float8<3, 8, 0x7f, 0x80>;
using e5m2 = Float8<2, 15, 0x7b, 0x7f>;
using e5m2fnuz = Float8<2, 16, 0x7f, 0x80>;
struct e8m0fnu { u8 bits; };  // a power of two. It is only read, as a scale or a bias.

template <typename T> constexpr bool kIsFloat8 = false;
template <int M, int B, u32 L, u32 N> constexpr bool kIsFloat8<Float8<M, B, L, N>> = true;

// For the types that have no infinity.
template <typename T> STRIDEGEN_INLINE f32 widen_float8(T value) {
  const u32 size = value.bits & 0x7fu;
  if ((T::kNan == 0x80 ? value.bits : size) == T::kNan) return bit_cast<f32>(0x7fffffffu);
  const f32 subnormal = bit_cast<f32>(T::kCounter + size) - bit_cast<f32>(T::kCounter);
  const u32 bits = size < T::kLeastNormal ? bit_cast<u32>(subnormal) : (size << T::kDropped) + T::kRebias;
  return bit_cast<f32>(bits | u32(value.bits & 0x80) << 24);
}

template <typename T> STRIDEGEN_INLINE u32 round_to_float8(f32 value) {
  const u32 bits = bit_cast<u32>(value), size = bits & 0x7fffffffu;
  if (size > 0x7f800000u) return T::kNan;
  const u32 under_half = (1u << (T::kDropped - 1)) - 1, is_odd = size >> T::kDropped & 1;
  const u32 normal = (size - T::kRebias + under_half + is_odd) >> T::kDropped;
  const u32 subnormal = bit_cast<u32>(bit_cast<f32>(size) + bit_cast<f32>(T::kCounter)) - T::kCounter;
  const u32 code = size < T::kRebias + (1u << 23) ? subnormal : lesser(normal, T::kLargest);
  return T::kNan == 0x80 && code == 0 ? 0 : code | (bits >> 24 & 0x80);
}

template <typename T> STRIDEGEN_INLINE u16 round_to_float8s(f32 low, f32 high) {
  u16 pair;
#ifdef STRIDEGEN_HAS_FLOAT8
  if constexpr (kSame<T, e4m3fn>) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  else if constexpr (kSame<T, e5m2>) asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  else
#endif
  pair = u16(round_to_float8<T>(low) | round_to_float8<T>(high) << 8);
  return pair;
}

}  // namespace stridegen
