// Setting the fields of parameter structs, whose widths and ranks vary by kernel.
#pragma once

#include "pairing.h"

namespace stridegen::host {

// The choice of offset width has made sure that the value fits.
template <typename Field> void set(Field& field, Int value) { field = static_cast<Field>(value); }

template <typename Divisor> void set_divisor(Divisor& divisor, Int value) {
  const Int shift = bit_length(value - 1);
  set(divisor.value, value);
  set(divisor.shift, shift);
  divisor.magic = static_cast<decltype(divisor.magic)>(division_magic(value, shift, 8 * sizeof(divisor.magic)));
}

template <typename Field> void set_span(Field& field, Span span) {
  set(field.begin, span.begin);
  set(field.end, span.end);
}

template <typename Field> void set_axis(Field& field, const Axis& axis) {
  set_divisor(field.extent, axis.extent);
  set(field.src_stride, axis.src);
  set(field.dst_stride, axis.dst);
}

template <typename Field> void set_axes(unsigned& rank, Field* fields, const Axes& axes) {
  set(rank, std::max<Int>(axes.size(), 1));
  if (axes.empty()) set_axis(fields[0], kUnitAxis);
  for (Int i = 0; i < axes.size(); ++i) set_axis(fields[i], axes[i]);
}

}  // namespace stridegen::host
