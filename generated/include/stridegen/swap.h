// Reductions that the GPU has no atomic for: by compare-and-swap, or under a lock.
#pragma once

#include "stridegen/reduce.h"

namespace stridegen {

template <int Bytes> using Bits = typename Choose<Bytes == 8, u64, u32>::Type;

// One attempt on up to 8 bytes. Fewer than 4 are swapped with the rest of their word.
// It compares bits, so a NaN cannot make it fail, and writes nothing if nothing changes.
template <Reduce R, typename T, int Bytes> STRIDEGEN_INLINE bool try_swap(char* at, Word<Bytes> update) {
  const int skew = Bytes < 4 ? misalignment<4>(at) : 0;
  auto* cell = reinterpret_cast<Bits<Bytes>*>(at - skew);
  const Bits<Bytes> seen = *static_cast<volatile Bits<Bytes>*>(cell);
  Bits<Bytes> wanted;
  if constexpr (Bytes < 4) {
    const Word<Bytes> old = part<Bytes>(Word<4>{{seen >> 8 * skew}}, 0);
    wanted = seen ^ u32(old.lane[0] ^ combine_words<R, T>(old, update).lane[0]) << 8 * skew;
  } else {
    wanted = bit_cast<Bits<Bytes>>(combine_words<R, T>(bit_cast<Word<Bytes>>(seen), update));
  }
  return wanted == seen || atomicCAS(cell, seen, wanted) == seen;
}

// One attempt on a 16-byte item, or on a small one whose 4-byte word leaves the array.
template <Reduce R, typename T, int Bytes> STRIDEGEN_INLINE bool try_lock(char* at, Word<Bytes> update) {
  constexpr int kLocks = 1024, kLanes = (Bytes + 3) / 4;
  static u32 locks[kLocks];
  u32* lock = locks + reinterpret_cast<u64>(at) / Bytes % kLocks;
  if (atomicCAS(lock, 0u, 1u) != 0) return false;
  __threadfence();
  auto* lanes = static_cast<volatile Word<Bytes>*>(reinterpret_cast<Word<Bytes>*>(at))->lane;
  Word<Bytes> word;
  for (int i = 0; i < kLanes; ++i) word.lane[i] = lanes[i];
  STRIDEGEN_CHECK_INTERLEAVED();
  word = combine_words<R, T>(word, update);
  for (int i = 0; i < kLanes; ++i) lanes[i] = word.lane[i];
  __threadfence();
  atomicExch(lock, 0u);
  return true;
}

#ifdef __CUDA_ARCH__
// Lanes that are here together with one address hand their updates to the lowest.
// Returns whether this lane is that one.
template <Reduce R, typename T, int Bytes> STRIDEGEN_INLINE bool combine_in_warp(char* at, Word<Bytes>& update) {
  const u32 peers = __match_any_sync(__activemask(), reinterpret_cast<u64>(at));
  const Word<Bytes> own = update;
#pragma unroll 1
  for (u32 others = peers & (peers - 1); others; others &= others - 1) {
    Word<Bytes> theirs;
    for (int i = 0; i < (Bytes + 3) / 4; ++i) theirs.lane[i] = __shfl_sync(peers, u32(own.lane[i]), __ffs(others) - 1);
    update = combine_words<R, T>(update, theirs);
  }
  return int(threadIdx.x % 32) == __ffs(peers) - 1;
}

// Waits a random time, up to twice as long after each loss. It counts cycles, because
// __nanosleep wakes all sleepers together.
STRIDEGEN_INLINE void back_off(u32 losses) {
  const auto cycles = [] {
    u32 now;
    asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
    return now;
  };
  const u32 start = cycles();
  const u32 wait = (start + blockIdx.x * 0x10001u) * 0x9e3779b9u >> (25 - lesser(losses, 12u));
  while (cycles() - start < wait) continue;
}
#endif

// An address takes one update per round trip, and less if a whole grid keeps asking.
template <Reduce R, typename T, bool Locks, int Bytes>
STRIDEGEN_RARE void reduce_contended(char* at, Word<Bytes> update) {
#ifdef __CUDA_ARCH__
  if (!combine_in_warp<R, T>(at, update)) return;
#endif
#pragma unroll 1
  for ([[maybe_unused]] u32 losses = 0;; ++losses) {
    if constexpr (Locks) {
      if (try_lock<R, T>(at, update)) return;
    } else {
      if (try_swap<R, T>(at, update)) return;
    }
#ifdef __CUDA_ARCH__
    back_off(losses);
#endif
  }
}

template <Reduce R, typename T, int Bytes> STRIDEGEN_INLINE void reduce_by_swap(char* at, Word<Bytes> update) {
  if (!try_swap<R, T>(at, update)) reduce_contended<R, T, false>(at, update);
}

template <Reduce R, typename T, int Bytes> STRIDEGEN_INLINE void reduce_under_lock(char* at, Word<Bytes> update) {
  reduce_contended<R, T, true>(at, update);
}

}  // namespace stridegen
