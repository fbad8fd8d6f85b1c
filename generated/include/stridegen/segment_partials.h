// Partial results of segments: in registers, between a block's teams, and between blocks.
// A team is as many threads as take one row, or one band of a wide row, together.
#pragma once

#include "stridegen/axes.h"
#include "stridegen/convert.h"
#include "stridegen/dense_arrays.h"

namespace stridegen {

constexpr u32 kTeamThreads = 256;  // of a block

// As FOLD_CODES in codegen/targets/cuda/segments/base.py.
enum FoldCode : u32 { kFoldAdd, kFoldMean, kFoldMin, kFoldMax };

// A reduction, chosen at run time. A partial result is a sum, or the highest rank so far.
// A rank is an unsigned number that orders the items, in reverse for min. NaNs have the
// highest, and -0.0 is below 0.0.
template <typename T> struct Fold {
  using Bits = typename Choose<sizeof(T) == 8, u64, u32>::Type;
  using Real = typename Choose<sizeof(T) == 8, f64, f32>::Type;
  static constexpr Bits kTop = Bits(1) << (8 * sizeof(Bits) - 1), kAll = ~Bits(0);
  // So many NaNs would lie below the first infinity. Taking this off wraps them to the top.
  static constexpr Bits kNans = (Bits(1) << (sizeof(T) == 8 ? 52 : 23)) - 1;
  bool adds, divides;
  Bits flip;     // of an item's bits, on the way to its rank
  Bits nothing;  // the partial result of no items

  template <typename Fields> STRIDEGEN_INLINE explicit Fold(const Fields& fold) {
    adds = fold.code <= kFoldMean;
    divides = fold.code == kFoldMean;
    if constexpr (kIsFloat<T>) flip = fold.code == kFoldMin ? kAll : 0;
    else flip = T((fold.code == kFoldMin ? kAll : 0) ^ (Bits(fold.is_signed) << (8 * sizeof(T) - 1)));
    nothing = kIsFloat<T> && adds && fold.keeps_negative_zero ? kTop : 0;
  }

  STRIDEGEN_INLINE Bits plus(Bits sum, T value, [[maybe_unused]] Real weight) const {
    if constexpr (kIsFloat<T>) return bit_cast<Bits>(bit_cast<Real>(sum) + weight * widen(value));
    else return sum + value;
  }

  // The top bit, in every place.
  STRIDEGEN_INLINE static Bits sign_of(Bits bits) { return 0 - (bits >> (8 * sizeof(Bits) - 1)); }

  STRIDEGEN_INLINE Bits rank(T value) const {
    if constexpr (kIsFloat<T>) {
      const Bits bits = bit_cast<Bits>(Real(widen(value)));
      return (bits ^ flip ^ (sign_of(bits) | kTop)) - kNans;
    } else {
      return value ^ flip;
    }
  }

  STRIDEGEN_INLINE T of_rank(Bits rank) const {
    if constexpr (kIsFloat<T>) {
      const Bits ordered = (rank + kNans) ^ flip;
      return convert<T>(bit_cast<Real>(ordered ^ (~sign_of(ordered) | kTop)));
    } else {
      return T(rank ^ flip);
    }
  }

  STRIDEGEN_INLINE T of_sum(Bits sum) const {
    if constexpr (kIsFloat<T>) return convert<T>(bit_cast<Real>(sum));
    else return T(sum);
  }

  STRIDEGEN_INLINE Bits joined(Bits a, Bits b) const {
    if (!adds) return greater(a, b);
    if constexpr (kIsFloat<T>) return bit_cast<Bits>(bit_cast<Real>(a) + bit_cast<Real>(b));
    else return a + b;
  }
};

// A thread's place in its block, and the words that it takes of every row.
// A row is lines of evenly spaced words, and a line is cut into runs. The lanes of a run
// take adjacent words, kWords times over. A lane that would pass the line's end takes its last
// word again, which costs far fewer instructions than a test of each access.
template <typename Count, typename Offset, int kWords> struct Lane {
  u32 team, lane;
  int words = 0;         // how many of its kWords differ; 0 in a lane with no work
  Count word, word_gap;  // the number of the first in its row, and from one to the next
  Offset src, dst, src_gap, dst_gap;

  template <typename Teams> STRIDEGEN_INLINE Lane(const Teams& teams, u32 band) {
    team = threadIdx.x;
    lane = peel(team, teams.lanes);
    const Count column = Count(band) * teams.lanes.value + lane;
    const bool is_used = team < teams.per_block && column < teams.columns;
    Count line = is_used ? column : 0;
    Count first = peel(line, teams.run_lanes);
    word_gap = teams.run_lanes.value;
    first += peel(line, teams.runs) * word_gap * kWords;
#pragma unroll
    for (int k = 0; k < kWords; ++k) words += is_used && first + k * word_gap < teams.line_words;
    if (!words) first = 0;
    const auto place = place_of<Count, Offset>(line, teams.line_axes, teams.line_rank);
    word = line * teams.line_words + first;
    src = place.src + Offset(first) * teams.src_step;
    dst = place.dst + Offset(first) * teams.dst_step;
    src_gap = kWords > 1 ? Offset(word_gap) * teams.src_step : 0;
    dst_gap = kWords > 1 ? Offset(word_gap) * teams.dst_step : 0;
  }

  STRIDEGEN_INLINE bool leads_row() const { return word == 0; }

  STRIDEGEN_INLINE int gaps_to(int k) const { return k ? lesser(k, words - 1) : 0; }

  template <int kBytes> STRIDEGEN_INLINE void store_row(char* row, const Word<kBytes> (&values)[kWords]) const {
#pragma unroll
    for (int k = 0; k < kWords; ++k) store(row + dst + i64(gaps_to(k)) * dst_gap, values[k]);
  }
};

// Writes the rows of a result that is the kernel's own.
struct StoredRows {
  char* out;

