"""The grid of tiles that both transposing kernels use."""

from typing import Annotated, NamedTuple

from codegen.ir.wire import U32, Count, Divisor, Flag
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    count,
)
from codegen.layout.planes import Planes
from codegen.targets.cuda.launch import (
    Axes,
    AxisFields,
    axis_fields,
)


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
