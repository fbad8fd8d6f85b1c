// From a row number to the slice of x that its index tuple selects.
#pragma once

#include "stridegen/axes.h"
#include "stridegen/fault.h"

namespace stridegen {

STRIDEGEN_RARE void report(char* record, u64 position, u64 index, bool is_signed, u32 axis, u64 extent) {
  STRIDEGEN_CHECK_GLOBAL(record, 8, true);
  Fault* fault = reinterpret_cast<Fault*>(record);
  // The read spares millions of bad rows from queueing on one address.
  if (~position <= *static_cast<volatile u64*>(&fault->earliest)) return;
  atomicMax(&fault->earliest, ~position);
  if (atomicCAS(&fault->seen, 0ull, 1ull) != 0) return;
  fault->position = position;
  fault->index = index;
  fault->is_signed = is_signed;
  fault->axis = axis;
  fault->extent = extent;
}

// One index tuple. Offsets are in bytes.
template <typename Count, typename Offset> struct Row {
  Count number, rest;
  Offset tuple = 0;  // in indices
  Offset slice = 0;  // in the result of a gather, or the updates of a scatter
  Offset table = 0;  // in x
  bool found = true;

  template <typename Axis> STRIDEGEN_INLINE void move(const Axis& axis, Count steps) {
    tuple += Offset(steps) * axis.tuple_stride;
    slice += Offset(steps) * axis.slice_stride;
    table += Offset(steps) * axis.table_stride;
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

// Reads each row's tuple and completes its `table` offset, or clears `found`.
// A negative index wraps once, and the check sees an index at its full width.
template <typename Index, typename Count, typename Offset, int N, typename Lookup>
STRIDEGEN_INLINE void follow_indices(Row<Count, Offset> (&rows)[N], const char* indices,
                                     const Lookup& lookup, char* fault) {
  constexpr bool kSigned = Index(-1) < Index(1);
  using Wide = typename Choose<sizeof(Index) == 8, u64, Count>::Type;
#pragma unroll 1
  for (u32 depth = 0; depth < lookup.depth; ++depth) {
    const Wide extent = lookup.indexed[depth].extent;
    const char* column = indices + Offset(depth) * lookup.tuple_step;
    Index index[N];
#pragma unroll
    for (int i = 0; i < N; ++i) index[i] = item<Index>(load<sizeof(Index)>(column + rows[i].tuple), 0);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const bool negative = kSigned && i64(index[i]) < 0;
      Wide at = Wide(index[i]) + (negative ? extent : 0);
      if (at >= extent) {
        if (lookup.bounds == kReportBadIndex) {
          const u64 position = u64(rows[i].number) * lookup.depth + depth;
          report(fault, position, u64(index[i]), kSigned, lookup.first_axis + depth, extent);
        }
        const bool clips = lookup.bounds == kClipBadIndex && extent > 0;
        rows[i].found &= clips;
        at = clips && !negative ? extent - 1 : 0;
      }
      rows[i].table += Offset(at) * lookup.indexed[depth].stride;
    }
  }
}

}  // namespace stridegen
