// How a kernel reports an index that is out of range. It never traps: that would
// leave the CUDA context unusable.
#pragma once

namespace stridegen {

// All zeros until an index is bad. A position counts the items of `indices` in C order.
struct Fault {
  unsigned long long seen;      // 1 once a report has claimed the next five fields
  unsigned long long position;
  unsigned long long index;     // its bits, sign-extended if its type is signed
  unsigned long long is_signed;
  unsigned long long axis;      // of x
  unsigned long long extent;    // of that axis
  unsigned long long earliest;  // the complement of the lowest bad position
};

enum Bounds : unsigned { kReportBadIndex = 0, kDropBadIndex = 1, kClipBadIndex = 2 };

}  // namespace stridegen
