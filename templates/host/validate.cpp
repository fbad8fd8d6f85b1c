#include "validate.h"

#include <cstdlib>
#include <iterator>

#include "kernels.h"
#include "overlap.h"

namespace stridegen::host {
namespace {

// Far more than any device holds, and little enough that sums of offsets cannot overflow.
constexpr Int kMaxSpan = Int(1) << 59;

Status read_strides(const char* name, const std::int64_t* strides, Array& array) {
  set_dense_strides(array.dims, array.item_size());
  Int items_left = kMaxSpan / array.item_size();
  for (Int axis = 0; axis < array.rank(); ++axis) {
    Dim& dim = array.dims[axis];
    const Int stride = dim.extent <= 1 ? 0 : strides ? strides[axis] : dim.stride / array.item_size();
    if (stride < -items_left || saturating_product(std::abs(stride), std::max<Int>(dim.extent - 1, 0)) > items_left) {
      return invalid(name, " has stride ", stride, " on axis ", axis, ", too large to address; strides count items");
    }
    items_left -= std::abs(stride) * (dim.extent - 1);
    dim.stride = stride * array.item_size();
  }
  return {};
}

}  // namespace

Status read_view(const char* name, const ConstView& view, Array& array) {
  if (unsigned(view.dtype) >= std::size(kDTypes)) {
    return refuse(Code::kInvalidDType, name, " has dtype ", int(view.dtype), "; use a value of DType");
  }
  if (view.rank < 0 || view.rank > kMaxRank) return invalid(name, " has rank ", view.rank, "; use 0 to ", kMaxRank);
  if (view.rank && !view.shape) return invalid(name, " has rank ", view.rank, " and a null shape; pass its extents");
  array.address = reinterpret_cast<std::intptr_t>(view.data);
  array.dtype = view.dtype;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] < 0) return invalid(name, " has extent ", view.shape[axis], " on axis ", axis, "; use 0 or more");
    array.dims.push({view.shape[axis], 0});
  }
  STRIDEGEN_TRY(check_size(name, array.dims, array.dtype));
  STRIDEGEN_TRY(read_strides(name, view.strides, array));
  if (!array.size()) return {};
  if (!view.data) return invalid(name, " has shape ", array.dims, " and null data; pass a device pointer");
  if (array.address % array.item_size()) {
    return refuse(Code::kUnsupported, name, " has items of ", array.dtype, " that are not aligned to ",
                  array.item_size(), " bytes; copy them, as uint8, to aligned memory first");
  }
  return {};
}

Status read_destination(const char* name, const View& view, Array& array) {
  STRIDEGEN_TRY(read_view(name, view, array));
  if (!overlaps_itself(array)) return {};
  return invalid(name, " of shape ", array.dims, " overlaps itself; pass strides that keep its items distinct");
}

Status check_shape(const char* name, const Array& array, const Dims& shape) {
  const auto same_extent = [](const Dim& a, const Dim& b) { return a.extent == b.extent; };
  if (std::equal(shape.begin(), shape.end(), array.dims.begin(), array.dims.end(), same_extent)) return {};
  return invalid(name, " has shape ", array.dims, "; pass an array of shape ", shape);
}

Status check_dtype(const char* name, const Array& array, DType dtype) {
  if (array.dtype == dtype) return {};
  return refuse(Code::kInvalidDType, name, " has dtype ", array.dtype, "; pass an array of ", dtype);
}

Status check_size(const char* name, const Dims& shape, DType dtype) {
  if (shape.size() > kMaxRank) return invalid(name, " has rank ", shape.size(), "; the limit is ", kMaxRank);
  Int bytes = info(dtype).size;
  for (const Dim& dim : shape) bytes = saturating_product(bytes, std::max<Int>(dim.extent, 1));
  if (bytes <= kMaxBytes) return {};
  return invalid(name, " has shape ", shape, " of ", dtype, ", too large to address; the limit is 2^",
                 bit_length(kMaxBytes) - 1, " bytes");
}

Status check_cast(DType from, DType to) {
  if (from == to) return {};
  const Kind source = info(from).kind, target = info(to).kind;
  if (source == Kind::kFloat8 || target == Kind::kFloat8) {
    return refuse(Code::kInvalidDType, "cannot cast ", from, " to ", to, ": float8 types are moved, not cast");
  }
  if (source == Kind::kComplex && target != Kind::kComplex) {
    return refuse(Code::kInvalidDType, "cannot cast ", from, " to ", to,
                  ": that would drop the imaginary part; pass a view of the real parts");
  }
  return {};
}

Status check_apart(const char* name, const Array& input, const Array& destination) {
  if (!overlap(input, destination)) return {};
  return refuse(Code::kUnsupported, name, " overlaps the destination; copy it to other memory first");
}

Status check_built(const char* op, Family family, DType dtype) {
  if (is_built(family, dtype)) return {};
  return refuse(Code::kNotBuilt, op, " of ", dtype, " was not built; generate the library with --op ", op,
                " and --dtype ", dtype, " among its filters, or with none");
}

Status broadcast(const char* name, Array& array, const Dims& shape) {
  Dims dims = shape;
  for (Dim& dim : dims) dim.stride = 0;
  for (Int axis = 0, target = shape.size() - array.rank(); axis < array.rank(); ++axis, ++target) {
    const Dim& dim = array.dims[axis];
    if (dim.extent == 1) continue;
    if (target < 0 || dim.extent != shape[target].extent) {
      return invalid(name, " has shape ", array.dims, ", which does not broadcast to ", shape,
                     "; each axis must match, counting from the last, or be 1");
    }
    dims[target] = dim;
  }
  array.dims = dims;
  return {};
}

}  // namespace stridegen::host
