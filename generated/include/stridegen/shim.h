// The part of CUDA that these kernels use, for a host compiler. It exists for checking:
// threads are fibers of shim_runtime.h, and every access through base.h is checked.
#pragma once

#include <stdint.h>
#include <string.h>

namespace stridegen::shim {

struct Index3 { unsigned x, y, z; };
constexpr int kPoolSize = 227 << 10;  // as in pool.h; a launch may use only its `pool_bytes`
enum Access { kLoad, kStore, kAtomic };

// The simulated GPU. Purely virtual, so that a kernel links against nothing.
// A broken rule abandons the calling fiber: such a call does not return.
struct Machine {
  Index3 thread{}, block{}, block_dim{}, grid_dim{};

  virtual void check_global(const void* address, int bytes, bool is_write) = 0;
  virtual void check_shared(const void* array, int size, int offset, int bytes, Access access) = 0;
  virtual void bad_subscript(const void* site) = 0;
  virtual void stop_grid() = 0;
  virtual void sync_block() = 0;
  virtual void sync_warp(unsigned mask) = 0;
  // Waits for the warp, and returns what each of its 32 lanes offered.
  virtual const uint64_t* exchange(unsigned mask, uint64_t offer) = 0;
  virtual void let_other_lanes_run() = 0;
  virtual bool is_global(const void* address) = 0;
  virtual float widen_f16(uint16_t bits) = 0;
  virtual uint16_t round_to_f16(double value) = 0;

 protected:
  ~Machine() = default;
};

// Whoever launches a kernel sets this first.
__attribute__((visibility("hidden"))) inline Machine* machine = nullptr;

template <typename T> T from_lane(unsigned mask, T value, unsigned lane) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(T));
  memcpy(&value, machine->exchange(mask, bits) + lane % 32, sizeof(T));
  return value;
}

template <typename T> T replace(T* at, T value) {
  const T old = *at;
  *at = value;
  return old;
}

// The host would let an atomic pass at any address.
template <typename T> T* aligned(T* at) {
  if (reinterpret_cast<uintptr_t>(at) % sizeof(T)) machine->check_global(at, sizeof(T), true);
  return at;
}

inline float flush_subnormal(float value) {
  return __builtin_fabsf(value) < __FLT_MIN__ ? __builtin_copysignf(0.0f, value) : value;
}

}  // namespace stridegen::shim

#define STRIDEGEN_CHECK_GLOBAL(address, bytes, is_write) \
  ::stridegen::shim::machine->check_global(address, bytes, is_write)
#define STRIDEGEN_CHECK_SHARED(array, offset, bytes) \
  ::stridegen::shim::machine->check_shared(array, sizeof(array), offset, bytes, ::stridegen::shim::kStore)
#define STRIDEGEN_CHECK_SHARED_READ(array, offset, bytes) \
  ::stridegen::shim::machine->check_shared(array, sizeof(array), offset, bytes, ::stridegen::shim::kLoad)
#define STRIDEGEN_CHECK_SHARED_ATOMIC(array, offset, bytes) \
  ::stridegen::shim::machine->check_shared(array, sizeof(array), offset, bytes, ::stridegen::shim::kAtomic)
// Between a read and a write that a lock protects, so that a broken lock loses updates.
#define STRIDEGEN_CHECK_INTERLEAVED() ::stridegen::shim::machine->let_other_lanes_run()

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__
#define __shared__ static  // blocks run one after another
#define threadIdx (::stridegen::shim::machine->thread)
#define blockIdx (::stridegen::shim::machine->block)
#define blockDim (::stridegen::shim::machine->block_dim)
#define gridDim (::stridegen::shim::machine->grid_dim)

namespace stridegen {

inline void __syncthreads() { shim::machine->sync_block(); }
inline void __syncwarp(unsigned mask = ~0u) { shim::machine->sync_warp(mask); }
inline void __threadfence() {}
inline void __trap() { shim::machine->stop_grid(); }

template <typename T> T __shfl_sync(unsigned mask, T value, int lane) {
  return shim::from_lane(mask, value, lane);
}
template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return shim::from_lane(mask, value, lane >= distance ? lane - distance : lane);
}
template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return shim::from_lane(mask, value, lane + distance < 32 ? lane + distance : lane);
}
template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return shim::from_lane(mask, value, threadIdx.x ^ flipped);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const uint64_t* votes = shim::machine->exchange(mask, vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= unsigned(votes[lane]) << lane;
  return ballot;
}

// Other lanes get in between a read and its swap, so retry loops really do retry.
template <typename T> T atomicCAS(T* at, T expected, T wanted) {
  shim::machine->let_other_lanes_run();
  return shim::replace(shim::aligned(at), *at == expected ? wanted : *at);
}
template <typename T> T atomicExch(T* at, T value) { return shim::replace(shim::aligned(at), value); }
template <typename T> T atomicMin(T* at, T value) {
  return shim::replace(shim::aligned(at), value < *at ? value : *at);
}
// Truly atomic: it claims a fault record, which another host thread may be clearing.
template <typename T> T atomicMax(T* at, T value) {
  T old = __atomic_load_n(shim::aligned(at), __ATOMIC_SEQ_CST);
  while (old < value && !__atomic_compare_exchange_n(at, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {}
  return old;
}
template <typename T> T atomicAdd(T* at, T value) { return shim::replace(shim::aligned(at), T(*at + value)); }
// As on the GPU, it flushes subnormals in global memory but not in shared memory.
inline float atomicAdd(float* at, float value) {
  using shim::flush_subnormal;
  if (!shim::machine->is_global(shim::aligned(at))) return shim::replace(at, *at + value);
  return shim::replace(at, flush_subnormal(flush_subnormal(*at) + flush_subnormal(value)));
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t(high) << 32 | low) >> shift % 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  return (bytes >> (selector & 7) * 8 & 0xff) | (bytes >> (selector >> 4 & 7) * 8 & 0xff) << 8 |
         (bytes >> (selector >> 8 & 7) * 8 & 0xff) << 16 | (bytes >> (selector >> 12 & 7) * 8 & 0xff) << 24;
}

inline float widen_f16(uint16_t bits) { return shim::machine->widen_f16(bits); }
inline uint16_t round_to_f16(double value) { return shim::machine->round_to_f16(value); }

}  // namespace stridegen
