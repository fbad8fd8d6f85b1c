// A stretch of the path through entries and ends of segments, listed in shared memory.
#pragma once

#include "stridegen/segment_partials.h"
#include "stridegen/segment_ranges.h"

namespace stridegen {

constexpr u32 kWindowSteps = 1024;  // as in codegen/targets/cuda/segments/walk.py

// What a step does. One with no flag is an entry that is left out.
enum StepFlag : u8 {
  kLoads = 1,  // a row of x; at an end, the row of the result's starting values
  kEnds = 2,
  kKeeps = 4,  // the segment is empty, so its starting values stay as they are
};

struct Listed {
  u32 ends, steps;
};

template <typename Count, typename Offset, typename Real> struct StepWindow {
  static constexpr int kRounds = kWindowSteps / kTeamThreads;
  static constexpr u32 kNoLimit = 2 * kWindowSteps + 1;
  SharedArray<u8, kWindowSteps> flags;
  SharedArray<u64, kWindowSteps> rows;  // the address of what each step loads
  SharedArray<Real, kWindowSteps> weights;
  SharedArray<u16, kWindowSteps> entries_before_end;
  // Twice the number of the first segment that does not end in the window, and 1 more if
  // its entries follow those of the one before. It must be kNoLimit before `list`.
  u32 limit;

  // Lists the steps from `at`, as far as `to` at most, and pads them to a multiple of kBatch.
  // The whole block calls it. After its next barrier, `at` is where the window ends.
  template <u32 kBatch, typename Params>
  STRIDEGEN_INLINE Listed list(PathPoint<Count>& at, const PathPoint<Count>& to, const char* x, const char* start,
                               const Params& p, char* fault) {
    const PathPoint<Count> from = at;
    find_ends(from, to.segment - from.segment, p.ranges, fault);
    __syncthreads();

    const u32 ends = limit / 2;
    const Count segment = from.segment + ends;
    const Range<Count> range = range_of(p.ranges, segment);
    const Count end = segment == to.segment ? to.entry : range.end;
    const bool follows = limit % 2;
    const u32 entries = follows ? u32(lesser<Count>(end - from.entry, kWindowSteps - ends)) : entries_before_end.get(ends - 1);
    list_entries(from.entry, entries, ends, x, p, fault);
    list_ends(from, ends, start, p);
    const u32 steps = entries + ends;
    if (threadIdx.x < (0 - steps) % kBatch) flags.put(steps + threadIdx.x, u8(0));
    __syncthreads();

    const Count entry = follows ? from.entry + entries : range.begin;
    if (threadIdx.x == 0) at = {segment, entry, entry > range.begin}, limit = kNoLimit;
    return {ends, steps};
  }

  STRIDEGEN_INLINE u32 ends_before(u32 step, u32 ends) const {
    return count_passing(ends, [&](u32 n) { return entries_before_end.get(n) + n < step; });
  }

 private:
  template <typename Ranges>
  STRIDEGEN_INLINE void find_ends(const PathPoint<Count>& from, Count most, const Ranges& ranges, char* fault) {
    OffsetPair<Count> pair[kRounds];
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      const u32 n = i * kTeamThreads + threadIdx.x;
      if (n <= most) pair[i].fetch(ranges, from.segment + n);
    }
    u32 own_limit = kNoLimit;
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      const u32 n = i * kTeamThreads + threadIdx.x;
      if (n > most) break;
      pair[i].check(ranges, from.segment + n, fault);
      const Range<Count> range = pair[i].range(ranges);
      const Count entries = range.end - from.entry;
      entries_before_end.put(n, u16(entries));
      if (n == most || entries >= kWindowSteps - n) own_limit = lesser(own_limit, 2 * n + 1);
      else if (range.next != range.end) own_limit = lesser(own_limit, 2 * n + 2);
    }
    if (own_limit != kNoLimit) atomicMin(&limit, own_limit);
  }

  template <typename Params>
  STRIDEGEN_INLINE void list_entries(Count first, u32 entries, u32 ends, const char* x, const Params& p, char* fault) {
    const bool has_indices = p.ranges.indices.item_bytes, has_weights = p.ranges.weights.item_bytes;
    u64 index[kRounds] = {}, weight[kRounds] = {};
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      const u32 n = i * kTeamThreads + threadIdx.x;
      if (n >= entries) break;
      if (has_indices) index[i] = bits_at(p.ranges.indices, first + n);
      if (has_weights) weight[i] = bits_at(p.ranges.weights, first + n);
    }
#pragma unroll
    for (int i = 0; i < kRounds; ++i) {
      const u32 n = i * kTeamThreads + threadIdx.x;
      if (n >= entries) break;
      const u32 step = n + count_passing(ends, [&](u32 end) { return entries_before_end.get(end) <= n; });
      const Count row = has_indices ? row_of<Count>(p.ranges, first + n, index[i], fault) : first + n;
      const bool is_found = row < p.ranges.rows;
      flags.put(step, u8(is_found ? kLoads : 0));
      if (is_found) rows.put(step, u64(x + Offset(row) * p.x_stride));
      if (has_weights) weights.put(step, weight_of<Real>(p.ranges, weight[i]));
    }
  }

  template <typename Params>
  STRIDEGEN_INLINE void list_ends(const PathPoint<Count>& from, u32 ends, const char* start, const Params& p) {
    for (u32 n = threadIdx.x; n < ends; n += kTeamThreads) {
      const u32 entries = entries_before_end.get(n);
      const bool is_empty = n ? entries == entries_before_end.get(n - 1) : !entries && !from.is_inside;
      const bool loads = is_empty ? p.start.is_copied : p.start.is_reduced;
      flags.put(entries + n, u8(kEnds | (loads ? kLoads : 0) | (is_empty && p.start.is_given ? kKeeps : 0)));
      rows.put(entries + n, u64(start + Offset(from.segment + n) * p.start.stride));
    }
  }
};

}  // namespace stridegen
