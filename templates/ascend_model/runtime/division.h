// The arithmetic of GetUintDivMagicAndShift and Simt::UintDiv, for 32 or 64 bits.
#pragma once

#include "trap.h"

namespace ascend_model {

inline void check_division_operand(const char* name, uint64_t value, uint64_t low,
                                   uint64_t high) {
  if (value < low || value > high)
    trap(Rule::kSimt, "%s is %" PRIu64 " but must be in %" PRIu64 "..%" PRIu64, name, value,
         low, high);
}

// The top bit must stay clear, or the sum in divide_by wraps.
constexpr uint64_t largest_operand(int bits) { return (uint64_t(1) << (bits - 1)) - 1; }

inline Divisor divisor_for(uint64_t d, int bits) {
  check_division_operand("the divisor", d, 1, largest_operand(bits));
  const uint64_t shift = d == 1 ? 0 : 64 - __builtin_clzll(d - 1);
  const __uint128_t excess = (uint64_t(1) << shift) - d;
  return {uint64_t((excess << bits) / d) + 1, shift};
}

inline uint64_t divide_by(uint64_t n, Divisor divisor, int bits) {
  check_division_operand("the dividend", n, 0, largest_operand(bits));
  check_division_operand("the shift", divisor.shift, 0, bits - 1);
  return (uint64_t(__uint128_t(n) * divisor.magic >> bits) + n) >> divisor.shift;
}

}  // namespace ascend_model
