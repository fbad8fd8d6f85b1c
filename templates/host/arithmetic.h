// Index arithmetic: alignment, offset width, and division by multiplying.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>

#include "constants.h"

namespace stridegen::host {

constexpr Int ceil_div(Int count, Int size) { return count / size + (count % size > 0); }

// The product of two counts, or the largest Int if it is more.
constexpr Int saturating_product(Int a, Int b) {
  constexpr Int kMost = std::numeric_limits<Int>::max();
  return (a | b) >> 31 && b && a > kMost / b ? kMost : a * b;
}

constexpr Int bit_length(Int value) {
  Int bits = 0;
  while (value >> bits) ++bits;
  return bits;
}

// The widest access that divides them all.
template <typename... Values> constexpr Int alignment(Values... values) {
  const Int any = (kAlignment | ... | values);
  return any & -any;
}

// The most aligned words that a run touches, from `start` plus any multiple of `step`.
constexpr Int slots_in_run(Int run_bytes, Int word, Int start, Int step) {
  const Int period = alignment(word, step);
  return ceil_div(word - period + start % period + run_bytes, word);
}

// From the bytes that arrays span, and what a kernel counts.
template <typename... Values> constexpr Int offset_bits(Values... values) {
  return ((values > kLimit32) || ...) ? 64 : 32;
}

// For the round-up method of Granlund and Montgomery: 2^(bits + shift) / value + 1 - 2^bits.
constexpr std::uint64_t division_magic(std::uint64_t value, Int shift, Int bits) {
  std::uint64_t rest = (std::uint64_t(1) << shift) - value, quotient = 0;
  if (bits == 32) return (rest << 32) / value + 1;
  for (Int bit = 0; bit < bits; ++bit) {  // long division, as C++ has no 128-bit integer
    rest *= 2;
    quotient = 2 * quotient + (rest >= value);
    if (rest >= value) rest -= value;
  }
  return quotient + 1;
}

}  // namespace stridegen::host
