// The checks that several ops share. `name` is the argument's, for the message.
#pragma once

#include "kernel.h"
#include "status.h"

namespace stridegen::host {

Status read_view(const char* name, const ConstView& view, Array& array);
Status read_destination(const char* name, const View& view, Array& array);

Status check_shape(const char* name, const Array& array, const Dims& shape);
Status check_dtype(const char* name, const Array& array, DType dtype);
Status check_size(const char* name, const Dims& shape, DType dtype);
Status check_cast(DType from, DType to);
Status check_apart(const char* name, const Array& input, const Array& destination);
Status check_built(const char* op, Family family, DType dtype);

// Stretches axes of size 1, and adds or drops leading ones, to reach `shape`.
Status broadcast(const char* name, Array& array, const Dims& shape);

// Narrows `x` to what the slice picks.
Status apply_slice(const Slice& slice, Array& x);

}  // namespace stridegen::host
