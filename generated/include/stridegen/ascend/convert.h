// Casts between all real dtypes, in integer arithmetic: SIMT threads have no float64, and
// the bits do not depend on a rounding mode. Floats round once, to nearest even; a float
// out of the range of an integer or a float8 saturates; a NaN becomes 0, or the format's kNan.
#pragma once

#include "stridegen/ascend/simt.h"

namespace stridegen::ascend {

enum class Kind { kBool, kInteger, kFloat, kComplex };

struct Boolean {
  using Bits = uint8_t;
  static constexpr Kind kKind = Kind::kBool;
};

template <typename T> struct Integer {
  using Bits = T;
  static constexpr Kind kKind = Kind::kInteger;
  static constexpr bool kSigned = T(-1) < T(1);
  static constexpr uint64_t kHighest = ~uint64_t{0} >> (64 - 8 * sizeof(T) + kSigned);
};

template <typename T, int32_t kFractionBits> struct Floating {
  using Bits = T;
  static constexpr Kind kKind = Kind::kFloat;
  static constexpr int32_t kFraction = kFractionBits;
  static constexpr uint64_t kSign = uint64_t{1} << (8 * sizeof(T) - 1);
  static constexpr uint64_t kInfinity = (kSign - 1) >> kFraction << kFraction;
  static constexpr int32_t kBias = static_cast<int32_t>(kInfinity >> kFraction) / 2;
  static constexpr uint64_t kLargest = kInfinity - 1, kOverflow = kInfinity, kNan = kSign - 1;
};

// Where the NaN has the bits of -0.0, there is no other NaN and no -0.0.
template <int32_t kFractionBits, int32_t kExponentBias, uint64_t kLargestBits, uint64_t kNanBits,
          bool kHasInfinity = false>
struct Floating8 {
  using Bits = uint8_t;
  static constexpr Kind kKind = Kind::kFloat;
  static constexpr int32_t kFraction = kFractionBits, kBias = kExponentBias;
  static constexpr uint64_t kSign = 0x80, kLargest = kLargestBits, kOverflow = kLargest;
  static constexpr uint64_t kNan = kNanBits;
  // Without one, a number that no item has once its sign is cleared.
  static constexpr uint64_t kInfinity = kHasInfinity ? kLargest + 1 : kSign;
};

using Float16 = Floating<uint16_t, 10>;
using Bfloat16 = Floating<uint16_t, 7>;
using Float32 = Floating<uint32_t, 23>;
using Float64 = Floating<uint64_t, 52>;
using Float8_e4m3fn = Floating8<3, 7, 0x7e, 0x7f>;
using Float8_e4m3fnuz = Floating8<3, 8, 0x7f, 0x80>;
using Float8_e5m2 = Floating8<2, 15, 0x7b, 0x7f, true>;
using Float8_e5m2fnuz = Floating8<2, 16, 0x7f, 0x80>;

constexpr int32_t kInfiniteExponent = 1 << 16;  // overflows every format

template <typename Format> __simt_callee__ inline bool IsNan(typename Format::Bits bits) {
  if constexpr (Format::kKind != Kind::kFloat) {
    return false;
  } else if constexpr (Format::kNan == Format::kSign) {
    return bits == Format::kNan;
  } else {
    const uint64_t rest = bits & ~Format::kSign;
    return rest > Format::kLargest && rest != Format::kInfinity;
  }
}

__simt_callee__ inline int32_t HighestBit(uint64_t value) {
  int32_t bit = 0;
  for (int32_t width = 32; width > 0; width /= 2) {
    if (value >> (bit + width) != 0) bit += width;
  }
  return bit;
}

// value / 2^shift, to nearest even.
__simt_callee__ inline uint64_t RoundShift(uint64_t value, int32_t shift) {
  if (shift <= 0) return value << -shift;
  if (shift >= 64) return 0;  // only floats get here, and they have at most 53 bits
  const uint64_t kept = value >> shift, lost = value - (kept << shift);
  return kept + (lost + (kept & 1) > uint64_t{1} << (shift - 1));
}

// Any value but NaN, exactly: magnitude * 2^exponent. They are three scalars because no
// struct may pass through a SIMT function.
template <typename Format>
__simt_callee__ inline void Decode(typename Format::Bits bits, bool& negative, uint64_t& magnitude,
                                   int32_t& exponent) {
  if constexpr (Format::kKind == Kind::kBool) {
    negative = false;
    magnitude = bits != 0;
    exponent = 0;
  } else if constexpr (Format::kKind == Kind::kInteger) {
    const uint64_t wide = static_cast<uint64_t>(bits);
    negative = Format::kSigned && static_cast<int64_t>(wide) < 0;
    magnitude = negative ? 0 - wide : wide;
    exponent = 0;
  } else {
    negative = (bits & Format::kSign) != 0;
    const uint64_t rest = bits & ~Format::kSign;
    // Subnormals share the lowest exponent, and have no leading one.
    const uint64_t field = rest >> Format::kFraction, above = field == 0 ? 0 : field - 1;
    magnitude = rest - (above << Format::kFraction);
    exponent = static_cast<int32_t>(above) + 1 - Format::kBias - Format::kFraction;
    if (rest == Format::kInfinity) exponent = kInfiniteExponent;
  }
}

template <typename Format>
__simt_callee__ inline uint64_t Encode(bool negative, uint64_t magnitude, int32_t exponent) {
  if constexpr (Format::kKind == Kind::kBool) {
    return magnitude != 0;
  } else if constexpr (Format::kKind == Kind::kInteger) {
    const int32_t top = HighestBit(magnitude) + exponent;
    if (magnitude == 0 || top < 0) return 0;
    uint64_t limit = Format::kHighest;
    if (negative) limit = Format::kSigned ? limit + 1 : 0;
    uint64_t whole = limit;
    if (top < 64) whole = exponent < 0 ? magnitude >> -exponent : magnitude << exponent;
    if (whole > limit) whole = limit;
    return negative ? 0 - whole : whole;
  } else {
    const uint64_t sign = negative ? Format::kSign : 0;
    const uint64_t zero = Format::kNan == Format::kSign ? 0 : sign;
    if (magnitude == 0) return zero;
    constexpr int32_t kLowest = 1 - Format::kBias;
    int32_t top = HighestBit(magnitude) + exponent;
    if (top > Format::kBias + 1) return sign | Format::kOverflow;
    if (top < kLowest) top = kLowest;
    // The leading one, and any carry from rounding, add to the exponent field.
    const uint64_t field = static_cast<uint64_t>(top - kLowest) << Format::kFraction;
    const uint64_t rest = field + RoundShift(magnitude, top - Format::kFraction - exponent);
    if (rest == 0) return zero;
    return sign | (rest > Format::kLargest ? Format::kOverflow : rest);
  }
}

template <typename To, typename From>
__simt_callee__ inline typename To::Bits Convert(typename From::Bits bits) {
  using Bits = typename To::Bits;
  if constexpr (To::kKind == Kind::kInteger && From::kKind == Kind::kInteger) {
    return static_cast<Bits>(bits);
  } else {
    if (!IsNan<From>(bits)) {
      bool negative;
      uint64_t magnitude;
      int32_t exponent;
      Decode<From>(bits, negative, magnitude, exponent);
      return static_cast<Bits>(Encode<To>(negative, magnitude, exponent));
    }
    if constexpr (To::kKind == Kind::kFloat) return static_cast<Bits>(To::kNan);
    else return To::kKind == Kind::kBool;
  }
}

}  // namespace stridegen::ascend
