// What offsets, indices and weights mean. Each is read once for a whole row, so their types
// are run-time parameters.
#pragma once

#include "stridegen/addresses.h"
#include "stridegen/convert.h"
#include "stridegen/dense_arrays.h"
#include "stridegen/lookup.h"

namespace stridegen {

// Item n, padded with zeros. Nothing here waits for the load, so several can be in flight.
template <typename Numbers> STRIDEGEN_INLINE u64 bits_at(const Numbers& numbers, u64 n) {
  const char* at = global_at(numbers.first) + i64(n) * numbers.stride;
  if (numbers.item_bytes == 8) return get<u64>(at, 0);
  if (numbers.item_bytes == 4) return get<u32>(at, 0);
  return numbers.item_bytes == 2 ? get<u16>(at, 0) : get<u8>(at, 0);
}

// An integer of any type. As a u64, a negative one is above every count.
struct Integer {
  u64 value;
  bool is_signed;

  template <typename Numbers> STRIDEGEN_INLINE Integer(const Numbers& numbers, u64 bits) : is_signed(numbers.is_signed) {
    const u64 sign = u64(is_signed) << (8 * numbers.item_bytes - 1);
    value = (bits ^ sign) - sign;
  }
  STRIDEGEN_INLINE bool is_negative() const { return is_signed && i64(value) < 0; }
  template <typename Count> STRIDEGEN_INLINE Count clipped(Count most) const {
    return value <= most ? Count(value) : is_negative() ? 0 : most;
  }
};

template <typename Real, typename Ranges> STRIDEGEN_INLINE Real weight_of(const Ranges& ranges, u64 bits) {
  if (ranges.weights.item_bytes == 8) return Real(bit_cast<f64>(bits));
  if (ranges.weights.item_bytes == 4) return bit_cast<f32>(u32(bits));
  return ranges.weights_are_bf16 ? widen(bf16{u16(bits)}) : widen(f16{u16(bits)});
}

STRIDEGEN_RARE void report_integer(char* record, u64 position, Integer bad, u64 extent) {
  record_fault(record, position, bad.value, bad.is_signed, 0, extent);
}

// The entries of a segment. One with bad offsets is empty, unless clipping mends it.
template <typename Count> struct Range {
  Count begin, end;
  Count next;  // where the next segment begins: `end`, unless this one was emptied
};

// The two offsets of a segment. The one after the last has the last offset twice.
template <typename Count> struct OffsetPair {
  u64 low = 0, high = 0;

  template <typename Ranges> STRIDEGEN_INLINE void fetch(const Ranges& ranges, Count segment) {
    low = bits_at(ranges.offsets, segment);
    high = bits_at(ranges.offsets, lesser<Count>(segment + 1, ranges.segments));
  }

  template <typename Ranges> STRIDEGEN_INLINE Range<Count> range(const Ranges& ranges) const {
    const Integer from(ranges.offsets, low), to(ranges.offsets, high);
    const Count begin = from.clipped(ranges.entries), next = to.clipped(ranges.entries);
    const bool is_inside = greater(from.value, to.value) <= ranges.entries;
    return {begin, begin <= next && (is_inside || ranges.bounds == kClipBadIndex) ? next : begin, next};
  }

  template <typename Ranges> STRIDEGEN_INLINE void check(const Ranges& ranges, Count segment, char* fault) const {
    const Integer from(ranges.offsets, low), to(ranges.offsets, high);
    if (ranges.bounds != kReportBadIndex || (from.value <= to.value && to.value <= ranges.entries)) return;
    const bool is_first = from.value > ranges.entries;
    report_integer(fault, kInOffsets | (segment + !is_first), is_first ? from : to, ranges.entries);
  }
};

template <typename Count, typename Ranges> STRIDEGEN_INLINE Range<Count> range_of(const Ranges& ranges, Count segment) {
  OffsetPair<Count> pair;
  pair.fetch(ranges, segment);
  return pair.range(ranges);
}

// The row of x that an entry's index selects, or `ranges.rows` if the entry is left out.
template <typename Count, typename Ranges>
STRIDEGEN_INLINE Count row_of(const Ranges& ranges, Count entry, u64 bits, char* fault) {
  const Integer index(ranges.indices, bits);
  if (index.is_negative() && ranges.skips_negative) return ranges.rows;
  const u64 row = index.value + (index.is_negative() ? ranges.rows : 0);
  if (row < ranges.rows) return Count(row);
  if (ranges.bounds == kReportBadIndex) report_integer(fault, entry, index, ranges.rows);
  return ranges.bounds == kClipBadIndex && ranges.rows ? index.clipped<Count>(ranges.rows - 1) : ranges.rows;
}

// A place on the path that takes each segment's entries and then its end, a step for each.
template <typename Count> struct PathPoint {
  Count segment, entry;
  Count is_inside;  // whether earlier entries of the segment lie before it
};

// Where the blocks' share number `share` of the path begins. A whole warp calls it.
// Whatever the offsets hold, a later share never gets an earlier point, since both searches
// take the same probes until they part. So each entry of each segment is in just one share.
template <typename Count, typename Ranges>
STRIDEGEN_INLINE PathPoint<Count> start_of_share(const Ranges& ranges, u32 share, u32 shares, bool cuts_segments) {
  const auto clipped = [&](u64 bits) { return Integer(ranges.offsets, bits).clipped(ranges.entries); };
  const u64 first_bits = bits_at(ranges.offsets, 0), last_bits = bits_at(ranges.offsets, ranges.segments);
  const Count first = clipped(first_bits), last = greater(first, clipped(last_bits));
  const Count share_steps = (ranges.segments + (last - first) + shares - 1) / shares;
  const Count step = first + share * share_steps;

  // The first segment that ends at that step or later, with 32 probes at a time.
  Count low = share == shares ? ranges.segments : 0, high = share == 0 ? 0 : ranges.segments;
  while (low < high) {
    const Count gap = (high - low + 31) / 32, probe = low + (threadIdx.x % 32 + 1) * gap - 1;
    const u32 later = __ballot_sync(~0u, probe >= high || clipped(bits_at(ranges.offsets, probe + 1)) + probe >= step);
    low += __popc(~later & (later - 1)) * gap;
    high = lesser<Count>(high, low + gap - 1);
  }

  // A short segment stays whole, which costs little balance and spares its partial results.
  constexpr int kShortPerShare = 8;
  const Range<Count> range = range_of(ranges, low);
  const bool cuts = cuts_segments && range.end - range.begin > share_steps / kShortPerShare && step > low + range.begin;
  return {low, cuts ? lesser<Count>(step - low, range.end) : range.begin, cuts};
}

}  // namespace stridegen
