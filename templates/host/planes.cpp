#include "planes.h"

#include <cstdlib>

namespace stridegen::host {
namespace {

// Lengthens the shorter side that an axis of the batch continues, if there is one.
bool extend_a_side(Planes& planes) {
  const Int a_bytes = count(planes.a) * planes.src_step(), b_bytes = count(planes.b) * planes.dst_pixel();
  Int shortest = kLongSideBytes, chosen = 0;
  Axes* side = nullptr;
  for (Int n = 0; n < planes.batch.size(); ++n) {
    if (planes.batch[n].src == a_bytes && a_bytes < shortest) shortest = a_bytes, side = &planes.a, chosen = n;
  }
  for (Int n = 0; n < planes.batch.size(); ++n) {
    if (planes.batch[n].dst == b_bytes && b_bytes < shortest) shortest = b_bytes, side = &planes.b, chosen = n;
  }
  if (side) side->push(planes.batch.take(chosen));
  return side != nullptr;
}

}  // namespace

std::optional<Planes> find_planes(const Pairing& pairing) {
  const Axes& axes = pairing.axes;
  const Int first = pairing.has_contiguous_rows() ? 1 : 0, pixel_items = first ? axes[0].extent : 1;
  const Int dst_pixel = pixel_items * pairing.dst_size(), src_pixel = pixel_items * pairing.src_size();
  Int densest = 0;
  for (Int n = first + 1; n < axes.size(); ++n) {
    if (axes[n].src && (!densest || std::abs(axes[n].src) < std::abs(axes[densest].src))) densest = n;
  }
  if (!densest || axes[first].dst != dst_pixel || std::max(src_pixel, dst_pixel) > kMaxPixelBytes) return {};
  const Int step = std::abs(axes[densest].src);
  Int widest_inner_step = 0;
  for (Int n = first; n < densest; ++n) widest_inner_step = std::max(widest_inner_step, std::abs(axes[n].src));
  if (step > std::max(kMaxSrcStep, src_pixel + src_pixel / 2) || step >= widest_inner_step) return {};

  Planes planes{pairing, pixel_items, {}, {}, {}};
  if (axes[densest].src < 0) planes.pairing.flip(densest);
  planes.batch = planes.pairing.axes.from(first);
  planes.a.push(planes.batch.take(densest - first));
  planes.b.push(planes.batch.take(0));
  while (extend_a_side(planes)) {
  }
  planes.batch = merge(planes.batch);
  return planes;
}

}  // namespace stridegen::host