  template <typename Span> STRIDEGEN_INLINE StoredRows(char* result, const Span&) : out(result) {}

  template <typename T, typename Lane, typename Offset, typename Row>
  STRIDEGEN_INLINE void write(const Lane& lane, Offset row, const Row& values) const {
    lane.store_row(out + row, values);
  }
};

// What a share of the path leaves in scratch memory: these four u64, and then the items of
// its head and of its tail. The head is its part of a segment that began before it and ends
// in it. The tail is its part of one that goes on.
enum CarryField { kContinued, kLeftOpen, kHeadCount, kTailCount, kCarryFields };
constexpr u64 kNoSegment = ~0ull;

// Some rows of a segment, reduced, as far as one thread's words go.
template <typename Count, typename T, int kVec, int kWords> struct Partial {
  using Bits = typename Fold<T>::Bits;
  using Row = Word<kVec * sizeof(T)>[kWords];
  static constexpr int kItems = kVec * kWords;
  Bits bits[kItems];
  Count count;

  STRIDEGEN_INLINE void clear(const Fold<T>& fold) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) bits[i] = fold.nothing;
    count = 0;
  }

  STRIDEGEN_INLINE void take(const Fold<T>& fold, const Row& row, typename Fold<T>::Real weight) {
    if (fold.adds) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) bits[i] = fold.plus(bits[i], item<T>(row[i / kVec], i % kVec), weight);
    } else {
#pragma unroll
      for (int i = 0; i < kItems; ++i) bits[i] = greater(bits[i], fold.rank(item<T>(row[i / kVec], i % kVec)));
    }
    ++count;
  }

  STRIDEGEN_INLINE void join(const Fold<T>& fold, const Partial& other) {
#pragma unroll
    for (int i = 0; i < kItems; ++i) bits[i] = fold.joined(bits[i], other.bits[i]);
    count += other.count;
  }

  // Writes it as the result of a whole segment. One with no rows gives 0.
  template <typename Lane, typename Writer, typename Offset>
  STRIDEGEN_INLINE void finish(const Fold<T>& fold, const Lane& lane, const Writer& writer, Offset out_row) {
    using Real = typename Fold<T>::Real;
    if (kIsFloat<T> && fold.divides && count > 1) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) bits[i] = bit_cast<Bits>(bit_cast<Real>(bits[i]) / Real(count));
    }
    Row row = {};
    if (fold.adds) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) set_item(row[i / kVec], i % kVec, fold.of_sum(bits[i]));
    } else if (count) {
#pragma unroll
      for (int i = 0; i < kItems; ++i) set_item(row[i / kVec], i % kVec, fold.of_rank(bits[i]));
    }
    writer.template write<T>(lane, out_row, row);
  }

  // `part` is kHeadCount or kTailCount. Items lie in the row's order, whichever thread has them.
  template <typename Lane> STRIDEGEN_INLINE static u64 carried_item(const Lane& lane, u64 row_items, CarryField part, int i) {
    return (part == kTailCount ? row_items : 0) + (lane.word + lane.gaps_to(i / kVec) * lane.word_gap) * kVec + i % kVec;
  }
  template <typename Lane> STRIDEGEN_INLINE void leave(char* carry, u64 row_items, CarryField part, const Lane& lane) const {
    if (lane.leads_row()) put(carry, part, u64(count));
#pragma unroll
    for (int i = 0; i < kItems; ++i) put(carry + 8 * kCarryFields, carried_item(lane, row_items, part, i), bits[i]);
  }
  template <typename Lane> STRIDEGEN_INLINE void collect(const char* carry, u64 row_items, CarryField part, const Lane& lane) {
    count = Count(get<u64>(carry, part));
#pragma unroll
    for (int i = 0; i < kItems; ++i) bits[i] = get<Bits>(carry + 8 * kCarryFields, carried_item(lane, row_items, part, i));
  }
};

