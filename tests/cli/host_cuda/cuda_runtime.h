// The few calls of the CUDA runtime that an export makes, served by the CPU shim.
#pragma once

#include <utility>

#include "stridegen/shim_runtime.h"

enum cudaError_t { cudaSuccess = 0, cudaErrorInvalidValue = 1, cudaErrorInvalidDevicePointer = 17, cudaErrorLaunchFailure = 719 };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost = 2 };
using cudaStream_t = void*;
struct dim3 {
  explicit dim3(unsigned count) : x(count) {}
  unsigned x;
};

namespace {

stridegen::shim::Region regions[8];
uint32_t region_count = 0;

template <typename... Args> struct Call {
  void (*kernel)(Args...);
  void** arguments;

  template <size_t... I> void run(std::index_sequence<I...>) const {
    kernel(*static_cast<Args*>(arguments[I])...);
  }
  static void entry(stridegen::shim::Machine* running, char* const*, const void* call) {
    stridegen::shim::machine = running;
    static_cast<const Call*>(call)->run(std::index_sequence_for<Args...>{});
  }
};

}  // namespace

// Kernels trap outside the memory that the test allows.
extern "C" void allow_memory(uint64_t begin, uint64_t size) {
  regions[region_count++] = {begin, begin + size, 1};
}

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
static size_t allowed_shared_bytes = 48 << 10;

template <typename Kernel> cudaError_t cudaFuncSetAttribute(Kernel*, cudaFuncAttribute, int bytes) {
  allowed_shared_bytes = bytes;
  return cudaSuccess;
}

template <typename... Args>
cudaError_t cudaLaunchKernel(void (*kernel)(Args...), dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t) {
  using namespace stridegen::shim;
  if (shared_bytes > allowed_shared_bytes) return cudaErrorLaunchFailure;
  const Call<Args...> call{kernel, arguments};
  const char* trap = Simulator::instance().run(
      {call.entry, nullptr, &call, regions, region_count, grid.x, block.x, Order::kShuffled, int32_t(shared_bytes)});
  if (trap) fprintf(stderr, "%s\n", trap);
  return trap ? cudaErrorLaunchFailure : cudaSuccess;
}

inline cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t) {
  memset(to, value, size);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind, cudaStream_t) {
  memcpy(to, from, size);
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
