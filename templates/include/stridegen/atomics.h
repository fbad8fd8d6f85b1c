// Atomic reductions for every dtype: an instruction where the GPU has one, else swap.h.
#pragma once

#include "stridegen/swap.h"

// Atomics on vectors need sm_90, and the assembler of CUDA 12.1 or later.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && \
    (!defined(__CUDACC_VER_MAJOR__) || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201)
#define STRIDEGEN_VECTOR_ATOMICS
#endif

namespace stridegen {

// One item of 4 or 8 bytes, in global or shared memory.
template <Reduce R, typename T> STRIDEGEN_INLINE void reduce_item(T* at, T update) {
  using Cell = Bits<sizeof(T)>;
  constexpr bool kInteger = !kIsFloat<T> && !kIsComplex<T>;
  if constexpr (R == Reduce::kAdd && kInteger) {
    atomicAdd(reinterpret_cast<Cell*>(at), Cell(update));
  } else if constexpr (R == Reduce::kAdd && kIsFloat<T>) {
    atomicAdd(at, update);
  } else if constexpr (R == Reduce::kMin && kInteger) {
    atomicMin(at, update);
  } else if constexpr (R == Reduce::kMax && kInteger) {
    atomicMax(at, update);
  } else {
    reduce_by_swap<R, T>(reinterpret_cast<char*>(at), bit_cast<Word<sizeof(T)>>(update));
  }
}

#define STRIDEGEN_ATOM_X1(type) \
  asm volatile("atom.global.add" type " %0, [%1], %0;" : "+r"(x[0]) : "l"(at) : "memory")
#define STRIDEGEN_ATOM_X4(type)                                             \
  asm volatile("atom.global.add" type " {%0,%1,%2,%3}, [%4], {%0,%1,%2,%3};" \
               : "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3]) : "l"(at) : "memory")

// Adds float32 items with the hardware's atomics and returns the values they replaced.
template <int Bytes> STRIDEGEN_INLINE Word<Bytes> fetch_add_f32(char* at, Word<Bytes> word) {
  u32* x = word.lane;
#ifdef STRIDEGEN_VECTOR_ATOMICS
  if constexpr (Bytes == 16) STRIDEGEN_ATOM_X4(".v4.f32");
  else
#endif
  {
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) {
      x[k] = bit_cast<u32>(atomicAdd(reinterpret_cast<f32*>(at) + k, bit_cast<f32>(x[k])));
    }
  }
  return word;
}

// The hardware's float32 add flushes subnormals. From this size on, an update neither
// feels a subnormal nor can leave one, so flushing changes nothing.
STRIDEGEN_INLINE bool is_tiny(u32 bits) { return (bits & 0x7fffffffu) < (27u << 23); }

// For words with a zero or tiny item: adds the others, then puts back what was flushed.
template <int Bytes> STRIDEGEN_RARE void add_tiny_f32(char* at, Word<Bytes> update) {
  Word<Bytes> flushed = update;
#pragma unroll
  for (int k = 0; k < Bytes / 4; ++k) flushed.lane[k] &= is_tiny(update.lane[k]) ? 1u << 31 : ~0u;
  const Word<Bytes> old = fetch_add_f32(at, flushed);
#pragma unroll
  for (int k = 0; k < Bytes / 4; ++k) {
    const bool was_flushed = (old.lane[k] & 0x7f800000u) == 0;
    const f32 owed = item<f32>(update, k) + (was_flushed ? item<f32>(old, k) : 0.0f);
    if (!is_tiny(update.lane[k]) || owed == 0) continue;
    reduce_by_swap<Reduce::kAdd, f32>(at + 4 * k, bit_cast<Word<4>>(owed));
  }
}

#define STRIDEGEN_RED_X1(type) \
  asm volatile("red.global.add" type " [%0], %1;" ::"l"(at), "r"(x[0]) : "memory")
#define STRIDEGEN_RED_X2(type) \
  asm volatile("red.global.add" type " [%0], {%1,%2};" ::"l"(at), "r"(x[0]), "r"(x[1]) : "memory")
#define STRIDEGEN_RED_X4(type)                                                                \
  asm volatile("red.global.add" type " [%0], {%1,%2,%3,%4};" ::"l"(at), "r"(x[0]), "r"(x[1]), \
               "r"(x[2]), "r"(x[3]) : "memory")

// Adds a word of 4 to 16 bytes of float32, float16 or bfloat16: one instruction on sm_90.
template <typename T, int Bytes> STRIDEGEN_INLINE void add_floats(char* at, Word<Bytes> word) {
  [[maybe_unused]] const u32* x = word.lane;
#ifdef STRIDEGEN_VECTOR_ATOMICS
  if constexpr (Bytes == 16 && kSame<T, f32>) STRIDEGEN_RED_X4(".v4.f32");
  else if constexpr (Bytes == 8 && kSame<T, f32>) STRIDEGEN_RED_X2(".v2.f32");
  else if constexpr (Bytes == 16 && kSame<T, f16>) STRIDEGEN_RED_X4(".noftz.v4.f16x2");
  else if constexpr (Bytes == 8 && kSame<T, f16>) STRIDEGEN_RED_X2(".noftz.v2.f16x2");
  else if constexpr (Bytes == 16) STRIDEGEN_RED_X4(".noftz.v4.bf16x2");
  else if constexpr (Bytes == 8) STRIDEGEN_RED_X2(".noftz.v2.bf16x2");
  else if constexpr (kSame<T, bf16>) STRIDEGEN_RED_X1(".noftz.bf16x2");
  else
#endif
  if constexpr (Bytes > 4) {
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) add_floats<T>(at + 4 * k, part<4>(word, k));
  } else if constexpr (kSame<T, f32>) {
    atomicAdd(reinterpret_cast<f32*>(at), item<f32>(word, 0));
#ifdef __CUDA_ARCH__
  } else if constexpr (kSame<T, f16>) {
    STRIDEGEN_RED_X1(".noftz.f16x2");
#endif
  } else {
    reduce_by_swap<Reduce::kAdd, T>(at, word);
  }
}

