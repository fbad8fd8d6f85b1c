// A view that has been validated, with its strides in bytes.
#pragma once

#include "arithmetic.h"
#include "list.h"

namespace stridegen::host {

struct Dim {
  Int extent, stride;
};
using Dims = List<Dim>;  // outermost first

template <typename Axis> Int count(const List<Axis>& axes) {
  Int product = 1;
  for (const Axis& axis : axes) product = saturating_product(product, axis.extent);
  return product;
}

// Bytes, counted from an array's first item.
struct Span {
  Int begin, end;

  Int bytes() const { return end - begin; }
  void widen(Int extent, Int stride) { (stride < 0 ? begin : end) += (extent - 1) * stride; }
};

struct Array {
  Int address = 0;
  DType dtype = DType::kUint8;
  Dims dims;

  Int rank() const { return dims.size(); }
  Int item_size() const { return info(dtype).size; }
  Int size() const { return count(dims); }
  Int bytes() const { return size() * item_size(); }

  Span span() const {
    if (!size()) return {0, 0};
    Span span{0, item_size()};
    for (const Dim& dim : dims) span.widen(dim.extent, dim.stride);
    return span;
  }
};

inline void set_dense_strides(Dims& dims, Int item_size) {
  for (Int axis = dims.size(); axis--;) {
    dims[axis].stride = item_size;
    item_size *= std::max<Int>(dims[axis].extent, 1);
  }
}

}  // namespace stridegen::host
