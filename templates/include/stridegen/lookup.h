// From a row number to the slice of x that its index tuple selects.
#pragma once

#include "stridegen/axes.h"
#include "stridegen/fault.h"

namespace stridegen {

// One index tuple. Offsets are in bytes.
template <typename Count, typename Offset> struct Row {
  Count number, rest;
  Offset tuple = 0;  // in indices
  Offset slice = 0;  // in the result of a gather, or the updates of a scatter
  Offset table = 0;  // in x
  bool found = true;
  Count position = 0;  // of the tuple's first index, among the caller's

  template <typename Axis> STRIDEGEN_INLINE void move(const Axis& axis, Count steps) {
    tuple += Offset(steps) * axis.tuple_stride;
    slice += Offset(steps) * axis.slice_stride;
    table += Offset(steps) * axis.table_stride;
    position += steps * axis.position_stride;
  }
  template <typename Axis> STRIDEGEN_INLINE void advance(const Axis& axis) {
    move(axis, peel(rest, axis.extent));
  }
  template <typename Axis> STRIDEGEN_INLINE void finish(const Axis& axis) { move(axis, rest); }
};

// Sets every offset that needs no index, from each row's number.
template <typename Row, int N, typename Lookup>
STRIDEGEN_INLINE void locate_rows(Row (&rows)[N], const Lookup& lookup) {
#pragma unroll
  for (int i = 0; i < N; ++i) rows[i].rest = rows[i].number;
  locate(rows, lookup.row_axes, lookup.row_rank);
}

template <typename Index> STRIDEGEN_INLINE bool is_negative(Index index) {
  return Index(-1) < Index(1) && i64(index) < 0;
}

// An index counted from the start of its axis. A negative one gains `wrap`: the axis's
// extent, or 0 if it is padding. The result is wide enough that it is the extent or more for
// every index that selects nothing.
template <typename Index, typename Count> STRIDEGEN_INLINE auto from_start(Index index, Count wrap) {
  using Wide = typename Choose<sizeof(Index) == 8, u64, Count>::Type;
  return Wide(index) + (is_negative(index) ? wrap : 0);
}

// Sets a flag so that whoever finds it set, even the host, finds this thread's earlier stores.
// A __threadfence here would make ptxas turn a scatter's every RED into an ATOM, which waits.
STRIDEGEN_INLINE void publish(u64* flag) {
#ifdef __CUDACC__
  asm volatile("st.release.sys.global.u64 [%0], 1;" ::"l"(flag) : "memory");
#else
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
#endif
}

// Records a bad index, unless the record already holds one. With no record, it traps.
STRIDEGEN_INLINE void record_fault(char* record, u64 position, u64 index, bool is_signed, u32 axis, u64 extent) {
  if (!record) __trap();
  STRIDEGEN_CHECK_GLOBAL(record, 8, true);
  Fault* fault = reinterpret_cast<Fault*>(record);
  // The read spares millions of bad rows from queueing on one address.
  if (~position <= *static_cast<volatile u64*>(&fault->earliest)) return;
  // Whoever raises `earliest` from 0 has claimed the record, and writes the report.
  if (atomicMax(&fault->earliest, ~position) != 0) return;
  fault->position = position;
  fault->index = index;
  fault->is_signed = is_signed;
  fault->axis = axis;
  fault->extent = extent;
  publish(&fault->seen);
}

// Records the first bad index of one tuple, if it has any.
template <typename Index, typename Lookup>
STRIDEGEN_INLINE void report(char* record, const char* tuple, u64 first, const Lookup& lookup) {
#pragma unroll 1
  for (u32 depth = 0; depth < lookup.depth; ++depth) {
    const Index index = item<Index>(load<sizeof(Index)>(tuple + i64(depth) * lookup.tuple_step), 0);
    const auto extent = lookup.indexed[depth].extent;
    if (from_start(index, extent) < extent || (lookup.skips_negative && is_negative(index))) continue;
    return record_fault(record, first + depth, u64(index), Index(-1) < Index(1), lookup.first_axis + depth, extent);
  }
}

// Reads each row's tuple and completes its `table` offset, or clears `found`.
template <typename Index, typename Count, typename Offset, int N, typename Lookup>
STRIDEGEN_INLINE void follow_indices(Row<Count, Offset> (&rows)[N], const char* indices,
                                     const Lookup& lookup, char* fault) {
  Count first_bad = ~Count(0);
#pragma unroll 1
  for (u32 depth = 0; depth < lookup.depth; ++depth) {
    const Count extent = lookup.indexed[depth].extent;
    const char* column = indices + Offset(depth) * lookup.tuple_step;
    Index index[N];
#pragma unroll
    for (int i = 0; i < N; ++i) index[i] = item<Index>(load<sizeof(Index)>(column + rows[i].tuple), 0);
    Count at[N];
    bool is_any_outside = false;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      at[i] = Count(index[i]);
      is_any_outside |= from_start(index[i], Count(0)) >= extent;
    }
    if (is_any_outside) {
      const Count wrap = lookup.skips_negative ? 0 : extent;
      const bool clips = lookup.bounds == kClipBadIndex && extent > 0;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        at[i] = Count(from_start(index[i], wrap));
        if (from_start(index[i], wrap) < extent) continue;
        // No branch: the compiler would copy the loop for each policy, and spill in gathers.
        const bool is_padding = lookup.skips_negative & is_negative(index[i]);
        first_bad = lesser(first_bad, is_padding ? first_bad : rows[i].number);
        rows[i].found &= clips & !is_padding;
        at[i] = clips && index[i] > 0 ? extent - 1 : 0;
      }
    }
#pragma unroll
    for (int i = 0; i < N; ++i) rows[i].table += Offset(at[i]) * lookup.indexed[depth].stride;
  }
  if (first_bad != ~Count(0) && lookup.bounds == kReportBadIndex) {
    Row<Count, Offset> bad[] = {{first_bad, 0}};
    locate_rows(bad, lookup);
    report<Index>(fault, indices + bad[0].tuple, bad[0].position, lookup);
  }
}

// The same for tuples of one index, if all those are from 0 to the extent. False if any is not.
template <typename Index, typename Count, typename Offset, int N, typename Lookup>
STRIDEGEN_INLINE bool follow_plain_indices(Row<Count, Offset> (&rows)[N], const char* indices, const Lookup& lookup) {
  bool are_plain = true;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const Index index = item<Index>(load<sizeof(Index)>(indices + rows[i].tuple), 0);
    are_plain &= from_start(index, Count(0)) < lookup.indexed[0].extent;
    // Unsigned, since a bad index may overflow.
    rows[i].table = Offset(Count(rows[i].table) + Count(index) * Count(lookup.indexed[0].stride));
  }
  return are_plain;
}

}  // namespace stridegen