// A partial result for each thread of the block, in shared memory.
template <typename Partial> struct SharedPartials {
  SharedArray<typename Partial::Bits, Partial::kItems * kTeamThreads> bits;
  SharedArray<decltype(Partial::count), kTeamThreads> counts;

  STRIDEGEN_INLINE void put(const Partial& own) {
#pragma unroll
    for (int i = 0; i < Partial::kItems; ++i) bits.put(i * kTeamThreads + threadIdx.x, own.bits[i]);
    counts.put(threadIdx.x, own.count);
  }
  STRIDEGEN_INLINE Partial get(u32 thread) const {
    Partial other;
#pragma unroll
    for (int i = 0; i < Partial::kItems; ++i) other.bits[i] = bits.get(i * kTeamThreads + thread);
    other.count = counts.get(thread);
    return other;
  }
};

// Joins each team's tail to those of the earlier teams, back to the first that `is_fresh`:
// the one in which the tail's segment began. The order depends on nothing but those flags.
// The whole block calls it, and may then read `tails` until its next barrier.
template <typename Partial, typename T, typename Teams>
STRIDEGEN_BODY void scan_tails(SharedPartials<Partial>& tails, Partial tail, bool is_fresh, const Fold<T>& fold,
                               const Teams& teams) {
  __shared__ SharedArray<u8, kTeamThreads> fresh;
  for (u32 distance = teams.lanes.value;; distance *= 2) {
    tails.put(tail);
    fresh.put(threadIdx.x, u8(is_fresh));
    __syncthreads();
    if (distance >= teams.per_block * teams.lanes.value) return;
    if (!is_fresh && threadIdx.x >= distance) {
      tail.join(fold, tails.get(threadIdx.x - distance));
      is_fresh = fresh.get(threadIdx.x - distance);
    }
    __syncthreads();
  }
}

}  // namespace stridegen
