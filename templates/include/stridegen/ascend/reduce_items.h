// Reductions whose kind and dtype are run-time numbers. They work on wide values: integers
// extended to 64 bits, 16-bit floats as float32, and any other item as it is.
#pragma once

#include "stridegen/ascend/items.h"

namespace stridegen::ascend {

__simt_callee__ inline bool IsShortFloat(int32_t type) {
  return type == Item::kFloat16 || type == Item::kBfloat16;
}

__simt_callee__ inline uint64_t Widen(int32_t type, uint64_t bits) {
  if (IsSignedType(type)) return static_cast<uint64_t>(SignExtended(type, bits));
  return IsShortFloat(type) ? SameBits<uint32_t>(ItemToFloat(type, bits)) : bits;
}

// StoreBits cuts an integer short by itself.
__simt_callee__ inline uint64_t Narrow(int32_t type, uint64_t wide) {
  return IsShortFloat(type) ? FloatToItem(type, ItemToFloat(Item::kFloat32, wide)) : wide;
}

template <Reduction kReduce>
__simt_callee__ inline uint64_t CombineAs(int32_t type, uint64_t a, uint64_t b) {
  if (type == Item::kBool) return Combine<kReduce, Boolean>(a, b);
  if (IsUnsignedType(type)) return Combine<kReduce, Integer<uint64_t>>(a, b);
  if (IsSignedType(type)) {
    return static_cast<uint64_t>(
        Combine<kReduce, Integer<int64_t>>(static_cast<int64_t>(a), static_cast<int64_t>(b)));
  }
  if constexpr (kReduce == Reduction::kMul) {
    if (type == Item::kComplex64) return Combine<kReduce, Complex64>(a, b);
  } else if constexpr (kReduce != Reduction::kAdd) {
    if (type == Item::kFloat64) return Combine<kReduce, Float64>(a, b);
  }
  return Combine<kReduce, Float32>(static_cast<uint32_t>(a), static_cast<uint32_t>(b));
}

// For any Reduction but kSet.
__simt_callee__ inline uint64_t CombineWide(int32_t reduce, int32_t type, uint64_t a, uint64_t b) {
  switch (static_cast<Reduction>(reduce)) {
    case Reduction::kMul: return CombineAs<Reduction::kMul>(type, a, b);
    case Reduction::kMin: return CombineAs<Reduction::kMin>(type, a, b);
    case Reduction::kMax: return CombineAs<Reduction::kMax>(type, a, b);
    default: return CombineAs<Reduction::kAdd>(type, a, b);
  }
}

// These two take and give a wide float32.
__simt_callee__ inline uint64_t Weighted(uint64_t term, float weight) {
  return SameBits<uint32_t>(RoundedProduct(ItemToFloat(Item::kFloat32, term), weight));
}

__simt_callee__ inline uint64_t MeanOf(uint64_t sum, uint64_t count) {
  const float divisor = CastToFloat<Integer<uint64_t>>(count);
  return SameBits<uint32_t>(ItemToFloat(Item::kFloat32, sum) / divisor);
}

}  // namespace stridegen::ascend
