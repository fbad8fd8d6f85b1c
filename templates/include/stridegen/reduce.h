// The reductions of a scatter, on values in registers.
#pragma once

#include "stridegen/convert.h"

namespace stridegen {

enum class Reduce { kSet, kAdd, kMul, kMin, kMax };

// What partial results are kept in: float32 for the 16-bit floats.
template <typename T> using Accumulator = typename Choose<kIsHalf<T>, f32, T>::Type;

// Integers wrap around. In min and max a NaN wins, and -0.0 is below 0.0, so that the
// order of the updates does not matter.
template <Reduce R, typename T> STRIDEGEN_INLINE T combine(T old, T update) {
  if constexpr (R == Reduce::kSet) {
    return update;
  } else if constexpr (kIsComplex<T>) {
    if constexpr (R == Reduce::kAdd) return {old.re + update.re, old.im + update.im};
    else return {old.re * update.re - old.im * update.im, old.re * update.im + old.im * update.re};
  } else if constexpr (kIsFloat<T>) {
    const auto a = widen(old), b = widen(update);
    if constexpr (R == Reduce::kAdd) return convert<T>(a + b);
    else if constexpr (R == Reduce::kMul) return convert<T>(a * b);
    else {
      if (a != a || b != b) return a != a ? old : not_a_number<T>();
      const bool old_is_less = a == b ? bit_cast<i64>(f64(a)) < 0 : a < b;
      return old_is_less == (R == Reduce::kMin) ? old : update;
    }
  } else {
    if constexpr (R == Reduce::kAdd) return T(u64(old) + u64(update));
    else if constexpr (R == Reduce::kMul) return T(u64(old) * u64(update));
    else return R == Reduce::kMin ? lesser(old, update) : greater(old, update);
  }
}

template <Reduce R, typename T, int Bytes>
STRIDEGEN_INLINE Word<Bytes> combine_words(Word<Bytes> old, Word<Bytes> update) {
  if constexpr (R == Reduce::kSet) {
    return update;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  } else if constexpr (R == Reduce::kAdd && kIsHalf<T> && Bytes >= 4) {
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) {
      if constexpr (kSame<T, f16>) asm("add.rn.f16x2 %0, %0, %1;" : "+r"(old.lane[k]) : "r"(update.lane[k]));
      else asm("add.rn.bf16x2 %0, %0, %1;" : "+r"(old.lane[k]) : "r"(update.lane[k]));
    }
    return old;
#endif
  } else {
#pragma unroll
    for (int k = 0; k < Bytes / int(sizeof(T)); ++k) {
      set_item(old, k, combine<R>(item<T>(old, k), item<T>(update, k)));
    }
    return old;
  }
}

// The value that changes nothing. For a float sum that is -0.0, not 0.0.
template <Reduce R, typename T> STRIDEGEN_INLINE T identity() {
  if constexpr (R == Reduce::kMul) {
    return T(1);
  } else if constexpr (kIsFloat<T>) {
    const T infinity = bit_cast<f32>(0x7f800000u);
    return R == Reduce::kAdd ? T(-0.0) : R == Reduce::kMin ? infinity : -infinity;
  } else {
    return R == Reduce::kAdd ? T(0) : R == Reduce::kMin ? kHighest<T> : kLowest<T>;
  }
}

}  // namespace stridegen
