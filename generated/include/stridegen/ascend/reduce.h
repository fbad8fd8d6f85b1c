// The reductions of a scatter, on the bits of two items.
#pragma once

#include "stridegen/ascend/convert.h"

namespace stridegen::ascend {

enum class Reduction { kSet, kAdd, kMul, kMin, kMax };

struct Complex64 {
  using Bits = uint64_t;  // the real part in the low half
  static constexpr Kind kKind = Kind::kComplex;
};

template <typename To, typename From> __simt_callee__ inline To SameBits(From value) {
  union {
    From from;
    To to;
  } both{value};
  return both.to;
}

template <typename Format> __simt_callee__ inline float ToFloat(typename Format::Bits bits) {
  if constexpr (sizeof(typename Format::Bits) == 4) return SameBits<float>(bits);
  else return SameBits<float>(Convert<Float32, Format>(bits));
}

template <typename Format> __simt_callee__ inline typename Format::Bits FromFloat(float value) {
  if constexpr (sizeof(typename Format::Bits) == 4) return SameBits<uint32_t>(value);
  else return Convert<Format, Float32>(SameBits<uint32_t>(value));
}

// Rises with the value of a float, and puts -0.0 below 0.0.
template <typename Format> __simt_callee__ inline uint64_t SortKey(uint64_t bits) {
  return (bits & Format::kSign) != 0 ? ~bits & (Format::kSign - 1) : bits | Format::kSign;
}

// Integers wrap around, and a NaN wins in min and max.
template <Reduction kReduce, typename Format, typename Bits>
__simt_callee__ inline Bits Combine(Bits old, Bits update) {
  constexpr bool kPicks = kReduce == Reduction::kMin || kReduce == Reduction::kMax;
  if constexpr (Format::kKind == Kind::kBool) {
    if constexpr (kReduce == Reduction::kAdd || kReduce == Reduction::kMax) return old || update;
    else return old && update;
  } else if constexpr (Format::kKind == Kind::kInteger) {
    const uint64_t a = static_cast<uint64_t>(old), b = static_cast<uint64_t>(update);
    if constexpr (kPicks) return (old < update) == (kReduce == Reduction::kMin) ? old : update;
    else return static_cast<Bits>(kReduce == Reduction::kAdd ? a + b : a * b);
  } else if constexpr (Format::kKind == Kind::kComplex) {
    static_assert(kReduce == Reduction::kMul, "complex numbers are added part by part");
    const float a = ToFloat<Float32>(static_cast<uint32_t>(old));
    const float b = ToFloat<Float32>(static_cast<uint32_t>(old >> 32));
    const float c = ToFloat<Float32>(static_cast<uint32_t>(update));
    const float d = ToFloat<Float32>(static_cast<uint32_t>(update >> 32));
    return uint64_t{FromFloat<Float32>(a * d + b * c)} << 32 | FromFloat<Float32>(a * c - b * d);
  } else if constexpr (kPicks) {
    if (IsNan<Format>(old)) return old;
    if (IsNan<Format>(update)) return update;
    const bool oldIsLess = SortKey<Format>(old) < SortKey<Format>(update);
    return oldIsLess == (kReduce == Reduction::kMin) ? old : update;
  } else {
    const float a = ToFloat<Format>(old), b = ToFloat<Format>(update);
    return FromFloat<Format>(kReduce == Reduction::kAdd ? a + b : a * b);
  }
}

}  // namespace stridegen::ascend
