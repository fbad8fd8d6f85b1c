// How a kernel reports an index that is out of range. It traps only if it is given
// no record, since a trap leaves the CUDA context unusable.
#pragma once

namespace stridegen {

// All zeros until an index is bad. A position counts the items of `indices` in C order.
//
// A kernel claims the record through `earliest`, writes the report, and sets `seen` last.
// While kernels run, a copy of the record is not taken in one instant. So once a copy shows
// `seen`, take another, which is whole. To clear it then, zero `earliest` after all the rest,
// since that frees it for the next report. Never clear a record whose `seen` is 0.
struct Fault {
  unsigned long long seen;      // 1 once the next five fields are written
  unsigned long long position;
  unsigned long long index;     // its bits, sign-extended if its type is signed
  unsigned long long is_signed;
  unsigned long long axis;      // of x
  unsigned long long extent;    // of that axis
  unsigned long long earliest;  // the complement of the lowest bad position
};

// Set in the position of a bad offset of segments, which so comes after any bad index.
// Its `extent` is the count of entries.
[[maybe_unused]] constexpr unsigned long long kInOffsets = 1ull << 62;

enum Bounds : unsigned { kReportBadIndex = 0, kDropBadIndex = 1, kClipBadIndex = 2 };

}  // namespace stridegen