// The hardware adds 16-bit floats only in pairs. Neighbours that are to stay as they are get
// -0.0, which changes no value, but turns any NaN into the plain one.
constexpr u16 kMinusZero = 0x8000;

// Adds a word of 4 or 16 bytes of such floats, and returns the one that was there.
// Reading the neighbours first would take a second request to L2, and those set the pace.
template <typename T, int Bytes> STRIDEGEN_INLINE Word<Bytes> fetch_add_halves(char* at, Word<Bytes> word) {
  STRIDEGEN_CHECK_GLOBAL(at, Bytes, true);
  u32* x = word.lane;
#ifdef STRIDEGEN_VECTOR_ATOMICS
  if constexpr (Bytes == 16 && kSame<T, f16>) STRIDEGEN_ATOM_X4(".noftz.v4.f16x2");
  else if constexpr (Bytes == 16) STRIDEGEN_ATOM_X4(".noftz.v4.bf16x2");
  else if constexpr (kSame<T, bf16>) STRIDEGEN_ATOM_X1(".noftz.bf16x2");
  else
#endif
  if constexpr (Bytes > 4) {
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) x[k] = fetch_add_halves<T>(at + 4 * k, part<4>(word, k)).lane[0];
#ifdef __CUDA_ARCH__
  } else if constexpr (kSame<T, f16>) {
    STRIDEGEN_ATOM_X1(".noftz.f16x2");
#endif
  } else {
    u32 *cell = reinterpret_cast<u32*>(at), seen = *static_cast<volatile u32*>(cell), expected;
    do {
      expected = seen;
      seen = atomicCAS(cell, expected, combine_words<Reduce::kAdd, T>(Word<4>{{expected}}, word).lane[0]);
    } while (seen != expected);
    x[0] = seen;
  }
  return word;
}

#undef STRIDEGEN_ATOM_X1
#undef STRIDEGEN_ATOM_X4
#undef STRIDEGEN_RED_X1
#undef STRIDEGEN_RED_X2
#undef STRIDEGEN_RED_X4
#undef STRIDEGEN_VECTOR_ATOMICS

