// Which tile of a transposed plane a block takes.
// Side A of the plane is contiguous in the source, and side B in the destination.
#pragma once

#include "stridegen/axes.h"

namespace stridegen {

template <typename Count, typename Offset> struct Tile {
  Count a, b;       // its first position along each side
  Offset src, dst;  // of the plane
  Count number;     // of the plane, in its batch

  template <typename Plane> STRIDEGEN_INLINE explicit Tile(const Plane& plane) {
    Count rest = blockIdx.x;
    const Count fast = peel(rest, plane.fast_tiles), slow = peel(rest, plane.slow_tiles);
    a = (plane.a_is_fast ? fast : slow) * plane.a_step;
    b = (plane.a_is_fast ? slow : fast) * plane.b_step;
    number = rest;
    const auto batch = place_of<Count, Offset>(rest, plane.batch_axes, plane.batch_rank);
    src = batch.src;
    dst = batch.dst;
  }
};

}  // namespace stridegen
