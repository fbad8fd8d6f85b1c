// The targets that recur in a sample of a scatter's rows, in shared memory.
#pragma once

#include "stridegen/axes.h"
#include "stridegen/dense_arrays.h"

namespace stridegen {

// A hash table with one place for each key. Of two keys the first keeps it, and a frequent
// one seldom comes second. Nothing changes after `choose`, so a look-up needs no atomic.
template <typename Key, int kThreads> struct HotTargets {
  static constexpr int kSamples = 4;  // for each thread
  static constexpr u32 kPlaces = kSamples * kThreads;
  static constexpr u32 kMostSlots = 256;  // as in codegen/targets/cuda/scatter/hot.py

  // The whole block calls this, then `count`, then `choose`.
  STRIDEGEN_INLINE void clear() {
    for (u32 place = threadIdx.x; place < kPlaces; place += kThreads) keys.put(place, kFree), numbers.put(place, 0u);
    if (threadIdx.x == 0) taken.put(0, 0u);
    __syncthreads();
  }

  STRIDEGEN_INLINE void count(Key key) {
    const u32 place = place_of_key(key);
    const Key holder = atomicCAS(keys.address(place), kFree, key);
    if (holder == kFree || holder == key) atomicAdd(numbers.address(place), 1u);
  }

  // Gives out at most `slots`, to the most frequent keys first, and returns how many. Even
  // draws repeat a key by chance, so there are none unless one came kSurelyHot times.
  STRIDEGEN_INLINE u32 choose(u32 slots) {
    constexpr u32 kVeryHot = 24, kSurelyHot = 7, kRepeated = 2;
    __syncthreads();
    u32 times[kSamples];
#pragma unroll
    for (int i = 0; i < kSamples; ++i) times[i] = numbers.get(i * kThreads + threadIdx.x);
    give_slots(times, kVeryHot, slots);
    const bool has_hot = give_slots(times, kSurelyHot, slots);
#pragma unroll
    for (int i = 0; i < kSamples; ++i) {
      if (times[i] != kHasSlot && !(has_hot && times[i] >= kRepeated)) keys.put(i * kThreads + threadIdx.x, kFree);
    }
    return has_hot ? give_slots(times, kRepeated, slots) : 0;
  }

  // Negative if the key has none.
  STRIDEGEN_INLINE int slot_of(Key key) const {
    const u32 place = place_of_key(key);
    return keys.get(place) == key ? int(numbers.get(place)) : -1;
  }

  STRIDEGEN_INLINE Key key_in(u32 slot) const { return keys.get(places.get(slot)); }

  SharedArray<Key, kPlaces> keys;
  SharedArray<u32, kPlaces> numbers;  // how often each key came, and then its slot
  SharedArray<u16, kMostSlots> places;
  SharedArray<u32, 1> taken;

 private:
  static constexpr Key kFree = ~Key(0);
  static constexpr u32 kHasSlot = ~0u;

  // Each block hashes in its own way. Two frequent keys that met in all would leave one to L2.
  static STRIDEGEN_INLINE u32 place_of_key(Key key) {
    const u32 odd = 0x9e3779b1u + 0x85ebca6au * blockIdx.x;
    return multiply_high((u32(key) ^ u32(key >> 15)) * odd, kPlaces);
  }

  // Returns how many are given out by now.
  STRIDEGEN_INLINE u32 give_slots(u32 (&times)[kSamples], u32 least, u32 slots) {
#pragma unroll
    for (int i = 0; i < kSamples; ++i) {
      if (times[i] < least || times[i] == kHasSlot) continue;
      const u32 place = i * kThreads + threadIdx.x, slot = atomicAdd(taken.address(0), 1u);
      if (slot < slots) numbers.put(place, slot), places.put(slot, u16(place));
      else keys.put(place, kFree);
      times[i] = kHasSlot;
    }
    __syncthreads();
    const u32 given = lesser(taken.get(0), slots);
    __syncthreads();
    return given;
  }
};

}  // namespace stridegen
