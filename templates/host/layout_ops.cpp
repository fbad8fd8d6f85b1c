// The entry points that only change a layout.
#include "copy.h"
#include "validate.h"

namespace stridegen {

using namespace host;

namespace {

// Copies along `axes`, which pair the items of `dst` with those of `src`.
Status run_copy(const char* op, const char* src_name, const Array& dst, const Array& src, const Axes& axes,
                Stream stream) {
  STRIDEGEN_TRY(check_cast(src.dtype, dst.dtype));
  STRIDEGEN_TRY(check_apart(src_name, src, dst));
  if (!dst.size()) return {};
  const Pairing pairing(dst.dtype, src.dtype, dst.address, src.address, axes);
  if (!pairing.casts()) STRIDEGEN_TRY(check_built(op, Family::kCopy, dst.dtype));
  Program program(stream);
  if (plan_copy(program, pairing)) return program.status();
  if (pairing.casts()) {
    return refuse(Code::kNotBuilt, "no kernel was built that casts ", pairing.axes.size(),
                  " merged axes; generate the library with --cast ", src.dtype, ":", dst.dtype, " and that --rank");
  }
  return refuse(Code::kNotBuilt, "no kernel was built for this ", op, " of ", dst.dtype, " with ", pairing.axes.size(),
                " merged axes; generate the library with that --rank and no narrower filter");
}

}  // namespace

Status copy(View dst, ConstView src, Stream stream) noexcept {
  Array to, from;
  STRIDEGEN_TRY(read_view("src", src, from));
  STRIDEGEN_TRY(read_destination("dst", dst, to));
  STRIDEGEN_TRY(broadcast("src", from, to.dims));
  return run_copy("copy", "src", to, from, zip(to.dims, from.dims), stream);
}

Status contiguous(View out, ConstView x, Stream stream) noexcept {
  Array to, from;
  STRIDEGEN_TRY(read_view("x", x, from));
  STRIDEGEN_TRY(read_destination("out", out, to));
  STRIDEGEN_TRY(check_shape("out", to, from.dims));
  return run_copy("contiguous", "x", to, from, zip(to.dims, from.dims), stream);
}

Status strided_slice(View out, ConstView x, const Slice& slice, Stream stream) noexcept {
  Array to, from;
  STRIDEGEN_TRY(read_view("x", x, from));
  STRIDEGEN_TRY(apply_slice(slice, from));
  STRIDEGEN_TRY(read_destination("out", out, to));
  STRIDEGEN_TRY(check_shape("out", to, from.dims));
  STRIDEGEN_TRY(check_dtype("out", to, from.dtype));
  return run_copy("strided_slice", "x", to, from, zip(to.dims, from.dims), stream);
}

Status tile(View out, ConstView x, const std::int64_t* reps, int reps_count, Stream stream) noexcept {
  Array to, from;
  STRIDEGEN_TRY(read_view("x", x, from));
  if (reps_count < 0 || reps_count > kMaxRank) return invalid("reps_count is ", reps_count, "; use 0 to ", kMaxRank);
  if (reps_count && !reps) return invalid("reps is null; pass ", reps_count, " counts");
  Dims padded, shape;
  for (Int n = from.rank(); n < reps_count; ++n) padded.push({1, 0});
  padded.append(from.dims);
  for (Int axis = 0, entry = reps_count - padded.size(); axis < padded.size(); ++axis, ++entry) {
    const Int times = entry < 0 ? 1 : reps[entry];
    if (times < 0) return invalid("reps[", entry, "] is ", times, "; every entry must be 0 or more");
    shape.push({saturating_product(padded[axis].extent, times), 0});
  }
  STRIDEGEN_TRY(read_destination("out", out, to));
  STRIDEGEN_TRY(check_size("the result", shape, to.dtype));
  STRIDEGEN_TRY(check_shape("out", to, shape));

  // Each axis becomes two: where within a repeat, and which repeat.
  Axes axes;
  for (const Axis& axis : zip(to.dims, padded)) {
    const Int extent = padded[padded.size() - 1 - axes.size() / 2].extent;
    axes.push({extent, axis.src, axis.dst});
    axes.push({extent ? axis.extent / extent : 0, 0, extent * axis.dst});
  }
  return run_copy("tile", "x", to, from, axes, stream);
}

Status fill(View dst, const void* value, Stream stream) noexcept {
  Array to;
  STRIDEGEN_TRY(read_destination("dst", dst, to));
  if (!value) return invalid("value is null; pass the host address of one ", to.dtype);
  if (!to.size()) return {};
  STRIDEGEN_TRY(check_built("fill", Family::kFill, to.dtype));
  Program program(stream);
  if (plan_fill(program, to, value)) return program.status();
  return refuse(Code::kNotBuilt, "no kernel was built for this fill of ", to.dtype, " with ", to.rank(),
                " axes; generate the library with that --rank and no narrower filter");
}

}  // namespace stridegen
