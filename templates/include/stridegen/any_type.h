// Items whose dtypes are known only at run time. They are cast to the bits that `convert` gives.
#pragma once

#include "stridegen/convert.h"

namespace stridegen {

// Numbered as DType in stridegen.h.
enum class Type : u32 {
  kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF16, kBF16, kF32, kF64, kC64, kC128,
  kE4m3fn, kE4m3fnuz, kE5m2, kE5m2fnuz, kE8m0fnu,
};

// Calls `visit` with a value of the type, which must be real. It cannot be a generic lambda,
// which the NVRTC of CUDA 12.0 takes for host code.
template <typename Visit> STRIDEGEN_INLINE auto with_real_type(Type type, Visit visit) {
  switch (type) {
    case Type::kBool: return visit(boolean{});
    case Type::kI8: return visit(i8{});
    case Type::kI16: return visit(i16{});
    case Type::kI32: return visit(i32{});
    case Type::kI64: return visit(i64{});
    case Type::kU8: return visit(u8{});
    case Type::kU16: return visit(u16{});
    case Type::kU32: return visit(u32{});
    case Type::kU64: return visit(u64{});
    case Type::kF16: return visit(f16{});
    case Type::kBF16: return visit(bf16{});
    case Type::kF32: return visit(f32{});
    case Type::kE4m3fn: return visit(e4m3fn{});
    case Type::kE4m3fnuz: return visit(e4m3fnuz{});
    case Type::kE5m2: return visit(e5m2{});
    case Type::kE5m2fnuz: return visit(e5m2fnuz{});
    case Type::kE8m0fnu: return visit(e8m0fnu{});
    default: return visit(f64{});
  }
}

// A real item travels in the low bytes of a u64.
template <typename T> STRIDEGEN_INLINE T from_low_bytes(u64 bits) { return item<T>(Word<8>{{u32(bits), u32(bits >> 32)}}, 0); }
template <typename T> STRIDEGEN_INLINE u64 in_low_bytes(T value) {
  if constexpr (sizeof(T) == 8) return bit_cast<u64>(value);
  else return bit_cast<Word<sizeof(T)>>(value).lane[0];
}

STRIDEGEN_INLINE u64 load_real(const char* at, u32 bytes) {
  if (bytes == 4) return in_low_bytes(load<4>(at));
  if (bytes == 2) return in_low_bytes(load<2>(at));
  return bytes == 1 ? in_low_bytes(load<1>(at)) : in_low_bytes(load<8>(at));
}

STRIDEGEN_INLINE void store_real(char* at, u32 bytes, u64 bits) {
  if (bytes == 4) store(at, from_low_bytes<Word<4>>(bits));
  else if (bytes == 2) store(at, from_low_bytes<Word<2>>(bits));
  else if (bytes == 1) store(at, from_low_bytes<Word<1>>(bits));
  else store(at, from_low_bytes<Word<8>>(bits));
}

template <typename Real> struct AsValue {
  u64 bits;
  template <typename Src> STRIDEGEN_INLINE Real operator()(Src) const { return Real(widen(from_low_bytes<Src>(bits))); }
};

// An item as a float or a double, rounded to nearest even.
template <typename Real> STRIDEGEN_RARE Real value_of(u64 bits, Type type) { return with_real_type(type, AsValue<Real>{bits}); }

template <typename Real> STRIDEGEN_INLINE Real read_any(const char* at, u32 bytes, Type type) {
  return type == Type::kF32 ? Real(item<f32>(load<4>(at), 0)) : value_of<Real>(load_real(at, bytes), type);
}

template <typename Value> struct AsItem {
  Value value;
  template <typename Dst> STRIDEGEN_INLINE u64 operator()(Dst) const {
    if constexpr (kSame<Dst, e8m0fnu> || (kIsFloat8<Dst> && !kIsFloat<Value>)) return 0;
    else return in_low_bytes(round_to<Dst>(value));
  }
};

// An f64, i64 or u64 as an item. Only floats are cast to float8, and nothing to e8m0fnu.
template <typename Value> STRIDEGEN_RARE u64 item_of(Value value, Type type) { return with_real_type(type, AsItem<Value>{value}); }

// Between real types, by way of a 64-bit type that holds the item exactly.
STRIDEGEN_INLINE u64 convert_real(u64 bits, Type from, Type to) {
  if (from == to) return bits;
  if (from == Type::kI64) return item_of(i64(bits), to);
  if (from == Type::kU64) return item_of(bits, to);
  const f64 value = value_of<f64>(bits, from);
  // An integer wraps into a narrower one, where a float would saturate.
  return from < Type::kF16 ? item_of(i64(value), to) : item_of(value, to);
}

}  // namespace stridegen
