"""How a strided copy is cut into tiles for the DMA engines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt, prod

from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import UNIT_AXIS, Axis, Pairing
from codegen.targets.ascend.tiling.hardware import (
    MIN_BURST_BYTES,
    MIN_TILE_BYTES,
    AscendPlatform,
    tile_budget,
    whole_blocks,
)
from codegen.targets.ascend.tiling.words import item_axes

NDDMA_ROW_AXES = 4  # the fifth counts rows
MAX_NDDMA_STEP = 4  # words; a longer one wastes over 3/4 of each cache line


@dataclass(frozen=True)
class Tiling:
    """A tile spans `lengths` of the first axes, and one index of each later one."""

    axes: tuple[Axis, ...]
    lengths: tuple[int, ...]
    buffer_bytes: int

    @property
    def tiles(self) -> int:
        cut = (
            ceil_div(axis.extent, length)
            for axis, length in zip(self.axes, self.lengths, strict=False)
        )
        return prod(cut) * prod(axis.extent for axis in self.axes[len(self.lengths) :])


def cut_rows(rows: int, row_bytes: int, budget: int) -> tuple[int, int]:
    """The rows in a tile and the bytes of each: whole rows, or a piece of one."""
    if row_bytes > budget:
        return 1, whole_blocks(ceil_div(row_bytes, ceil_div(row_bytes, budget)))
    return min(rows, budget // whole_blocks(row_bytes)), row_bytes


def row_tiling(pairing: Pairing, platform: AscendPlatform) -> Tiling:
    """For a pairing in bytes. Axis 0 is a row, and axis 1 the rows of one DMA."""
    row, *outer = pairing.axes
    budget = tile_budget(pairing.dst_bytes, platform)
    rows = _row_axis(outer, budget // whole_blocks(row.extent))
    height, columns = cut_rows(rows.extent, row.extent, budget)
    axes = _tile_first(pairing.axes, (row, rows))
    return Tiling(axes, (columns, height), height * whole_blocks(columns))


def repeat_tiling(pairing: Pairing, platform: AscendPlatform) -> Tiling | None:
    """As `row_tiling`, with a broadcast axis 2; None if tiles would be too small."""
    row, *outer = pairing.axes
    repeats = max((axis for axis in outer if axis.src == 0), default=None)
    if repeats is None:
        return None
    forward = [axis for axis in outer if axis is not repeats and axis.src >= 0]
    budget = tile_budget(pairing.dst_bytes, platform)
    rows = _row_axis(forward, budget // whole_blocks(row.extent))
    if row.extent * rows.extent < MIN_TILE_BYTES:
        return None
    height, columns = cut_rows(rows.extent, row.extent, budget)
    axes = _tile_first(pairing.axes, (row, rows, repeats))
    buffer_bytes = height * whole_blocks(columns)
    # The repeats are shared out only as far as it takes to keep every core busy.
    loads = Tiling(axes, (columns, height, repeats.extent), buffer_bytes).tiles
    share = ceil_div(repeats.extent, ceil_div(platform.cores, loads))
    return Tiling(axes, (columns, height, share), buffer_bytes)


def nddma_tiling(words: Pairing, platform: AscendPlatform) -> Tiling | None:
    """None unless both sides of a tile are dense enough for a DMA."""
    axes, word = item_axes(words), words.dst_size
    moving = [axis for axis in axes if axis.src]
    fastest = min(moving, key=lambda axis: abs(axis.src), default=None)
    if fastest and not 0 < fastest.src <= MAX_NDDMA_STEP:
        return None
    budget = tile_budget(words.dst_bytes, platform)
    burst = MIN_BURST_BYTES // word

    row = _destination_run(axes, budget // word)
    if fastest is None or row.get(fastest, 0) >= min(fastest.extent, burst):
        forward = [axis for axis in axes[len(row) :] if axis.src >= 0]
        rows = forward[0] if forward else UNIT_AXIS
    else:  # a transpose: aim for a square, with the source's fastest axis as its rows
        rows = fastest
        side = min(rows.extent, isqrt(budget // word))
        inside = axes[: axes.index(rows)]
        row = _destination_run(inside, budget // side // word)
    if prod(row.values()) < burst:
        return None

    pitch = whole_blocks(prod(row.values()) * word)
    height = min(rows.extent, budget // pitch)
    spare = NDDMA_ROW_AXES - len(row)
    ordered = _tile_first(axes, (*row, *[UNIT_AXIS] * spare, rows))
    return Tiling(ordered, (*row.values(), *[1] * spare, height), height * pitch)


def _destination_run(axes: Sequence[Axis], capacity: int) -> Mapping[Axis, int]:
    """Lengths on the innermost axes that make a contiguous run of the destination."""
    lengths, words = {}, 1
    for axis in axes[:NDDMA_ROW_AXES]:
        if axis.dst != words or axis.src < 0 or words > capacity:
            break
        lengths[axis] = min(axis.extent, capacity // words)
        words *= axis.extent
    return lengths


def _row_axis(axes: Sequence[Axis], room: int) -> Axis:
    """The axis that fills a tile best; of equals, the innermost that steps forward."""
    return max(
        axes,
        key=lambda axis: (min(axis.extent, room), axis.src >= 0),
        default=UNIT_AXIS,
    )


def _tile_first(axes: Sequence[Axis], tile: Sequence[Axis]) -> tuple[Axis, ...]:
    # No two axes are equal, as the destination does not overlap itself.
    return (*tile, *(axis for axis in axes if axis not in tile))
