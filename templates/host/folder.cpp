// The library's only calls to the CUDA runtime.
#include "folder.h"

#include <cuda_runtime_api.h>

#include "stridegen/fault.h"

namespace stridegen::host {
namespace {

// Without a device the defaults stay, so that a bad argument is still named before a launch fails.
CudaTarget current_device() {
  CudaTarget target;
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return cudaGetLastError(), target;
  const auto figure = [&](cudaDeviceAttr attribute) {
    int value = 0;
    return cudaDeviceGetAttribute(&value, attribute, device), value;
  };
  target.arch = 10 * figure(cudaDevAttrComputeCapabilityMajor) + figure(cudaDevAttrComputeCapabilityMinor);
  target.multiprocessors = figure(cudaDevAttrMultiProcessorCount);
  target.l2_bytes = figure(cudaDevAttrL2CacheSize);
  target.shared_bytes = figure(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  return target;
}

}  // namespace

FolderProgram::FolderProgram(const char* name, void* workspace, std::size_t* workspace_bytes)
    : Program(name, current_device()), workspace_(workspace), workspace_bytes_(workspace_bytes) {
  highest_rank = kHighestRank;
  has_scratch = workspace_bytes;
}

Status FolderProgram::run(Stream stream) {
  const Int needed = workspace_bytes_for(scratch_bytes);
  if (has_scratch && !workspace_) return *workspace_bytes_ = needed, Status{};
  if (has_scratch) STRIDEGEN_TRY(check_workspace(Int(std::min<std::size_t>(*workspace_bytes_, needed)), scratch_bytes));
  bases += scratch_addresses(reinterpret_cast<std::intptr_t>(workspace_), scratch_bytes);
  link();
  for (Step& step : steps) {
    const dim3 grid(static_cast<unsigned>(step.blocks)), block(static_cast<unsigned>(step.threads));
    if (step.pool_bytes) cudaFuncSetAttribute(step.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(target.pool_bytes()));
    const cudaError_t error = cudaLaunchKernel(step.kernel, grid, block, step.arguments, step.pool_bytes, stream);
    if (error == cudaSuccess) continue;
    cudaGetLastError();  // it is reported here, and must not surface in the caller's next check
    return refuse(Code::kCudaError, cudaGetErrorName(error), ": ", cudaGetErrorString(error));
  }
  return {};
}

}  // namespace stridegen::host

stridegen::Status stridegen::check_bounds(const FaultRecord& record) noexcept {
  Fault fault;
  static_assert(sizeof(fault) == sizeof(record));
  std::memcpy(&fault, &record, sizeof(fault));
  if (!fault.seen) return {};
  const bool is_negative = fault.is_signed && fault.index >> 63;
  const char* is = is_negative ? "] is -" : "] is ";
  const std::uint64_t size = is_negative ? 0 - fault.index : fault.index;
  if (fault.position & kInOffsets) {
    return host::refuse(Code::kBadIndex, "offsets[", host::Int(fault.position - kInOffsets), is, size, "; use offsets from 0 to ",
                        host::Int(fault.extent), " that never decrease, or set on_bad_index to kDrop or kClip");
  }
  return host::refuse(Code::kBadIndex, "indices.flat[", host::Int(fault.position), is, size, ", out of range for axis ",
                      host::Int(fault.axis), " of length ", host::Int(fault.extent),
                      "; correct it, or set on_bad_index to kDrop or kClip");
}
