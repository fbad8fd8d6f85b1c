// Element types, and which calls accept which.
#pragma once

#include "../float16.h"

namespace ascend_model {

template <typename Part>
struct Complex {
  Part real, imag;
  Complex() = default;
  ASCEND_MODEL_FN Complex(float real, float imag = 0) : real(real), imag(imag) {}
};

}  // namespace ascend_model

using half = ascend_model::Float16<ascend_model::HalfFormat>;
using bfloat16_t = ascend_model::Float16<ascend_model::Bfloat16Format>;

namespace AscendC {
using ::bfloat16_t;
using ::half;
using complex32 = ascend_model::Complex<half>;
using complex64 = ascend_model::Complex<float>;
}  // namespace AscendC

namespace ascend_model {

template <typename T> constexpr Type kTypeOf = Type::kUnsupported;
template <> inline constexpr Type kTypeOf<bool> = Type::kBool;
template <> inline constexpr Type kTypeOf<int8_t> = Type::kInt8;
template <> inline constexpr Type kTypeOf<uint8_t> = Type::kUint8;
template <> inline constexpr Type kTypeOf<int16_t> = Type::kInt16;
template <> inline constexpr Type kTypeOf<uint16_t> = Type::kUint16;
template <> inline constexpr Type kTypeOf<int32_t> = Type::kInt32;
template <> inline constexpr Type kTypeOf<uint32_t> = Type::kUint32;
template <> inline constexpr Type kTypeOf<int64_t> = Type::kInt64;
template <> inline constexpr Type kTypeOf<uint64_t> = Type::kUint64;
template <> inline constexpr Type kTypeOf<half> = Type::kHalf;
template <> inline constexpr Type kTypeOf<bfloat16_t> = Type::kBfloat16;
template <> inline constexpr Type kTypeOf<float> = Type::kFloat;
template <> inline constexpr Type kTypeOf<double> = Type::kDouble;
template <> inline constexpr Type kTypeOf<AscendC::complex32> = Type::kComplex32;
template <> inline constexpr Type kTypeOf<AscendC::complex64> = Type::kComplex64;

template <typename T, typename... Choices>
constexpr bool kIsOneOf = (__is_same(T, Choices) || ...);

template <typename T>
constexpr bool kIsElement = kTypeOf<T> != Type::kUnsupported;

// False, but only once instantiated.
template <typename T> constexpr bool kNever = false;

}  // namespace ascend_model
