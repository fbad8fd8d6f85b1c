// The global memory that a kernel may touch.
#pragma once

#include <stdint.h>

namespace stridegen::shim {

struct Region {
  uint64_t begin, end, writable;
};

class Regions {
 public:
  Regions() = default;
  Regions(const Region* regions, uint32_t count) : regions_(regions), count_(count) {}

  // A join has thousands of regions, so the search starts at the one that matched last.
  bool allow(uint64_t at, int bytes, bool is_write) {
    uint32_t& next = last_[is_write];
    for (uint32_t tried = 0; tried < count_; ++tried, next = next + 1 < count_ ? next + 1 : 0) {
      const Region& region = regions_[next];
      const bool holds = region.begin <= at && at < region.end && bytes <= int64_t(region.end - at);
      if (holds && (region.writable || !is_write)) return true;
    }
    return false;
  }

  const Region& nearest(uint64_t at) const {
    static constexpr Region kNone{};
    const auto distance = [at](const Region& r) { return at < r.begin ? r.begin - at : at < r.end ? 0 : at - r.end + 1; };
    const Region* nearest = &kNone;
    for (uint32_t i = 0; i < count_; ++i) {
      if (distance(regions_[i]) < distance(*nearest)) nearest = &regions_[i];
    }
    return *nearest;
  }

 private:
  const Region* regions_ = nullptr;
  uint32_t count_ = 0, last_[2] = {};  // for a read, and for a write
};

}  // namespace stridegen::shim
