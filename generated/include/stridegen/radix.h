// What the kernels of the radix sort share: a block's stable order by one digit of its keys.
#pragma once

#include "stridegen/dense_arrays.h"

namespace stridegen {

// As in codegen/targets/cuda/scatter/radix.py. A block has a thread for each value of a digit.
constexpr int kDigitBits = 9;
constexpr int kSortThreads = 1 << kDigitBits, kSortWarps = kSortThreads / 32;

struct Digit {
  u32 shift, bits;

  template <typename Key> STRIDEGEN_INLINE u32 of(Key key) const { return u32(key >> shift) & ((1u << bits) - 1); }
};

// The lanes whose `bit` is 0 if this one's is not, and the reverse.
STRIDEGEN_INLINE u32 lanes_unlike(u32 bit) {
#ifdef __CUDA_ARCH__
  // From C++, the compiler spends twice the instructions on it.
  u32 votes;
  asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @set not.b32 %0, %0; }"
               : "=r"(votes) : "r"(bit));
  return votes;
#else
  const u32 votes = __ballot_sync(~0u, bit != 0);
  return bit ? ~votes : votes;
#endif
}

// The lanes that hold the same digit as this one. A vote for each bit takes the same time
// whatever the digits are, which the hardware's match does not.
STRIDEGEN_INLINE u32 lanes_alike(u32 digit) {
  u32 unlike = 0;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) unlike |= lanes_unlike(digit & 1u << bit);
  return ~unlike;
}

// The sum of `own` over the block's earlier threads. A barrier must come between two calls.
template <typename T> STRIDEGEN_BODY T sum_before(T own) {
  __shared__ SharedArray<T, kSortWarps> warp_total;
  T sum = own;
#pragma unroll
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const T before = __shfl_up_sync(~0u, sum, distance);
    if (threadIdx.x % 32 >= distance) sum += before;
  }
  if (threadIdx.x % 32 == 31) warp_total.put(threadIdx.x / 32, sum);
  __syncthreads();
#pragma unroll
  for (u32 warp = 0; warp < kSortWarps; ++warp) {
    const T total = warp_total.get(warp);
    if (warp < threadIdx.x / 32) sum += total;
  }
  return sum - own;
}

// Keys that a block holds in registers. Each warp has a stretch of them, and takes 32 a round.
template <typename Key, int kRounds> struct KeyTile {
  static constexpr u32 kMostKeys = kRounds * kSortThreads;
  Key key[kRounds];
  u32 size;

  // A short tile takes fewer rounds, so that all warps share it.
  STRIDEGEN_INLINE bool has_round(int round) const { return u32(round) * kSortThreads < size; }
  STRIDEGEN_INLINE u32 place(int round) const {
    const u32 rounds = (size + kSortThreads - 1) / kSortThreads;
    return (threadIdx.x / 32 * rounds + round) * 32 + threadIdx.x % 32;
  }
  STRIDEGEN_INLINE bool holds(int round) const { return size == kMostKeys || (has_round(round) && place(round) < size); }

  // The last round is filled up with the greatest key, which a stable order leaves at the end.
  STRIDEGEN_INLINE void read(const char* keys, u64 first, u32 keys_left) {
    size = lesser(keys_left, kMostKeys);
    const char* own = keys + (first + place(0)) * sizeof(Key);
    if (size == kMostKeys) {
#pragma unroll
      for (int i = 0; i < kRounds; ++i) key[i] = get<Key>(own, 32 * i);
    } else {
#pragma unroll
      for (int i = 0; i < kRounds; ++i) key[i] = holds(i) ? get<Key>(own, 32 * i) : Key(~Key(0));
    }
  }

  // Writes an item for each key to its slot of a shared array.
  template <typename Item, typename Staged>
  STRIDEGEN_INLINE void stage(const Item (&items)[kRounds], const u32 (&slot)[kRounds], Staged& staged) const {
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      if (has_round(i)) staged.put(slot[i], items[i]);
    }
  }
};

// Where a tile has the keys whose digit is this thread's number, once it is in order.
struct Run {
  u32 start, size;
};

// Gives each key its slot in the tile's stable order by `digit`. The whole block calls it.
template <typename Key, int kRounds>
STRIDEGEN_BODY Run rank_keys(const KeyTile<Key, kRounds>& tile, Digit digit, u32 (&slot)[kRounds]) {
  static_assert(kRounds * kSortThreads < 1 << 16, "slots are counted in 16 bits");
  // For each warp and digit: how many keys it has met; later the slot of the first of them.
  __shared__ SharedArray<u16, kSortWarps * kSortThreads> tally;
  const u32 lane = threadIdx.x % 32, own_tallies = threadIdx.x / 32 * kSortThreads;
#pragma unroll
  for (u32 n = 0; n < kSortThreads; n += 8 * 32) store_shared(tally.bytes, 2 * (own_tallies + n + 8 * lane), Word<16>{});
  __syncwarp();

#pragma unroll
  for (int i = 0; i < kRounds; ++i) {
    if (!tile.has_round(i)) break;
    const u32 value = digit.of(tile.key[i]), alike = lanes_alike(value);
    slot[i] = tally.get(own_tallies + value) + __popc(alike & ((1u << lane) - 1));
    __syncwarp();
    if (alike >> lane == 1) tally.put(own_tallies + value, u16(slot[i] + 1));  // the last of them
    __syncwarp();
  }
  __syncthreads();

  Run run = {0, 0};
#pragma unroll
  for (u32 warp = 0; warp < kSortWarps; ++warp) run.size += tally.get(warp * kSortThreads + threadIdx.x);
  run.start = sum_before(run.size);
  u32 next = run.start;
#pragma unroll
  for (u32 warp = 0; warp < kSortWarps; ++warp) {
    const u32 met = tally.get(warp * kSortThreads + threadIdx.x);
    tally.put(warp * kSortThreads + threadIdx.x, u16(next));
    next += met;
  }
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kRounds; ++i) {
    if (tile.has_round(i)) slot[i] += tally.get(own_tallies + digit.of(tile.key[i]));
  }
  return run;
}

}  // namespace stridegen
