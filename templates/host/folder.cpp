// The library's only calls to the CUDA runtime, and its only use of callers' pointers.
#include "folder.h"

#include <cuda_runtime_api.h>

#include "rules/host_arguments.h"
#include "stridegen/fault.h"

namespace stridegen::host {
namespace {

template <typename... Parts> Refusal invalid(const Parts&... parts) { return refuse(Code::kInvalidArgument, parts...); }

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

Checked<List<Int>> read_numbers(const char* name, const std::int64_t* numbers, int count) {
  constexpr int kMost = 64;  // the bits of a mask
  if (count < 0 || count > kMost) return invalid(name, " has ", count, " entries; use 0 to ", kMost);
  if (count && !numbers) return invalid(name, " is null; pass ", count, " numbers");
  return range(count).map([&](Int at) -> Int { return numbers[at]; });
}

Checked<List<Int>> read_item(const char* name, const void* item, DType dtype) {
  if (!item) return invalid(name, " is null; pass the host address of one ", dtype);
  return range(info(dtype).itemsize).map([&](Int at) -> Int { return static_cast<const unsigned char*>(item)[at]; });
}

Checked<Subscript> read_subscript(const Slice& slice) {
  STRIDEGEN_ASSIGN(const List<Int> begin, read_numbers("slice.begin", slice.begin, slice.entries));
  STRIDEGEN_ASSIGN(const List<Int> end, read_numbers("slice.end", slice.end, slice.entries));
  const auto strides = range(slice.entries).map([&](Int at) -> Int { return slice.strides ? slice.strides[at] : 1; });
  const Masks masks{Int(slice.begin_mask), Int(slice.end_mask), Int(slice.ellipsis_mask), Int(slice.new_axis_mask),
                    Int(slice.shrink_axis_mask)};
  return Subscript{begin, end, strides, masks};
}

Checked<View> FolderProgram::read_view(const char* name, const ConstView& given, bool is_destination) {
  if (unsigned(given.dtype) >= std::size(kDTypes)) {
    return refuse(Code::kInvalidDType, name, " has dtype ", int(given.dtype), "; use a value of DType");
  }
  if (given.rank < 0 || given.rank > kMaxRank) return invalid(name, " has rank ", given.rank, "; use 0 to ", kMaxRank);
  if (given.rank && !given.shape) return invalid(name, " has rank ", given.rank, " and a null shape; pass its extents");
  const List<Int> shape = read_numbers(name, given.shape, given.rank).value;
  const List<Int> steps = given.strides ? read_numbers(name, given.strides, given.rank).value
                                        : View::dense(shape, DType::kUint8).strides;
  STRIDEGEN_ASSIGN(const View view, view_in_bytes(name, shape, steps, info(given.dtype).itemsize, given.dtype));
  if (view.size() && !given.data) return invalid(name, " has shape ", shape, " and null data; pass a device pointer");
  return bind(is_destination ? 0 : bases.size(), reinterpret_cast<std::intptr_t>(given.data), view);
}

Checked<std::optional<View>> FolderProgram::read_optional(const char* name, const ConstView* given) {
  if (!given) return std::optional<View>();
  STRIDEGEN_ASSIGN(const View& view, read_view(name, *given));
  return std::optional(view);
}

Checked<std::optional<Factor>> FolderProgram::read_factor(const char* name, const ArrayOrNumber& given) {
  STRIDEGEN_ASSIGN(const auto& array, read_optional(name, given.is_array ? &given.array : nullptr));
  return given.is_array || given.is_number ? std::optional(Factor{array, given.number}) : std::nullopt;
}

Checked<Bounds> FolderProgram::read_bounds(OnBadIndex on_bad_index, FaultRecord* fault) {
  constexpr Bounds kModes[] = {Bounds::kDefer, Bounds::kDrop, Bounds::kClip, Bounds::kDefer};
  STRIDEGEN_TRY(read_choice("on_bad_index", on_bad_index, std::size(kModes)));
  fault_record = on_bad_index == OnBadIndex::kTrap ? 0 : reinterpret_cast<std::intptr_t>(fault);  // with none, kernels trap
  if (on_bad_index == OnBadIndex::kReport && (!fault || fault_record % alignof(FaultRecord))) {
    return invalid("options.fault is null or misaligned; pass a zeroed FaultRecord in device memory,"
                   " or set on_bad_index to kDrop or kClip");
  }
  return kModes[int(on_bad_index)];
}

Status FolderProgram::run(Stream stream) {
  constexpr Int kScratchAlignment = 256;
  const Int start = reinterpret_cast<std::intptr_t>(workspace_), first = start + floor_mod(-start, kScratchAlignment);
  Int used = 0;
  for (const Int bytes : scratch_bytes) bases.append(first + used), used += bytes + floor_mod(-bytes, kScratchAlignment);
  const std::uint64_t needed = used ? used + kScratchAlignment : 1;  // never 0, for which an allocator may give null
  if (has_scratch && !workspace_) return *workspace_bytes_ = needed, Status{};
  if (used && *workspace_bytes_ < needed) {
    return invalid("workspace_bytes is ", std::uint64_t(*workspace_bytes_), "; this call needs ", needed, ", as it says when workspace is null");
  }
  for (const Step& step : steps) {
    Arguments arguments;
    const dim3 grid(static_cast<unsigned>(step.blocks)), block(static_cast<unsigned>(step.threads));
    const cudaError_t error = cudaLaunchKernel(step.kernel, grid, block, list_arguments(step, arguments), 0, stream);
    if (error == cudaSuccess) continue;
    cudaGetLastError();  // it is reported here, and must not surface in the caller's next check
    return refuse(Code::kCudaError, cudaGetErrorName(error), ": ", cudaGetErrorString(error));
  }
  return {};
}

}  // namespace stridegen::host

stridegen::Status stridegen::check_bounds(const FaultRecord& record) noexcept {
  using host::Int;
  Fault fault;
  static_assert(sizeof(fault) == sizeof(record));
  std::memcpy(&fault, &record, sizeof(fault));
  if (!fault.seen) return {};
  const bool is_negative = fault.is_signed && fault.index >> 63;
  const char* is = is_negative ? "] is -" : "] is ";
  const std::uint64_t size = is_negative ? 0 - fault.index : fault.index;
  if (fault.position & kInOffsets) {
    return host::refuse(Code::kBadIndex, "offsets[", Int(fault.position - kInOffsets), is, size, "; use offsets from 0 to ",
                        Int(fault.extent), " that never decrease, or set on_bad_index to kDrop or kClip");
  }
  return host::refuse(Code::kBadIndex, "indices.flat[", Int(fault.position), is, size, ", out of range for axis ",
                      Int(fault.axis), " of length ", Int(fault.extent),
                      "; correct it, or set on_bad_index to kDrop or kClip");
}
