// Uses every declaration of the released header, in the ways that a caller could.
#include <stridegen/stridegen.h>

#include <type_traits>

using namespace stridegen;
using std::int64_t;

// Callers store these as numbers, so each keeps its value.
template <auto... kValues> constexpr bool count_from_zero() {
  int next = 0;
  return ((static_cast<int>(kValues) == next++) && ...);
}
static_assert(count_from_zero<
    DType::kBool, DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64, DType::kUint8,
    DType::kUint16, DType::kUint32, DType::kUint64, DType::kFloat16, DType::kBfloat16,
    DType::kFloat32, DType::kFloat64, DType::kComplex64, DType::kComplex128, DType::kFloat8E4m3fn,
    DType::kFloat8E4m3fnuz, DType::kFloat8E5m2, DType::kFloat8E5m2fnuz, DType::kFloat8E8m0fnu>());
static_assert(count_from_zero<Code::kOk, Code::kInvalidArgument, Code::kInvalidDType, Code::kBadIndex,
                              Code::kUnsupported, Code::kNotBuilt, Code::kCudaError>());
static_assert(count_from_zero<OnBadIndex::kReport, OnBadIndex::kDrop, OnBadIndex::kClip>());
static_assert(count_from_zero<Reduction::kSet, Reduction::kAdd, Reduction::kMul, Reduction::kMin,
                              Reduction::kMax>());

static_assert(std::is_same_v<Stream, CUstream_st*>);
static_assert(sizeof(FaultRecord) == 56 && sizeof(FaultRecord::opaque) == 56);
static_assert(sizeof(Status) == 256 && sizeof(Status::text) == 252 && Status{}.code == Code::kOk);

// Members keep their names, their order and their defaults.
int64_t a[1], b[1], c[1];
FaultRecord record = {};

constexpr View out{a, DType::kInt64, 1, b, c};
static_assert(out.data == a && out.dtype == DType::kInt64 && out.rank == 1 && out.shape == b && out.strides == c);
constexpr ConstView x{a, DType::kInt64, 1, b, c};
static_assert(x.data == a && x.dtype == DType::kInt64 && x.rank == 1 && x.shape == b && x.strides == c);
static_assert(View{}.dtype == DType::kFloat32 && View{}.rank == 0 && !View{}.strides);
static_assert(ConstView{}.dtype == DType::kFloat32 && ConstView{}.rank == 0 && !ConstView{}.strides);
static_assert(std::is_convertible_v<View, ConstView>);

constexpr Slice slice{1, a, b, c, 2, 3, 4, 5, 6};
static_assert(slice.entries == 1 && slice.begin == a && slice.end == b && slice.strides == c);
static_assert(slice.begin_mask == 2 && slice.end_mask == 3 && slice.ellipsis_mask == 4 &&
              slice.new_axis_mask == 5 && slice.shrink_axis_mask == 6);
static_assert(!Slice{}.strides && !Slice{}.begin_mask && !Slice{}.end_mask && !Slice{}.ellipsis_mask &&
              !Slice{}.new_axis_mask && !Slice{}.shrink_axis_mask);

constexpr GatherOptions gather{OnBadIndex::kClip, &record, 2};
static_assert(gather.on_bad_index == OnBadIndex::kClip && gather.fault == &record && gather.batch_dims == 2);
static_assert(GatherOptions{}.on_bad_index == OnBadIndex::kReport && GatherOptions{}.batch_dims == 0);

constexpr ScatterOptions scatter{OnBadIndex::kDrop, &record, true};
static_assert(scatter.on_bad_index == OnBadIndex::kDrop && scatter.fault == &record && scatter.deterministic);
static_assert(ScatterOptions{}.on_bad_index == OnBadIndex::kReport && !ScatterOptions{}.deterministic);

// Each function can be called, and its address taken, with exactly these types.
template <typename... Arguments> struct Takes {
  static Status call(Status (*function)(Arguments...) noexcept, Arguments... arguments) {
    return function(arguments...);
  }
};

const char* first_error(Stream stream) {
  static const Status statuses[] = {
      Takes<View, ConstView, Stream>::call(copy, out, x, stream),
      Takes<View, ConstView, Stream>::call(contiguous, out, x, stream),
      Takes<View, ConstView, const int64_t*, int, Stream>::call(tile, out, x, a, 1, stream),
      Takes<View, const void*, Stream>::call(fill, out, a, stream),
      Takes<View, ConstView, const Slice&, Stream>::call(strided_slice, out, x, slice, stream),
      Takes<View, ConstView, ConstView, const GatherOptions&, Stream>::call(
          gather_nd, out, x, x, gather, stream),
      Takes<View, ConstView, ConstView, Reduction, const ScatterOptions&, Stream>::call(
          scatter_nd, out, x, x, Reduction::kMax, scatter, stream),
      Takes<View, ConstView, ConstView, const ScatterOptions&, Stream>::call(
          scatter_nd_add, out, x, x, scatter, stream),
      Takes<const FaultRecord&>::call(check_bounds, record),
      // A new overload must not make braces ambiguous.
      gather_nd(out, out, x, {}, nullptr),
      scatter_nd(out, x, x, Reduction::kSet, {}, nullptr),
      scatter_nd_add(out, x, x, {}, nullptr),
      strided_slice(out, x, {}, nullptr),
  };
  for (const Status& status : statuses) {
    if (!status.ok()) return status.message();
  }
  return nullptr;
}
