// Which copy strategy serves a pair of layouts. See codegen/ops/copy/select.py.
// Where that one's kernel was not built, the next that suits takes over.
#include <cstdlib>

#include "copy.h"

namespace stridegen::host {
namespace {

// Where each contiguous row is one aligned word, such as RGBA, treats it as an item.
Pairing with_rows_as_items(const Pairing& pairing, Int vec_size) {
  const Axis& inner = pairing.axes[0];
  if (pairing.casts() || inner.extent != vec_size || vec_size == 1 || pairing.axes.size() == 1) return pairing;
  const DType item = dtype_of_size(vec_size * inner.dst);
  return {item, item, pairing.dst, pairing.src, pairing.axes.from(1)};
}

bool needs_tiles(const Planes& planes) {
  const Int plane_bytes = count(planes.a) * count(planes.b) * planes.dst_pixel();
  const Int reuse_bytes = std::abs(planes.a[0].dst) * planes.a[0].extent;
  // Pixels of a sector or more waste nothing unless they are read far apart.
  const bool in_cache = planes.dst_pixel() >= 32 && reuse_bytes <= 1 << 20;
  return plane_bytes > kSmallPlaneBytes && !in_cache;
}

// Where a costly layout is broadcast, rearranges it once and copies the result.
bool plan_from_first_repeat(Program& program, const Pairing& pairing) {
  const Axes& axes = pairing.axes;
  Axes first = axes;
  for (Int n = 1; n < axes.size(); ++n) {
    if (axes[n].src == 0) first[n].extent = 1;
  }
  if (count(axes) / count(first) < kMinRepeats || pairing.dst_bytes() < 256 * kTunedFromBytes ||
      axes[0].extent * axes[0].dst < 64 || (pairing.has_contiguous_rows() && !pairing.casts())) {
    return false;
  }
  return program.all_or_none([&] {
    const DType dtype = pairing.dst_type;
    if (!plan_copy(program, {dtype, pairing.src_type, pairing.dst, pairing.src, first})) return false;
    Axes done = first;
    for (Axis& axis : done) axis.src = axis.extent > 1 ? axis.dst : 0;
    for (Int n = 1; n < axes.size(); ++n) {
      if (axes[n].src != 0) continue;
      done[n].extent = axes[n].extent - 1;
      if (!plan_copy(program, {dtype, dtype, pairing.dst + axes[n].dst, pairing.dst, done})) return false;
      done[n].extent = axes[n].extent;
    }
    return true;
  });
}

// False where the general kernel is the choice.
bool plan_tuned(Program& program, const Pairing& pairing) {
  const Int vec_size = pairing.vec_size(), word = vec_size * std::max(pairing.dst_size(), pairing.src_size());
  const Pairing items = with_rows_as_items(pairing, vec_size);
  const Axis& inner = items.axes[0];
  const Int size = items.dst_size(), row_bytes = inner.extent * size;
  if (inner.dst != size) return false;
  const bool is_splat = inner.src == 0 && size < 16 && !items.casts();
  // Short rows that end inside words would make a splat store many fragments.
  const bool prefers_splat = is_splat && row_bytes >= (row_bytes % 16 ? 1024 : kLongRowBytes);
  if (prefers_splat && plan_splat(program, items)) return true;
  if (word < 8 && plan_repeat(program, items)) return true;
  if (is_splat && row_bytes >= kLongRowBytes && plan_splat(program, items)) return true;

  std::optional<Planes> planes = find_planes(items);
  if (planes && !needs_tiles(*planes)) planes.reset();
  if (items.has_contiguous_rows() && !planes) {
    if (word >= 8 && !(row_bytes >= 64 && items.splits_sectors())) return false;
    if (row_bytes >= kMinRowBytes && !items.casts() && plan_rows(program, items)) return true;
  }
  const std::optional<Tile> tile = planes ? find_tile(*planes) : std::nullopt;
  const bool is_cheap = tile && tile->aligned == Aligned::kBoth;
  if (!is_cheap && plan_from_first_repeat(program, pairing)) return true;
  const std::optional<Lines> lines = find_lines(items);
  // One channel of several is better left to tiles, which read each sector once.
  if (lines && !(planes && lines->channels == 1) && plan_channels(program, items, *lines)) return true;
  if (tile && plan_transpose(program, *planes, *tile)) return true;
  if (planes && plan_staged(program, *planes)) return true;
  return plan_pack(program, items);
}

}  // namespace

bool plan_copy(Program& program, const Pairing& pairing) {
  const bool is_large = pairing.dst_bytes() >= kTunedFromBytes;
  return (is_large && plan_tuned(program, pairing)) || plan_strided(program, pairing);
}

}  // namespace stridegen::host
