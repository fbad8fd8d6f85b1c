"""The grid of tiles that both transposing kernels use."""

from typing import Annotated, NamedTuple

from codegen.ir.view import times
from codegen.ir.wire import U32, Count, Divisor, Flag
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import (
    SECTOR_BYTES,
    count,
)
from codegen.layout.planes import Planes
from codegen.targets.cuda.copy.costs import Traffic, dram_bytes, per_lot
from codegen.targets.cuda.launch import (
    Axes,
    AxisFields,
    axis_fields,
)
from codegen.targets.cuda.target import CudaTarget


class Plane(NamedTuple):
    fast_tiles: Annotated[Divisor, "along the side that blocks walk first"]
    slow_tiles: Divisor
    a_is_fast: Flag
    a_step: Annotated[U32, "positions from one tile to the next"]
    b_step: U32
    a_extent: Count
    b_extent: Count
    a_axes: Annotated[Axes, "only the destination's strides are set"]
    b_axes: Annotated[Axes, "only the source's strides are set"]
    batch_axes: Annotated[Axes, "innermost first"]

    @property
    def tiles(self) -> int:
        return self.fast_tiles * self.slow_tiles


def tiled_plane(planes: Planes, a_step: int, b_step: int) -> Plane:
    a_tiles = ceil_div(count(planes.a), a_step)
    b_tiles = ceil_div(count(planes.b), b_step)
    # Walking the shorter side first keeps the blocks in flight close on both sides.
    a_is_fast = 4 * a_tiles < b_tiles
    return Plane(
        fast_tiles=a_tiles if a_is_fast else b_tiles,
        slow_tiles=b_tiles if a_is_fast else a_tiles,
        a_is_fast=a_is_fast,
        a_step=a_step,
        b_step=b_step,
        a_extent=count(planes.a),
        b_extent=count(planes.b),
        a_axes=[AxisFields(axis.extent, 0, axis.dst) for axis in planes.a],
        b_axes=[AxisFields(axis.extent, axis.src, 0) for axis in planes.b],
        batch_axes=axis_fields(planes.batch),
    )


def in_tiles(planes: Planes, a_step: int, b_step: int, each: int) -> int:
    """For a lot, how many there are of something that a tile has `each` of."""
    a, b = count(planes.a), count(planes.b)
    tiles = ceil_div(a, a_step) * ceil_div(b, b_step)
    return per_lot(times(tiles, each), a * b * planes.dst_pixel)


def runs_adjoin(planes: Planes, runs: int) -> bool:
    """Whether a tile that stores `runs` in a lot has whole rows, one after another."""
    row_bytes = count(planes.b) * planes.dst_pixel
    return planes.a[0].dst == row_bytes and runs <= per_lot(1, row_bytes)


def tile_traffic(target: CudaTarget, planes: Planes, a_step: int, runs: int) -> Traffic:
    """Of tiles that are `a_step` wide, and store `runs` in a lot."""
    pairing, a = planes.pairing, count(planes.a)
    rows = per_lot(ceil_div(a, a_step), a * planes.dst_pixel)
    if a <= a_step and planes.b[0].src == a * planes.src_step:
        rows = 0  # they adjoin
    if runs_adjoin(planes, runs):
        runs = 0
    shared = rows * (SECTOR_BYTES - alignment([planes.src_row_bits], SECTOR_BYTES))
    pixel = pairing.axes[: 1 if planes.pixel_items > 1 else 0]
    read = per_lot(planes.src_step, planes.dst_pixel)
    fetched = dram_bytes(target, pairing, pixel + planes.a + planes.b + planes.batch)
    return Traffic(
        lines=0,
        sectors=(read + shared) // SECTOR_BYTES,
        dram_bytes=fetched,
        pieces=rows * min(fetched, read) // read + runs,  # repeats are read from L2
    )
