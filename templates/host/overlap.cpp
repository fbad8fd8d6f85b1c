#include "overlap.h"

#include <cstdlib>

namespace stridegen::host {
namespace {

// Searches for a number of steps along each axis whose bytes add up to within a range.
class StepSearch {
 public:
  explicit StepSearch(Dims dims) {
    dims.sort_by([](const Dim& dim) { return std::abs(dim.stride); });
    for (const Dim& dim : dims) {
      const Int stride = std::abs(dim.stride), steps = dim.extent - 1;
      if (!stride || !steps) continue;
      if (terms_.empty()) {
        terms_.push({stride, steps, 0, stride});
      } else if (Term& below = terms_.back(); below.stride == stride) {
        below.steps += steps;
      } else {
        terms_.push({stride, steps, below.reach_below + below.stride * below.steps, std::gcd(below.divisor, stride)});
      }
    }
  }

  bool reaches(Int low, Int high) { return search(terms_.size(), low, high); }

 private:
  struct Term {
    Int stride, steps;
    Int reach_below;  // of all smaller strides together
    Int divisor;      // of this stride and all smaller ones
  };

  bool search(Int terms, Int low, Int high) {
    if (high < 0) return false;
    if (low <= 0 || --work_left_ < 0) return true;
    if (!terms) return false;
    const Term& term = terms_[terms - 1];
    if (high - high % term.divisor < low) return false;
    const Int most = std::min(term.steps, high / term.stride);
    for (Int n = std::max<Int>(0, ceil_div(low - term.reach_below, term.stride)); n <= most; ++n) {
      if (search(terms - 1, low - n * term.stride, high - n * term.stride)) return true;
    }
    return false;
  }

  List<Term> terms_;
  Int work_left_ = 200000;
};

}  // namespace

bool overlap(const Array& first, const Array& second) {
  if (!first.size() || !second.size()) return false;
  const Span one = first.span(), other = second.span();
  // Steps up from the lowest byte of one must meet steps down from the highest of the other.
  const Int distance = second.address - first.address + other.end - 1 - one.begin;
  if (distance < 0 || distance > one.bytes() + other.bytes() - 2) return false;
  const Int within_items = first.item_size() + second.item_size() - 2;
  return StepSearch(first.dims + second.dims).reaches(distance - within_items, distance);
}

bool overlaps_itself(const Array& array) {
  if (!array.size()) return false;
  Dims dims = array.dims;
  dims.sort_by([](const Dim& dim) { return std::abs(dim.stride); });
  Array first{0, array.dtype, {}};
  for (const Dim& dim : dims) {
    if (dim.extent == 1) continue;
    // Moving both items alike keeps them overlapping, so on the last axis where they differ
    // one may be put at coordinate 0.
    Array others{dim.stride, array.dtype, first.dims};
    others.dims.push({dim.extent - 1, dim.stride});
    if (overlap(first, others)) return true;
    first.dims.push(dim);
  }
  return false;
}

}  // namespace stridegen::host
