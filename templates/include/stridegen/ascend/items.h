// Items whose dtype is a run-time number. All threads of a launch take the same branches.
#pragma once

#include "stridegen/ascend/reduce.h"

namespace stridegen::ascend {

// The low four bits are the item's size.
struct Item {
  enum : int32_t {
    kNone = 0,  // there is no such array
    kBool = 0x11,
    kUint8 = 0x21, kUint16 = 0x22, kUint32 = 0x24, kUint64 = 0x28,
    kInt8 = 0x31, kInt16 = 0x32, kInt32 = 0x34, kInt64 = 0x38,
    kFloat16 = 0x42, kFloat32 = 0x44, kFloat64 = 0x48, kBfloat16 = 0x52, kComplex64 = 0x68,
    kE4m3fn = 0x71, kE4m3fnuz = 0x81, kE5m2 = 0x91, kE5m2fnuz = 0xa1, kE8m0fnu = 0xb1,
  };
};

__simt_callee__ inline int32_t BytesOf(int32_t type) { return type & 15; }
__simt_callee__ inline bool IsUnsignedType(int32_t type) { return type >> 4 == Item::kUint8 >> 4; }
__simt_callee__ inline bool IsSignedType(int32_t type) { return type >> 4 == Item::kInt8 >> 4; }

// A read that is not kFresh could find this thread's last write missing from the cache.
template <typename T, bool kFresh> __simt_callee__ inline T ReadAs(__gm__ uint8_t* item) {
  if constexpr (kFresh) return *(__gm__ volatile T*)item;
  else return *(__gm__ T*)item;
}

template <bool kFresh = false>
__simt_callee__ inline uint64_t LoadBits(int32_t type, __gm__ uint8_t* item) {
  switch (BytesOf(type)) {
    case 1: return ReadAs<uint8_t, kFresh>(item);
    case 2: return ReadAs<uint16_t, kFresh>(item);
    case 4: return ReadAs<uint32_t, kFresh>(item);
    default: return ReadAs<uint64_t, kFresh>(item);
  }
}

__simt_callee__ inline void StoreBits(int32_t type, __gm__ uint8_t* item, uint64_t bits) {
  switch (BytesOf(type)) {
    case 1: *item = static_cast<uint8_t>(bits); break;
    case 2: *(__gm__ uint16_t*)item = static_cast<uint16_t>(bits); break;
    case 4: *(__gm__ uint32_t*)item = static_cast<uint32_t>(bits); break;
    default: *(__gm__ uint64_t*)item = bits;
  }
}

__simt_callee__ inline int64_t SignExtended(int32_t type, uint64_t bits) {
  const int32_t spare = 64 - 8 * BytesOf(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

// Any integer. A uint64 too large for the result is out of every range, and stays so.
__simt_callee__ inline int64_t LoadIndex(int32_t type, __gm__ uint8_t* item) {
  constexpr uint64_t kHighest = Integer<int64_t>::kHighest;
  const uint64_t bits = LoadBits(type, item);
  if (IsSignedType(type)) return SignExtended(type, bits);
  return static_cast<int64_t>(bits < kHighest ? bits : kHighest);
}

template <typename Format> __simt_callee__ inline float CastToFloat(uint64_t bits) {
  return SameBits<float>(Convert<Float32, Format>(static_cast<typename Format::Bits>(bits)));
}

template <typename Format> __simt_callee__ inline uint64_t CastFromFloat(uint32_t bits) {
  return static_cast<uint64_t>(Convert<Format, Float32>(bits));
}

// An e8m0fnu is a float32's exponent field, but it has neither zero nor infinity.
__simt_callee__ inline float PowerOfTwo(uint32_t field) {
  constexpr uint32_t kTopOfFraction = 1u << 22;
  return SameBits<float>(field << 23 | (field == 0 || field == 0xff ? kTopOfFraction : 0));
}

// For any real type.
__simt_callee__ inline float ItemToFloat(int32_t type, uint64_t bits) {
  switch (type) {
    case Item::kFloat32: return SameBits<float>(static_cast<uint32_t>(bits));
    case Item::kBfloat16: return SameBits<float>(static_cast<uint32_t>(bits << 16));
    case Item::kFloat16: return CastToFloat<Float16>(bits);
    case Item::kFloat64: return CastToFloat<Float64>(bits);
    case Item::kE4m3fn: return CastToFloat<Float8_e4m3fn>(bits);
    case Item::kE4m3fnuz: return CastToFloat<Float8_e4m3fnuz>(bits);
    case Item::kE5m2: return CastToFloat<Float8_e5m2>(bits);
    case Item::kE5m2fnuz: return CastToFloat<Float8_e5m2fnuz>(bits);
    case Item::kE8m0fnu: return PowerOfTwo(static_cast<uint32_t>(bits));
    case Item::kBool: return CastToFloat<Boolean>(bits);
    default:
      if (IsUnsignedType(type)) return CastToFloat<Integer<uint64_t>>(bits);
      return CastToFloat<Integer<int64_t>>(static_cast<uint64_t>(SignExtended(type, bits)));
  }
}

// For any real type but float64 and e8m0fnu.
__simt_callee__ inline uint64_t FloatToItem(int32_t type, float value) {
  const uint32_t bits = SameBits<uint32_t>(value);
  switch (type) {
    case Item::kFloat16: return CastFromFloat<Float16>(bits);
    case Item::kBfloat16: return CastFromFloat<Bfloat16>(bits);
    case Item::kE4m3fn: return CastFromFloat<Float8_e4m3fn>(bits);
    case Item::kE4m3fnuz: return CastFromFloat<Float8_e4m3fnuz>(bits);
    case Item::kE5m2: return CastFromFloat<Float8_e5m2>(bits);
    case Item::kE5m2fnuz: return CastFromFloat<Float8_e5m2fnuz>(bits);
    case Item::kBool: return CastFromFloat<Boolean>(bits);
    case Item::kUint8: return CastFromFloat<Integer<uint8_t>>(bits);
    case Item::kUint16: return CastFromFloat<Integer<uint16_t>>(bits);
    case Item::kUint32: return CastFromFloat<Integer<uint32_t>>(bits);
    case Item::kUint64: return CastFromFloat<Integer<uint64_t>>(bits);
    case Item::kInt8: return CastFromFloat<Integer<int8_t>>(bits);
    case Item::kInt16: return CastFromFloat<Integer<int16_t>>(bits);
    case Item::kInt32: return CastFromFloat<Integer<int32_t>>(bits);
    case Item::kInt64: return CastFromFloat<Integer<int64_t>>(bits);
    default: return IsNan<Float32>(bits) ? Float32::kNan : bits;
  }
}

// A scale, a bias or a weight: an item of an array, or else the float32 in `number`.
__simt_callee__ inline float LoadFactor(int32_t type, __gm__ uint8_t* item, uint32_t number) {
  return type == Item::kNone ? SameBits<float>(number) : ItemToFloat(type, LoadBits(type, item));
}

// Volatile, so that no compiler fuses it with a sum and rounds only once.
__simt_callee__ inline float RoundedProduct(float a, float b) {
  const volatile float product = a * b;
  return product;
}

// cast(item * scale + bias)
__simt_callee__ inline uint64_t Scaled(int32_t to, int32_t from, uint64_t bits, float scale,
                                       float bias) {
  return FloatToItem(to, RoundedProduct(ItemToFloat(from, bits), scale) + bias);
}

}  // namespace stridegen::ascend
