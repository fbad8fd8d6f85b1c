"""Stage 3: cut the result between cores, then each core's share into tiles."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir.view import times
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.tiling.hardware import (
    UB_BLOCK,
    AscendPlatform,
    whole_blocks,
)
from codegen.targets.ascend.tiling.slice_axes import Geometry
from codegen.targets.ascend.tiling.slice_keys import NDDMA_AXES
from codegen.targets.ascend.tiling.slice_route import SMALL_BYTES, Engine, Route

GATHER_REACH = 1 << 16  # bytes that a gather offset covers for any item size
GATHER_TABLE_BYTES = 2048  # a gather kernel has two; see ascend/slice_gather.j2


@dataclass(frozen=True)
class CoreSplit:
    """Each block takes one index of the axes before `axis`, and a piece of `axis`."""

    axis: int
    length: int
    tail: int  # the last piece's length; 0 if that is a full one
    blocks: int


@dataclass(frozen=True)
class TileSplit:
    """A tile takes `length` indices of `axis`, and the axes after it whole."""

    axis: int
    length: int
    tail: int = 0
    short_tail: int = 0  # in place of `tail`, in a block with the last piece


@dataclass(frozen=True)
class Buffers:
    """Bytes in one input and one output buffer. Unstaged tiles need no output one."""

    input: int
    output: int = 0


class Allocation(NamedTuple):
    purpose: str
    buffers: int
    size: int


@dataclass(frozen=True)
class DmaSplit:
    cores: CoreSplit
    buffers: Buffers
    tiles: TileSplit


def split_for_dma(
    geometry: Geometry, route: Route, platform: AscendPlatform
) -> DmaSplit:
    cores = _split_cores(geometry, route, platform.cores)
    buffers = _size_buffers(geometry, route, platform)
    needed = sum(part.buffers * part.size for part in ub_allocations(route, buffers))
    if needed > platform.ub_bytes:
        raise ValueError(
            f"ub_bytes is {platform.ub_bytes}, and with a cache_line of"
            f" {platform.cache_line} the buffers need {needed}; use a larger buffer"
        )
    tiles = _split_tiles(geometry, route, cores, buffers, platform)
    return DmaSplit(cores, buffers, tiles)


def _fits_one_core(geometry: Geometry, route: Route) -> bool:
    return geometry.output_bytes <= SMALL_BYTES and geometry.rank <= route.tile_axes


def _split_cores(geometry: Geometry, route: Route, cores: int) -> CoreSplit:
    lengths, row, itemsize = geometry.lengths, geometry.row, geometry.itemsize
    if _fits_one_core(geometry, route):
        return CoreSplit(0, lengths[0], 0, 1)

    least_bytes = SMALL_BYTES
    if route.tile_axes == NDDMA_AXES and geometry.rank > NDDMA_AXES:
        least_bytes = min(least_bytes, geometry.bytes_of(math.prod(lengths[-4:])))
    spare = min(cores, ceil_div(geometry.output_bytes, least_bytes))
    if geometry.rank == 2 and geometry.bytes_of(row.reach) <= 4 * SMALL_BYTES:
        spare = min(spare, lengths[0])

    # An axis is dealt out index by index while that leaves two cores for each.
    axis = 0
    while axis < geometry.rank and spare // 2 >= lengths[axis]:
        spare //= lengths[axis]
        axis += 1
    if axis == geometry.rank:
        axis -= 1
        spare = 1
    length = ceil_div(lengths[axis], spare)

    if axis == geometry.rank - 1 and route.tile_axes < NDDMA_AXES:
        least_items = SMALL_BYTES // itemsize // row.spacing
        length = max(length, min(least_items, row.length))
    blocks = math.prod(lengths[:axis]) * ceil_div(lengths[axis], length)
    return CoreSplit(axis, length, lengths[axis] % length, blocks)


def _size_buffers(
    geometry: Geometry, route: Route, platform: AscendPlatform
) -> Buffers:
    if not route.staged:
        return Buffers(platform.ub_bytes // 2)
    # Bursts bring in the skipped items too.
    ratio = geometry.row.spacing if route.engine == Engine.BURST else 1
    line = platform.cache_line
    lines = min(platform.buffer_bytes // (ratio + 1), GATHER_REACH // ratio) // line
    output = max(lines, 1) * line
    return Buffers(output * ratio, output)


def _split_tiles(
    geometry: Geometry,
    route: Route,
    cores: CoreSplit,
    buffers: Buffers,
    platform: AscendPlatform,
) -> TileSplit:
    """The largest tile that fits a buffer and stays within a block's share."""
    lengths, itemsize = geometry.lengths, geometry.itemsize
    if _fits_one_core(geometry, route):
        return TileSplit(0, lengths[0])

    capacity = (buffers.output if route.staged else platform.buffer_bytes) // itemsize
    # The items from this axis on are padded to whole blocks: each row of a staged
    # tile, or each group of packed rows.
    pads = route.staged or route.engine == Engine.BURST
    padded_axis = geometry.rank - (1 if route.staged else 2)

    outermost = max(geometry.rank - route.tile_axes, cores.axis)
    axis, length, inner_items = outermost, lengths[outermost], 1
    for n in range(geometry.rank - 1, outermost - 1, -1):
        items = min(times(inner_items, lengths[n]), capacity)
        padded = items
        if pads and n == padded_axis:
            padded = whole_blocks(items * itemsize) // itemsize
        if (padded if route.staged else items) >= capacity:
            axis, length = n, capacity // inner_items
            break
        inner_items = padded
    if length == 0:
        raise ValueError(
            f"ub_bytes is {platform.ub_bytes}, which leaves no room for a tile;"
            " use a larger buffer"
        )

    if axis != cores.axis:
        return TileSplit(axis, length, lengths[axis] % length)
    length = min(length, cores.length)
    return TileSplit(axis, length, cores.length % length, cores.tail % length)


def ub_allocations(route: Route, buffers: Buffers) -> list[Allocation]:
    """What the kernel for this route allocates."""
    if not route.staged:
        return [Allocation("tile", 2, buffers.input - buffers.input % UB_BLOCK)]
    source = whole_blocks(buffers.input)
    if route.gathers:
        return [
            Allocation("input", 2, source),
            Allocation("output", 2, whole_blocks(buffers.output)),
            Allocation("gather table", 2, GATHER_TABLE_BYTES),
        ]
    return [Allocation("tile", 2, source), Allocation("flip scratch", 1, source)]