template <typename T, int Bytes> STRIDEGEN_INLINE bool has_nan(Word<Bytes> halves) {
  constexpr u32 kAboveInfinity = kSame<T, f16> ? 0x03ff03ff : 0x007f007f;
  u32 carries = 0;
#pragma unroll
  for (int k = 0; k < Bytes / 4; ++k) carries |= (halves.lane[k] & 0x7fff7fff) + kAboveInfinity;
  return carries & 0x80008000;
}

// Gives the NaNs among the neighbours their bits back, unless they have been overwritten since.
// Item k of the word was a neighbour unless `first + k` is one of `items` columns from 0.
template <typename T, int Bytes> STRIDEGEN_RARE void restore_nans(char* at, Word<Bytes> replaced, i64 first, u64 items) {
#pragma unroll
  for (int k = 0; k < Bytes / 2; ++k) {
    const u32 bits = part<2>(replaced, k).lane[0], shift = k % 2 * 16;
    if (u64(first + k) < items || !has_nan<T>(Word<4>{{bits}})) continue;
    u32* pair = reinterpret_cast<u32*>(at) + k / 2;
    u32 seen = *static_cast<volatile u32*>(pair), expected = ~seen;
    while (seen != expected && u16(seen >> shift) == 0x7fff) {
      expected = seen;
      seen = atomicCAS(pair, expected, expected ^ (0x7fff ^ bits) << shift);
    }
  }
}

// Reduces a word of items into x at `offset`, and touches nothing outside `span`.
// Its result must go to `end_reducing`, which waits for it.
template <Reduce R, typename T, int Bytes, typename Offset, typename Span>
STRIDEGEN_INLINE u32 begin_reducing(char* x, const Span& span, Offset offset, Word<Bytes> update) {
  char* at = x + offset;
  STRIDEGEN_CHECK_GLOBAL(at, Bytes, true);
  if constexpr (R == Reduce::kSet) {
    store(at, update);
  } else if constexpr (Bytes < 4) {
    const int skew = misalignment<4>(at);
    if (offset - skew < span.begin || offset - skew + 4 > span.end) return reduce_under_lock<R, T>(at, update), 0;
    STRIDEGEN_CHECK_GLOBAL(at - skew, 4, true);
    if constexpr (R == Reduce::kAdd && kIsHalf<T>) {
      const u32 own = update.lane[0], other = kMinusZero;
      return fetch_add_halves<T>(at - skew, Word<4>{{skew ? own << 16 | other : other << 16 | own}}).lane[0];
    } else {
      reduce_by_swap<R, T>(at, update);
    }
  } else if constexpr (R == Reduce::kAdd && kIsHalf<T>) {
    add_floats<T>(at, update);
  } else if constexpr (R == Reduce::kAdd && kSame<T, f32>) {
    bool any_tiny = false;
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) any_tiny |= is_tiny(update.lane[k]);
    any_tiny ? add_tiny_f32(at, update) : add_floats<T>(at, update);
  } else if constexpr (sizeof(T) < 4) {
    reduce_by_swap<R, T>(at, update);
  } else if constexpr (Bytes == 16) {
    reduce_under_lock<R, T>(at, update);
  } else {
    reduce_item<R>(reinterpret_cast<T*>(at), item<T>(update, 0));
  }
  return 0;
}

// After it, the neighbours of a small item have their own bits.
template <typename T> STRIDEGEN_INLINE void end_reducing(char* at, u32 replaced) {
  if constexpr (kIsHalf<T>) {
    const int skew = misalignment<4>(at);
    if (has_nan<T>(Word<4>{{replaced}})) restore_nans<T>(at - skew, Word<4>{{replaced}}, -skew / 2, 1);
  }
}

template <Reduce R, typename T, int Bytes, typename Offset, typename Span>
STRIDEGEN_INLINE void reduce_into(char* x, const Span& span, Offset offset, Word<Bytes> update) {
  end_reducing<T>(x + offset, begin_reducing<R, T>(x, span, offset, update));
}

}  // namespace stridegen
