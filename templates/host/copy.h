// The copy family. Each strategy mirrors the module of its name in codegen/ops/copy/.
#pragma once

#include "planes.h"
#include "program.h"

namespace stridegen::host {

// Copies with the best kernel that was built, and casts if the dtypes differ.
bool plan_copy(Program& program, const Pairing& pairing);
// Sets every item of `dst`, which has at least one, to the item at `value`.
bool plan_fill(Program& program, const Array& dst, const void* value);

bool plan_strided(Program& program, const Pairing& pairing);

// The others need an innermost axis that is dense in the destination.
bool plan_splat(Program& program, const Pairing& pairing);
bool plan_rows(Program& program, const Pairing& pairing);
bool plan_pack(Program& program, const Pairing& pairing);    // false too where it does not suit
bool plan_repeat(Program& program, const Pairing& pairing);  // likewise

// A pairing, read as lines of pixels that have a few channels.
struct Lines {
  Form form;
  Int channels, pixel_step, channel_step;  // steps in items of the source
  Int pixels, plane_stride;
  Axes outer;
};
std::optional<Lines> find_lines(const Pairing& pairing);
bool plan_channels(Program& program, const Pairing& pairing, const Lines& lines);

struct Tile {
  TileShape shape;
  Aligned aligned;
};
// Nothing, if the staged kernel suits these planes better.
std::optional<Tile> find_tile(const Planes& planes);
bool plan_transpose(Program& program, const Planes& planes, const Tile& tile);
bool plan_staged(Program& program, Planes planes);

}  // namespace stridegen::host
