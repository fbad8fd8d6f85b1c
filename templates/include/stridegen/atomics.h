// Atomic reductions for every dtype: an instruction where the GPU has one, otherwise
// compare-and-swap, and a lock where even that is missing.
#pragma once

#include "stridegen/reduce.h"

namespace stridegen {

template <int Bytes> using Bits = typename Choose<Bytes == 8, u64, u32>::Type;

// Sleeps once a thread has lost more often than its own warp explains, and says whether
// it did. Otherwise a whole grid retrying on one address would starve the winner too.
STRIDEGEN_INLINE bool back_off(u32 losses) {
  if (losses <= 32) return false;
#ifdef __CUDA_ARCH__
  __nanosleep(8 * lesser(losses, 360u) * lesser(losses, 360u));
#endif
  return true;
}

// Replaces *cell by change(*cell). It compares bits, so a NaN cannot make it spin, and
// it writes nothing when nothing changes.
template <typename Cell, typename Change> STRIDEGEN_INLINE void swap_until_done(Cell* cell, Change change) {
  Cell seen = *static_cast<volatile Cell*>(cell);
#pragma unroll 1
  for (u32 losses = 0;; ++losses) {
    const Cell expected = seen, wanted = change(seen);
    if (wanted == expected) return;
    seen = atomicCAS(cell, expected, wanted);
    if (seen == expected) return;
    if (back_off(losses)) seen = *static_cast<volatile Cell*>(cell);
  }
}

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
    swap_until_done(reinterpret_cast<Cell*>(at), [=](Cell old) {
      return bit_cast<Cell>(combine<R>(bit_cast<T>(old), update));
    });
  }
}

// For 16-byte items, and for small ones whose 4-byte word leaves the array.
template <Reduce R, typename T, int Bytes>
STRIDEGEN_RARE void reduce_under_lock(char* at, Word<Bytes> update) {
  constexpr int kLocks = 1024;
  constexpr int kLanes = (Bytes + 3) / 4;
  static u32 locks[kLocks];
  u32* lock = locks + reinterpret_cast<u64>(at) / Bytes % kLocks;
  auto* lanes = static_cast<volatile Word<Bytes>*>(reinterpret_cast<Word<Bytes>*>(at))->lane;
  u32 losses = 0;
  for (bool done = false; !done;) {
    if (atomicCAS(lock, 0u, 1u) != 0) {
      back_off(++losses);
      continue;
    }
    __threadfence();
    Word<Bytes> word;
    for (int i = 0; i < kLanes; ++i) word.lane[i] = lanes[i];
    word = combine_words<R, T>(word, update);
    for (int i = 0; i < kLanes; ++i) lanes[i] = word.lane[i];
    __threadfence();
    atomicExch(lock, 0u);
    done = true;
  }
}

// Adds float32 items with the hardware's atomics and returns the values they replaced.
template <int Bytes> STRIDEGEN_INLINE Word<Bytes> fetch_add_f32(char* at, Word<Bytes> word) {
  u32* x = word.lane;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (Bytes == 16) {
    asm volatile("atom.global.add.v4.f32 {%0,%1,%2,%3}, [%4], {%0,%1,%2,%3};"
                 : "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3]) : "l"(at) : "memory");
    return word;
  }
#endif
#pragma unroll
  for (int k = 0; k < Bytes / 4; ++k) {
    x[k] = bit_cast<u32>(atomicAdd(reinterpret_cast<f32*>(at) + k, bit_cast<f32>(x[k])));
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
    swap_until_done(reinterpret_cast<u32*>(at) + k, [=](u32 now) {
      return bit_cast<u32>(bit_cast<f32>(now) + owed);
    });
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
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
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
    swap_until_done(reinterpret_cast<u32*>(at), [=](u32 old) {
      return combine_words<Reduce::kAdd, T>(Word<4>{{old}}, word).lane[0];
    });
  }
}

#undef STRIDEGEN_RED_X1
#undef STRIDEGEN_RED_X2
#undef STRIDEGEN_RED_X4

// The hardware adds 16-bit floats only in pairs. This gives the other half -0.0, which
// still rewrites a NaN's payload, so it is for halves that are being added to anyway.
template <typename T> STRIDEGEN_INLINE void add_in_pair(char* at, Word<2> update) {
  const int skew = misalignment<4>(at);
  const u32 bits = update.lane[0];
  STRIDEGEN_CHECK_GLOBAL(at - skew, 4, true);
  add_floats<T>(at - skew, Word<4>{{skew ? bits << 16 | 0x8000u : bits | 0x80000000u}});
}

// Reduces a word of items into x at `offset`. Nothing outside `span` is touched, and a
// small item's neighbours keep their bits.
template <Reduce R, typename T, int Bytes, typename Offset, typename Span>
STRIDEGEN_INLINE void reduce_into(char* x, const Span& span, Offset offset, Word<Bytes> update) {
  char* at = x + offset;
  STRIDEGEN_CHECK_GLOBAL(at, Bytes, true);
  if constexpr (R == Reduce::kSet) {
    store(at, update);
  } else if constexpr (Bytes < 4) {
    const int skew = misalignment<4>(at);
    if (offset - skew < span.begin || offset - skew + 4 > span.end) return reduce_under_lock<R, T>(at, update);
    STRIDEGEN_CHECK_GLOBAL(at - skew, 4, true);
    swap_until_done(reinterpret_cast<u32*>(at - skew), [=](u32 cell) {
      const Word<Bytes> old = part<Bytes>(Word<4>{{cell >> 8 * skew}}, 0);
      return cell ^ u32(old.lane[0] ^ combine_words<R, T>(old, update).lane[0]) << 8 * skew;
    });
  } else if constexpr (R == Reduce::kAdd && kIsHalf<T>) {
    add_floats<T>(at, update);
  } else if constexpr (R == Reduce::kAdd && kSame<T, f32>) {
    bool any_tiny = false;
#pragma unroll
    for (int k = 0; k < Bytes / 4; ++k) any_tiny |= is_tiny(update.lane[k]);
    any_tiny ? add_tiny_f32(at, update) : add_floats<T>(at, update);
  } else if constexpr (sizeof(T) < 4) {
    swap_until_done(reinterpret_cast<u32*>(at), [=](u32 old) {
      return combine_words<R, T>(Word<4>{{old}}, update).lane[0];
    });
  } else if constexpr (Bytes == 16) {
    reduce_under_lock<R, T>(at, update);
  } else {
    reduce_item<R>(reinterpret_cast<T*>(at), item<T>(update, 0));
  }
}

}  // namespace stridegen
