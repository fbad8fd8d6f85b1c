// A transposing copy, read as a batch of planes. See codegen/plan/planes.py.
#pragma once

#include <optional>

#include "pairing.h"

namespace stridegen::host {

// Side A advances evenly through the source, and side B densely through the destination.
struct Planes {
  Pairing pairing;
  Int pixel_items;  // that stay together: the length of a short contiguous row, or 1
  Axes a, b, batch;

  Int src_pixel() const { return pixel_items * pairing.src_size(); }
  Int dst_pixel() const { return b[0].dst; }
  Int src_step() const { return a[0].src; }
  Int rank() const { return std::max({a.size(), b.size(), batch.size()}); }
};

// Nothing, unless another axis is denser in the source than the destination's innermost.
std::optional<Planes> find_planes(const Pairing& pairing);

}  // namespace stridegen::host
