// The library's only calls to the CUDA runtime.
#include "program.h"

#include <cuda_runtime_api.h>

namespace stridegen::host {
namespace {

Status cuda_failure(cudaError_t error) {
  cudaGetLastError();  // it is reported here, and must not surface in the caller's next check
  return refuse(Code::kCudaError, cudaGetErrorName(error), ": ", cudaGetErrorString(error));
}

}  // namespace

Int Program::multiprocessors() {
  int device = 0, count = 1;
  cudaError_t error = cudaGetDevice(&device);
  if (error == cudaSuccess) error = cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  if (error == cudaSuccess) return count;
  status_ = cuda_failure(error);
  return 1;
}

void Program::enqueue(const Kernel& kernel, Int blocks, std::initializer_list<Int> addresses, void* params) {
  if (blocks > kMaxBlocks) {
    status_ = invalid("the call needs ", blocks, " blocks and a grid holds ", kMaxBlocks,
                      "; split it along its first axis");
    return;
  }
  List<void*> pointers, arguments;
  for (const Int address : addresses) {
    pointers.push(reinterpret_cast<void*>(address));
    arguments.push(&pointers.back());
  }
  arguments.push(params);
  const dim3 grid(static_cast<unsigned>(blocks)), block(static_cast<unsigned>(kernel.threads));
  const cudaError_t error = cudaLaunchKernel(kernel.function, grid, block, arguments.begin(), 0, stream_);
  if (error != cudaSuccess) status_ = cuda_failure(error);
}

}  // namespace stridegen::host
