// Conversions for the 16-bit floats, rounding to nearest even.
#pragma once

#include "machine.h"

namespace ascend_model {

ASCEND_MODEL_FN uint32_t bits_of(float value) {
  return __builtin_bit_cast(uint32_t, value);
}

ASCEND_MODEL_FN float float_of(uint32_t bits) { return __builtin_bit_cast(float, bits); }

ASCEND_MODEL_FN uint32_t shift_right_to_even(uint32_t bits, int by) {
  return (bits + (1u << (by - 1)) - 1 + (bits >> by & 1)) >> by;
}

struct HalfFormat {
  ASCEND_MODEL_FN static float decode(uint16_t bits) {
    const uint32_t sign = uint32_t(bits & 0x8000) << 16, rest = bits & 0x7fff;
    if (rest >= 0x7c00) return float_of(sign | 0x7f800000 | rest << 13);
    if (rest < 0x400) return float_of(sign | bits_of(float(rest) * 0x1p-24f));
    return float_of(sign | ((rest << 13) + kRebias));
  }

  ASCEND_MODEL_FN static uint16_t encode(float value) {
    const uint32_t sign = bits_of(value) >> 16 & 0x8000;
    const uint32_t rest = bits_of(value) & 0x7fffffff;
    if (rest > 0x7f800000) return sign | 0x7e00 | (rest >> 13 & 0x3ff);
    if (rest >= bits_of(65520.0f)) return sign | 0x7c00;
    // Floats next to 0.5 are spaced as half's subnormals are, so the addition rounds.
    if (rest < bits_of(0x1p-14f))
      return sign | (bits_of(float_of(rest) + 0.5f) - bits_of(0.5f));
    return sign | shift_right_to_even(rest - kRebias, 13);
  }

  static constexpr uint32_t kRebias = (127 - 15) << 23;
};

struct Bfloat16Format {
  ASCEND_MODEL_FN static float decode(uint16_t bits) {
    return float_of(uint32_t(bits) << 16);
  }

  ASCEND_MODEL_FN static uint16_t encode(float value) {
    if (value != value) return bits_of(value) >> 16 | 0x40;
    return shift_right_to_even(bits_of(value), 16);
  }
};

template <typename Format>
class Float16 {
 public:
  Float16() = default;
  ASCEND_MODEL_FN Float16(float value) : bits_(Format::encode(value)) {}
  // Instrumented on purpose: `this` may point into GM.
  operator float() const { return Format::decode(bits_); }

 private:
  uint16_t bits_;
};

}  // namespace ascend_model
