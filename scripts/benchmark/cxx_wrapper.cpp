// The C++ entry points under C names, for ctypes. cxx_library.py is the other side.
#include "stridegen/stridegen.h"

namespace sg = stridegen;

extern "C" {

void stridegen_copy(sg::Status* status, const sg::View* dst, const sg::View* src, sg::Stream stream) {
  *status = sg::copy(*dst, *src, stream);
}

void stridegen_contiguous(sg::Status* status, const sg::View* out, const sg::View* x, sg::Stream stream) {
  *status = sg::contiguous(*out, *x, stream);
}

void stridegen_fill(sg::Status* status, const sg::View* dst, const void* value, sg::Stream stream) {
  *status = sg::fill(*dst, value, stream);
}

void stridegen_strided_slice(sg::Status* status, const sg::View* out, const sg::View* x, const sg::Slice* slice,
                             sg::Stream stream) {
  *status = sg::strided_slice(*out, *x, *slice, stream);
}

void stridegen_tile(sg::Status* status, const sg::View* out, const sg::View* x, const std::int64_t* reps,
                    int reps_count, sg::Stream stream) {
  *status = sg::tile(*out, *x, reps, reps_count, stream);
}

}  // extern "C"
