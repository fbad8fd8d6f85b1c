// Two layouts of one shape, reduced to as few axes as possible. See codegen/plan/axes.py.
#pragma once

#include "array.h"

namespace stridegen::host {

struct Axis {
  Int extent, src, dst;  // strides in bytes
};
using Axes = List<Axis>;  // innermost first

constexpr Axis kUnitAxis{1, 0, 0};

// Drops axes of extent 1, and joins neighbours that both arrays walk as one.
Axes merge(const Axes& axes);
// The axes of two arrays of one shape.
Axes zip(const Dims& dst, const Dims& src);
Int src_alignment(const Axes& axes);
Int dst_alignment(const Axes& axes);

// Which item of the source goes to which of the destination, in the destination's order.
struct Pairing {
  DType dst_type, src_type;
  Int dst, src;  // the addresses of the first items
  Axes axes;     // never empty

  // For at least one item.
  Pairing(DType to, DType from, Int dst_address, Int src_address, const Axes& unordered);
  Pairing(const Array& to, const Array& from)
      : Pairing(to.dtype, from.dtype, to.address, from.address, zip(to.dims, from.dims)) {}

  Int dst_size() const { return info(dst_type).size; }
  Int src_size() const { return info(src_type).size; }
  Int dst_bytes() const { return count(axes) * dst_size(); }
  bool casts() const { return dst_type != src_type; }
  bool has_contiguous_rows() const { return axes[0].src == src_size() && axes[0].dst == dst_size(); }
  bool dst_has_gaps() const { return dst_span().bytes() > dst_bytes(); }
  Int bits() const { return offset_bits(dst_span().bytes(), src_span().bytes()); }

  // The dtypes of a kernel that casts these items, or else moves `unit` bytes at a time.
  DType kernel_src(Int unit) const { return casts() ? src_type : dtype_of_size(unit); }
  DType kernel_dst(Int unit) const { return casts() ? dst_type : dtype_of_size(unit); }

  Span src_span() const;
  Span dst_span() const;
  // Whether the destination's rows start or end inside 32-byte sectors.
  bool splits_sectors() const;
  // How many items one aligned access can move, if a kernel adds multiples of these steps.
  Int vec_size(Int dst_step = 0, Int src_step = 0) const;
  Axes axes_in_words(Int items) const;
  // Walks one axis from its other end.
  void flip(Int number);
};

}  // namespace stridegen::host
