// The entry points that follow indices.
#include "lookup.h"
#include "stridegen/fault.h"
#include "validate.h"

namespace stridegen {

using namespace host;

namespace {

// Validates the indices, and gives the shape of all the slices that they select.
Status slices_shape(const Lookup& lookup, Dims& shape) {
  const Array &x = lookup.table, &indices = lookup.indices;
  const Int batch_dims = lookup.batch_dims;
  if (info(indices.dtype).kind != Kind::kInt && info(indices.dtype).kind != Kind::kUint) {
    return refuse(Code::kInvalidDType, "indices has dtype ", indices.dtype, "; convert it to an integer dtype");
  }
  if (!indices.rank()) return invalid("indices has rank 0; add a last axis that holds each index tuple");
  if (const Int most = std::min(indices.rank() - 1, x.rank()); batch_dims < 0 || batch_dims > most) {
    return invalid("batch_dims is ", batch_dims, "; with x of shape ", x.dims, " and indices of shape ", indices.dims,
                   ", use 0 to ", most);
  }
  for (Int axis = 0; axis < batch_dims; ++axis) {
    if (x.dims[axis].extent == indices.dims[axis].extent) continue;
    return invalid("x has shape ", x.dims, " and indices ", indices.dims, "; their first ", batch_dims,
                   " axes, the batch_dims, must be equal");
  }
  if (lookup.depth() > x.rank() - batch_dims) {
    return invalid("indices has shape ", indices.dims, " but x has shape ", x.dims,
                   "; the last axis of indices may be at most ", x.rank() - batch_dims);
  }
  shape = indices.dims.range(0, indices.rank() - 1) + lookup.table_slice().dims;
  return check_size("the selection", shape, x.dtype);
}

template <typename Options> Status read_bounds(const Options& options, Lookup& lookup) {
  if (unsigned(options.on_bad_index) > unsigned(OnBadIndex::kClip)) {
    return invalid("on_bad_index is ", int(options.on_bad_index), "; use a value of OnBadIndex");
  }
  lookup.on_bad_index = options.on_bad_index;
  lookup.fault = reinterpret_cast<std::intptr_t>(options.fault);
  if (options.on_bad_index != OnBadIndex::kReport || (options.fault && lookup.fault % alignof(FaultRecord) == 0)) return {};
  return invalid("options.fault is null or misaligned; pass a zeroed FaultRecord in device memory,"
                 " or set on_bad_index to kDrop or kClip");
}

Status check_reduction(Reduction reduction, DType dtype) {
  if (unsigned(reduction) > unsigned(Reduction::kMax)) {
    return invalid("reduction is ", int(reduction), "; use a value of Reduction");
  }
  if (info(dtype).kind == Kind::kFloat8 && reduction != Reduction::kSet) {
    return refuse(Code::kInvalidDType, "x has dtype ", dtype, ", which is only moved; use kSet, or convert it");
  }
  if (info(dtype).kind == Kind::kComplex && (reduction == Reduction::kMin || reduction == Reduction::kMax)) {
    return refuse(Code::kInvalidDType, "x has dtype ", dtype,
                  ", which has no order for kMin or kMax; scatter its real and imaginary parts apart");
  }
  return {};
}

Status check_updates_dtype(DType updates, DType x) {
  if (updates == x) return {};
  STRIDEGEN_TRY(check_cast(updates, x));
  const Code code = info(updates).kind > info(x).kind ? Code::kInvalidDType : Code::kUnsupported;
  return refuse(code, "updates has dtype ", updates, "; cast it to ", x, ", the dtype of x, with copy first");
}

Status no_kernel(const char* op, const Lookup& lookup) {
  if (!lookup.slices.size() || !lookup.table.size()) {
    return refuse(Code::kNotBuilt, "no kernel was built that only checks indices; generate the library with"
                  " --op gather_nd and --index-type ", lookup.indices.dtype, ", or set on_bad_index to kDrop");
  }
  return refuse(Code::kNotBuilt, "no kernel was built for this ", op, " of ", lookup.table.dtype,
                "; generate the library with --op ", op, ", --index-type ", lookup.indices.dtype,
                " and a --rank that holds its axes");
}

}  // namespace

Status gather_nd(View out, ConstView x, ConstView indices, const GatherOptions& options, Stream stream) noexcept {
  Lookup lookup;
  lookup.batch_dims = options.batch_dims;
  Dims shape;
  STRIDEGEN_TRY(read_view("x", x, lookup.table));
  STRIDEGEN_TRY(read_view("indices", indices, lookup.indices));
  STRIDEGEN_TRY(read_bounds(options, lookup));
  STRIDEGEN_TRY(slices_shape(lookup, shape));
  STRIDEGEN_TRY(read_destination("out", out, lookup.slices));
  STRIDEGEN_TRY(check_shape("out", lookup.slices, shape));
  STRIDEGEN_TRY(check_dtype("out", lookup.slices, x.dtype));
  STRIDEGEN_TRY(check_apart("x", lookup.table, lookup.slices));
  STRIDEGEN_TRY(check_apart("indices", lookup.indices, lookup.slices));
  STRIDEGEN_TRY(check_built("gather_nd", Family::kGather, x.dtype));
  Program program(stream);
  return plan_gather(program, lookup) ? program.status() : no_kernel("gather_nd", lookup);
}

Status scatter_nd(View x, ConstView indices, ConstView updates, Reduction reduction, const ScatterOptions& options,
                  Stream stream) noexcept {
  Lookup lookup;
  lookup.batch_dims = 0;
  Dims shape;
  STRIDEGEN_TRY(read_destination("x", x, lookup.table));
  STRIDEGEN_TRY(read_view("indices", indices, lookup.indices));
  STRIDEGEN_TRY(read_view("updates", updates, lookup.slices));
  STRIDEGEN_TRY(check_reduction(reduction, x.dtype));
  STRIDEGEN_TRY(read_bounds(options, lookup));
  STRIDEGEN_TRY(slices_shape(lookup, shape));
  STRIDEGEN_TRY(broadcast("updates", lookup.slices, shape));
  STRIDEGEN_TRY(check_updates_dtype(updates.dtype, x.dtype));
  STRIDEGEN_TRY(check_apart("indices", lookup.indices, lookup.table));
  STRIDEGEN_TRY(check_apart("updates", lookup.slices, lookup.table));
  const ScatterForm& form = kScatterForms[int(reduction)][int(x.dtype)];
  if (options.deterministic && form.order_shows) {
    return refuse(Code::kUnsupported, "a deterministic scatter of ", x.dtype,
                  " with this reduction needs a sort; make the indices distinct and clear `deterministic`");
  }
  STRIDEGEN_TRY(check_built("scatter_nd", Family::kScatter, x.dtype));
  Program program(stream);
  return plan_scatter(program, lookup, form) ? program.status() : no_kernel("scatter_nd", lookup);
}

Status scatter_nd_add(View x, ConstView indices, ConstView updates, const ScatterOptions& options,
                      Stream stream) noexcept {
  return scatter_nd(x, indices, updates, Reduction::kAdd, options, stream);
}

Status check_bounds(const FaultRecord& record) noexcept {
  Fault fault;
  static_assert(sizeof(fault) == sizeof(record));
  std::memcpy(&fault, &record, sizeof(fault));
  if (!fault.seen) return {};
  const bool is_negative = fault.is_signed && fault.index >> 63;
  return refuse(Code::kBadIndex, "indices.flat[", Int(fault.position), "] is ", is_negative ? "-" : "",
                std::uint64_t(is_negative ? 0 - fault.index : fault.index), ", out of range for axis ", Int(fault.axis),
                " of length ", Int(fault.extent), "; correct it, or set on_bad_index to kDrop or kClip");
}

}  // namespace stridegen
