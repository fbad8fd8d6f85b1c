// Arithmetic on the way of a move: cast(x * scale + bias), with the product and the sum each rounded.
#pragma once

#include "stridegen/addresses.h"
#include "stridegen/any_type.h"
#include "stridegen/axes.h"

namespace stridegen {

// No compiler may fuse this product with a sum into one rounding, whatever its flags.
struct RoundedProduct {
#ifdef __CUDACC__
  STRIDEGEN_INLINE f32 operator()(f32 a, f32 b) const { return __fmul_rn(a, b); }
  STRIDEGEN_INLINE f64 operator()(f64 a, f64 b) const { return __dmul_rn(a, b); }
#else
  template <typename Real> Real operator()(Real a, Real b) const {
    const volatile Real product = a * b;
    return product;
  }
#endif
};
struct RoundedSum {
  template <typename Real> STRIDEGEN_INLINE Real operator()(Real a, Real b) const { return a + b; }
};

// An offset into each factor's array. It is also a position on its way to those, for `locate`.
template <typename Count, typename Offset> struct FactorPlace {
  Count rest = 0;
  Offset scale = 0, bias = 0;

  template <typename Steps> STRIDEGEN_INLINE FactorPlace moved(const Steps& steps, Count times) const {
    return {rest, Offset(scale + Offset(times) * steps.scale), Offset(bias + Offset(times) * steps.bias)};
  }
  template <typename Axis> STRIDEGEN_INLINE void advance(const Axis& axis) {
    const Count coordinate = peel(rest, axis.extent);
    *this = moved(axis.steps, coordinate);
  }
  template <typename Axis> STRIDEGEN_INLINE void finish(const Axis& axis) { *this = moved(axis.steps, rest); }
};

// What a kernel knows of a factor when it is compiled.
enum class FactorForm {
  kNone,
  kNumber,
  kOne,      // an array of one value
  kPerWord,  // an array that has one value for all the items of a word
  kPerItem,
  kAny,  // none, a number or an array of any real type, as its fields say
};

// A scale or a bias. T is the type of its array, where that is known.
template <FactorForm kForm, typename T = void> struct Factor {
  static constexpr bool kVaries = kForm >= FactorForm::kPerWord;

  template <typename Real> static STRIDEGEN_INLINE Real read(const char* at) {
    return Real(widen(item<T>(load<sizeof(T)>(at), 0)));
  }

  // The value of a factor that does not vary.
  template <typename Real, typename Fields> static STRIDEGEN_INLINE Real constant(const Fields& factor) {
    if constexpr (kForm == FactorForm::kOne) return read<Real>(global_at(factor.array));
    else return Real(factor.number);
  }

  // Combines each value k with its factor, which lies at `offset_of(k)`.
  template <typename Real, int N, typename Fields, typename OffsetOf, typename Combine>
  static STRIDEGEN_INLINE void apply_at(Real (&values)[N], const Fields& factor, Real constant,
                                        [[maybe_unused]] OffsetOf offset_of, Combine combine) {
    if (kForm == FactorForm::kAny && !factor.is_given) return;
    if constexpr (kForm == FactorForm::kPerWord) constant = read<Real>(global_at(factor.array) + offset_of(0));
#pragma unroll
    for (int k = 0; k < N; ++k) {
      Real other = constant;
      if constexpr (kForm == FactorForm::kPerItem) {
        other = read<Real>(global_at(factor.array) + offset_of(k));
      } else if constexpr (kForm == FactorForm::kAny) {
        if (factor.item_bytes) other = read_any<Real>(global_at(factor.array) + offset_of(k), factor.item_bytes, Type(factor.type));
      }
      if (kForm != FactorForm::kNone) values[k] = combine(values[k], other);
    }
  }

  // The same where the factors of the first `count` values, at least 1, lie `step` apart.
  // Those that adjoin are loaded in whole words.
  template <typename Real, int N, typename Fields, typename Offset, typename Combine>
  static STRIDEGEN_INLINE void apply(Real (&values)[N], const Fields& factor, Real constant, Offset first,
                                     Offset step, int count, Combine combine) {
    if constexpr (kForm == FactorForm::kPerItem && N > 1) {
      constexpr int kBytes = N * sizeof(T) < 16 ? N * sizeof(T) : 16, kEach = kBytes / sizeof(T);
      const char* start = global_at(factor.array) + first;
      if (step == Offset(sizeof(T)) && count == N && misalignment<kBytes>(start) == 0) {
        Word<kBytes> words[N / kEach];
#pragma unroll
        for (int i = 0; i < N / kEach; ++i) words[i] = load<kBytes>(start + i * kBytes);
#pragma unroll
        for (int k = 0; k < N; ++k) values[k] = combine(values[k], Real(widen(item<T>(words[k / kEach], k % kEach))));
        return;
      }
    }
    apply_at(values, factor, constant, [=](int k) { return first + lesser(k, count - 1) * step; }, combine);
  }
};

template <typename Dst, typename Src> using RealFor = typename Choose<kSame<Dst, f64> || kSame<Src, f64>, f64, f32>::Type;

// Applies two Factors in Real, which is f32 or f64. `fields` is a kernel's ScalingFields.
template <typename Real, typename Scale, typename Bias> struct Scaler {
  static constexpr bool kVaries = Scale::kVaries || Bias::kVaries;
  Real scale, bias;  // where they do not vary

  // Make it before the first store, so that its loads are in flight with the data's.
  template <typename Fields>
  STRIDEGEN_INLINE explicit Scaler(const Fields& fields)
      : scale(Scale::template constant<Real>(fields.scale)), bias(Bias::template constant<Real>(fields.bias)) {}

  // Where the factors of a position lie along `axes`. It costs nothing if neither varies.
  template <typename Count, typename Offset, typename Axes>
  static STRIDEGEN_INLINE FactorPlace<Count, Offset> place_of(Count position, const Axes& axes, u32 rank) {
    FactorPlace<Count, Offset> place[] = {{position}};
    if constexpr (kVaries) locate(place, axes, rank);
    return place[0];
  }

  // The factors of the first `count` values start at `at`, and lie `steps` apart. N is a power of two.
  template <int N, typename Fields, typename Place, typename Steps>
  STRIDEGEN_INLINE void apply(Real (&values)[N], const Fields& fields, const Place& at, const Steps& steps,
                              int count = N) const {
    Scale::apply(values, fields.scale, scale, at.scale, steps.scale, count, RoundedProduct{});
    Bias::apply(values, fields.bias, bias, at.bias, steps.bias, count, RoundedSum{});
  }

  // The factors of each value have a place of their own.
  template <int N, typename Fields, typename Place>
  STRIDEGEN_INLINE void apply(Real (&values)[N], const Fields& fields, const Place (&at)[N]) const {
    Scale::apply_at(values, fields.scale, scale, [&](int k) { return at[k].scale; }, RoundedProduct{});
    Bias::apply_at(values, fields.bias, bias, [&](int k) { return at[k].bias; }, RoundedSum{});
  }

  // A word of Src items, scaled and cast.
  template <typename Dst, typename Src, int Bytes, typename Fields, typename Place, typename Steps>
  STRIDEGEN_INLINE auto word(const Word<Bytes>& from, const Fields& fields, const Place& at, const Steps& steps,
                             int count = Bytes / sizeof(Src)) const {
    Real values[Bytes / sizeof(Src)];
#pragma unroll
    for (int k = 0; k < int(Bytes / sizeof(Src)); ++k) values[k] = Real(widen(item<Src>(from, k)));
    apply(values, fields, at, steps, count);
    return round_word<Dst>(values);
  }
};

template <typename Real, typename Bias, typename Fields, typename Place>
STRIDEGEN_INLINE Real scaled_value(u64 bits, Type type, const Fields& fields, const Place (&at)[1]) {
  Real value[] = {value_of<Real>(bits, type)};
  Scaler<Real, Factor<FactorForm::kAny>, Bias>(fields).apply(value, fields, at);
  return value[0];
}

// An item of any real type, with any scale and a bias of that form, cast to any other. Its
// factors lie at `position` along `axes`.
template <typename Offset, FactorForm kBias, typename Count, typename Fields, typename Axes>
STRIDEGEN_INLINE u64 convert_scaled(u64 bits, Type from, Type to, const Fields& fields, Count position, const Axes& axes,
                                    u32 rank) {
  if (!fields.scale.is_given && !fields.bias.is_given) return convert_real(bits, from, to);
  FactorPlace<Count, Offset> at[] = {{position}};
  locate(at, axes, rank);
  if (from == Type::kF64 || to == Type::kF64) return item_of(scaled_value<f64, Factor<kBias>>(bits, from, fields, at), to);
  return item_of(f64(scaled_value<f32, Factor<kBias>>(bits, from, fields, at)), to);
}

}  // namespace stridegen
