// From begin, end, strides and the five masks to a view. See codegen/plan/slicing.py.
#include "validate.h"

namespace stridegen::host {
namespace {

constexpr int kMaxEntries = 64;  // the bits of a mask

bool has_bit(std::uint64_t mask, int entry) { return mask >> entry & 1; }

// The axis that an entry leaves, clamped as in Python. Moves `address` to its first item.
Dim narrow(const Slice& slice, int entry, Int step, Dim dim, Int& address) {
  const Int lowest = step < 0 ? -1 : 0, highest = dim.extent + lowest;
  const auto clamp = [&](Int index) { return std::clamp(index < 0 ? index + dim.extent : index, lowest, highest); };
  const Int start = has_bit(slice.begin_mask, entry) ? (step < 0 ? highest : lowest) : clamp(slice.begin[entry]);
  const Int stop = has_bit(slice.end_mask, entry) ? (step < 0 ? lowest : highest) : clamp(slice.end[entry]);
  if (step < 0 ? stop >= start : stop <= start) return {0, 0};
  const Int extent = (stop - start + (step < 0 ? 1 : -1)) / step + 1;
  address += start * dim.stride;
  return {extent, extent > 1 ? step * dim.stride : 0};
}

}  // namespace

Status apply_slice(const Slice& slice, Array& x) {
  if (slice.entries < 0 || slice.entries > kMaxEntries) {
    return invalid("slice has ", slice.entries, " entries; use 0 to ", kMaxEntries);
  }
  if (slice.entries && (!slice.begin || !slice.end)) return invalid("slice has a null begin or end; pass both");
  Int ellipses = 0, sliced = 0;
  for (int entry = 0; entry < slice.entries; ++entry) {
    ellipses += has_bit(slice.ellipsis_mask, entry);
    sliced += !has_bit(slice.ellipsis_mask | slice.new_axis_mask, entry);
  }
  if (ellipses > 1) return invalid("ellipsis_mask is ", slice.ellipsis_mask, "; set at most one bit");
  if (sliced > x.rank()) {
    return invalid("begin slices ", sliced, " axes but x has shape ", x.dims, "; give at most ", x.rank(),
                   " entries besides new axes and an ellipsis");
  }

  Dims kept;
  Int axis = 0;
  for (int entry = 0; entry < slice.entries && kept.size() <= kMaxRank; ++entry) {
    const Int step = slice.strides ? slice.strides[entry] : 1;
    if (has_bit(slice.ellipsis_mask, entry)) {
      for (Int n = sliced; n < x.rank(); ++n) kept.push(x.dims[axis++]);
    } else if (has_bit(slice.new_axis_mask, entry)) {
      kept.push({1, 0});
    } else if (step == 0) {
      return invalid("strides[", entry, "] is 0; use a positive or negative step");
    } else if (has_bit(slice.shrink_axis_mask, entry)) {
      const Int index = slice.begin[entry], extent = x.dims[axis].extent;
      if (step < 0) return invalid("strides[", entry, "] is ", step, " on an entry of shrink_axis_mask; use 1");
      if (index < -extent || index >= extent) {
        return refuse(Code::kBadIndex, "begin[", entry, "] is ", index, ", out of range for axis ", axis, " of length ",
                      extent, "; a shrunk axis needs ", -extent, " <= index < ", extent);
      }
      x.address += (index < 0 ? index + extent : index) * x.dims[axis++].stride;
    } else {
      kept.push(narrow(slice, entry, step, x.dims[axis++], x.address));
    }
  }
  if (kept.size() + x.rank() - axis > kMaxRank) return invalid("the slice has over ", kMaxRank, " axes, the limit");
  x.dims = kept + x.dims.from(axis);
  return {};
}

}  // namespace stridegen::host
