// The two strategies that transpose through tiles in shared memory.
#include <cmath>

#include "copy.h"
#include "fields.h"

namespace stridegen::host {
namespace {

struct TileGrid {
  const Planes& planes;
  Int a_step, b_step;

  Int a_tiles() const { return ceil_div(count(planes.a), a_step); }
  Int b_tiles() const { return ceil_div(count(planes.b), b_step); }
  Int blocks() const { return a_tiles() * b_tiles() * count(planes.batch); }

  template <typename Field> void write(Field& field) const {
    // Walking the shorter side first keeps the blocks in flight close on both sides.
    const bool a_is_fast = 4 * a_tiles() < b_tiles();
    set_divisor(field.fast_tiles, a_is_fast ? a_tiles() : b_tiles());
    set_divisor(field.slow_tiles, a_is_fast ? b_tiles() : a_tiles());
    set(field.a_is_fast, a_is_fast);
    set(field.a_step, a_step);
    set(field.b_step, b_step);
    set(field.a_extent, count(planes.a));
    set(field.b_extent, count(planes.b));
    Axes a = planes.a, b = planes.b;
    for (Axis& axis : a) axis.src = 0;
    for (Axis& axis : b) axis.dst = 0;
    set_axes(field.a_rank, field.a_axes, a);
    set_axes(field.b_rank, field.b_axes, b);
    set_axes(field.batch_rank, field.batch_axes, planes.batch);
  }
};

TileShape usual_tile(Int size, Aligned aligned) {
  return aligned == Aligned::kNeither ? overlapping_tile(size) : plain_tile(size);
}

// The usual tile, or one of the same area that is narrow where a side is short.
TileShape tile_for(Int size, Aligned aligned, Int a, Int b) {
  TileShape tile = usual_tile(size, aligned);
  const Int longest = 16 * kTransposeThreads / size;  // a thread for each word of a row
  while (a <= tile.a / 2 && tile.a * size > 16 && tile.b < std::min(b, longest)) tile = {tile.a / 2, tile.b * 2};
  while (b <= tile.b / 2 && tile.b * size > 32 && a > tile.a && aligned != Aligned::kNeither) {
    tile = {tile.a * 2, tile.b / 2};
  }
  return tile;
}

bool tile_is_one_run(const Planes& planes) {
  const Int row_bytes = count(planes.b) * planes.dst_pixel();
  const Axis& first = planes.a[0];
  return planes.pixel_items == 1 && first.dst == row_bytes && row_bytes < 256 &&
         (planes.a.size() == 1 || first.extent * planes.src_step() >= 128);
}

// How much of a plane one block of the staged kernel takes.
struct StagedTile {
  Int a_step, b_step, rows, row_words, pitch;
};

// Rows about as long in bytes on both sides, and more of them if side A is short.
StagedTile staged_tile(const Planes& planes, bool one_run, Int extra_rows, Int cell_bytes) {
  const Int a = count(planes.a), b = count(planes.b), pixel = planes.dst_pixel();
  const auto words_in = [&](Int pixels) { return ceil_div((pixels - 1) * planes.src_step() + planes.src_pixel(), 16); };
  const Int whole_rows = std::min(kStagedTileWords / words_in(a), kStagedSharedBytes / (16 * words_in(a) + cell_bytes));
  const Int whole_sectors = kSectorBytes / std::gcd(kSectorBytes, pixel);
  Int b_step = std::max(Int(std::sqrt(double(16 * kStagedTileWords / pixel))), whole_rows - extra_rows);
  b_step = std::max(b_step - b_step % whole_sectors, whole_sectors);
  if (one_run || b <= b_step + extra_rows) b_step = b, extra_rows = 0;
  const Int rows = b_step + extra_rows;
  const Int words = std::min(kStagedTileWords / rows, (kStagedSharedBytes / rows - cell_bytes) / 16);
  Int a_step = std::min(a, (16 * words - planes.src_pixel()) / planes.src_step() + 1);
  if (a_step < a && a_step > 32) a_step -= a_step % 16;  // keeps the alignment of tiles that start aligned
  return {a_step, b_step, rows, words_in(a_step), 16 * words_in(a_step) + cell_bytes};
}

}  // namespace

std::optional<Tile> find_tile(const Planes& planes) {
  const Pairing& pairing = planes.pairing;
  const Int size = planes.dst_pixel(), a = count(planes.a), b = count(planes.b);
  const Int src = alignment(pairing.src, src_alignment(planes.b), src_alignment(planes.batch));
  const Int dst = alignment(pairing.dst, dst_alignment(planes.a), dst_alignment(planes.batch));
  if (alignment(size, src, dst) != size || pairing.casts() || planes.src_step() != size) return {};
  const Aligned aligned = dst < 16 ? Aligned::kNeither : alignment(src, a * size) == 16 ? Aligned::kBoth : Aligned::kDst;
  if (b * size < (aligned == Aligned::kNeither ? 256 : 32)) return {};
  const TileShape shape = tile_for(size, aligned, a, b);
  // Shifting costs the same for the empty part of a tile.
  const Int a_covered = ceil_div(a, shape.a) * shape.a;
  if (aligned != Aligned::kBoth && size >= 4 && 5 * a < 3 * a_covered) return {};
  return Tile{shape, aligned};
}

bool plan_transpose(Program& program, const Planes& planes, const Tile& tile) {
  const Pairing& pairing = planes.pairing;
  const Int size = planes.dst_pixel();
  for (const TileShape shape : {tile.shape, usual_tile(size, tile.aligned)}) {
    const Kernel kernel =
        nearest<Transpose>(kStandardRank, planes.rank(), pairing.bits(), size, shape.a, shape.b, tile.aligned);
    if (!kernel) continue;
    const Int overlap = tile.aligned == Aligned::kNeither ? kSectorBytes / size : 0;
    const TileGrid grid{planes, shape.a, shape.b - overlap};
    return program.launch<Transpose>(kernel, grid.blocks(), {pairing.dst, pairing.src}, [&](auto& p) {
      set_span(p.span, pairing.src_span());
      grid.write(p.plane);
    });
  }
  return false;
}

bool plan_staged(Program& program, Planes planes) {
  const Pairing& pairing = planes.pairing;
  const Int pixel = planes.dst_pixel(), src_step = planes.src_step();
  const bool one_run = tile_is_one_run(planes);
  if (one_run) {
    planes.batch = merge(planes.a.from(1) + planes.batch);
    planes.a = planes.a.range(0, 1);
  }
  const Int row_step = alignment(dst_alignment(planes.a), dst_alignment(planes.batch));
  const Int row_alignment = alignment(pairing.dst, row_step);
  const Int unit = pairing.casts() ? pairing.dst_size() : alignment(pixel, src_step, row_alignment);
  const Int pixel_units = pixel / unit, src_unit = info(pairing.kernel_src(unit)).size;
  const bool has_period = !one_run && pixel_units < 16 / unit && (pixel_units == 1 || pixel_units == 3);
  const Kernel kernel = nearest<Staged>(kStandardRank, planes.rank(), pairing.bits(), pairing.kernel_src(unit),
                                        pairing.kernel_dst(unit), has_period ? pixel_units : 0);
  if (!kernel) return false;

  const Int extra_rows = row_alignment == 16 ? 0 : ceil_div(16 - unit, pixel);
  const StagedTile tile = staged_tile(planes, one_run, extra_rows, std::max<Int>(4, src_unit));
  const Int owned_bytes = (one_run ? tile.a_step : 1) * tile.b_step * pixel;
  const Int tile_step = one_run ? alignment(owned_bytes, dst_alignment(planes.batch)) : row_step;
  const TileGrid grid{planes, tile.a_step, tile.b_step};
  return program.launch<Staged>(kernel, grid.blocks(), {pairing.dst, pairing.src}, [&](auto& p) {
    set(p.rows, tile.rows);
    set_divisor(p.row_words, tile.row_words);
    set(p.pitch, tile.pitch);
    set(p.src_step, src_step);
    set(p.src_pixel, planes.src_pixel());
    set(p.dst_pixel, pixel);
    set(p.tile_is_one_run, one_run);
    set_divisor(p.run_slots, slots_in_run(owned_bytes, 16, pairing.dst, tile_step));
    set(p.owned_bytes, owned_bytes);
    set_divisor(p.inner_items, one_run ? tile.b_step : pixel_units);
    set(p.inner_stride, one_run ? tile.pitch : src_unit);
    set(p.outer_stride, one_run ? src_step : tile.pitch);
    set_span(p.span, pairing.src_span());
    grid.write(p.plane);
  });
}

}  // namespace stridegen::host
