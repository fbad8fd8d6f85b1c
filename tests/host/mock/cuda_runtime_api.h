// The part of the CUDA runtime that the library and its example use, on the host.
// Launches go to a callback, which runs them on the CPU shim.
#pragma once

#include <cstdlib>
#include <cstring>

using cudaStream_t = struct CUstream_st*;
enum cudaError_t { cudaSuccess, cudaErrorLaunchFailure };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr {
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrL2CacheSize,
  cudaDevAttrMaxSharedMemoryPerMultiprocessor,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct dim3 {
  explicit dim3(unsigned width) : x(width) {}
  unsigned x;
};

extern "C" {
extern int (*mock_launch)(const void* kernel, unsigned blocks, unsigned threads, unsigned shared_bytes, void** arguments,
                          cudaStream_t);
extern int mock_figures[5];  // by cudaDeviceAttr
}

// Only the last kernel's allowance is kept.
struct MockAllowance {
  const void* kernel;
  std::size_t bytes;
};
inline thread_local MockAllowance mock_allowed;

inline cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute, int bytes) {
  return mock_allowed = {kernel, std::size_t(bytes)}, cudaSuccess;
}

inline cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                                    cudaStream_t stream) {
  if (shared_bytes > (kernel == mock_allowed.kernel ? mock_allowed.bytes : 48 << 10)) return cudaErrorLaunchFailure;
  return mock_launch(kernel, grid.x, block.x, unsigned(shared_bytes), arguments, stream) ? cudaErrorLaunchFailure : cudaSuccess;
}

inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return *value = mock_figures[attribute], cudaSuccess;
}
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorName(cudaError_t) { return "cudaErrorLaunchFailure"; }
inline const char* cudaGetErrorString(cudaError_t) { return "the mock refused"; }
inline cudaError_t cudaStreamCreate(cudaStream_t*) { return cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaMalloc(void** at, std::size_t bytes) { return *at = std::malloc(bytes), cudaSuccess; }
inline cudaError_t cudaFree(void* at) { return std::free(at), cudaSuccess; }
inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}
