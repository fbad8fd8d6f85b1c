"""How a strided copy is cut into tiles for the DMA engines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import UNIT_AXIS, Axis, Pairing, count
from codegen.targets.ascend.tiling.hardware import (
    MIN_BURST_BYTES,
    MIN_TILE_BYTES,
    AscendPlatform,
    cut_rows,
    tile_budget,
    whole_blocks,
)
from codegen.targets.ascend.tiling.words import item_axes

NDDMA_ROW_AXES = 4  # the fifth counts rows
MAX_NDDMA_STEP = 4  # words; a longer one wastes over 3/4 of each cache line
NO_AXIS = -1  # in place of an axis's position, where a tile has no such axis


@dataclass(frozen=True)
class Tiling:
    """A tile spans `lengths` of the first axes, and one index of each later one."""

    axes: tuple[Axis, ...]
    lengths: tuple[int, ...]
    buffer_bytes: int

    @property
    def tiles(self) -> int:
        tiles = count(self.axes[len(self.lengths) :])
        for n in range(len(self.lengths)):
            tiles *= ceil_div(self.axes[n].extent, self.lengths[n])
        return tiles


def row_tiling(pairing: Pairing, platform: AscendPlatform) -> Tiling:
    """For a pairing in bytes. Axis 0 is a row, and axis 1 the rows of one DMA."""
    axes = pairing.axes
    budget = tile_budget(pairing.dst_bytes, platform)
    rows = _row_axis(axes, range(1, len(axes)), budget)
    cut = cut_rows(_axis_at(axes, rows).extent, axes[0].extent, budget)
    return Tiling(_tile_first(axes, [0, rows]), (cut.width, cut.rows), cut.buffer_bytes)


def repeat_tiling(pairing: Pairing, platform: AscendPlatform) -> Tiling | None:
    """As `row_tiling`, with a broadcast axis 2; None if tiles would be too small."""
    axes = pairing.axes
    repeats = NO_AXIS
    for n in range(1, len(axes)):
        if axes[n].src == 0 and axes[n].extent >= _axis_at(axes, repeats).extent:
            repeats = n
    if repeats == NO_AXIS:
        return None
    forward = [n for n in range(1, len(axes)) if n != repeats and axes[n].src >= 0]
    budget = tile_budget(pairing.dst_bytes, platform)
    rows = _row_axis(axes, forward, budget)
    if axes[0].extent * _axis_at(axes, rows).extent < MIN_TILE_BYTES:
        return None
    cut = cut_rows(_axis_at(axes, rows).extent, axes[0].extent, budget)
    ordered = _tile_first(axes, [0, rows, repeats])
    # The repeats are shared out only as far as it takes to keep every core busy.
    loads = Tiling(ordered, (cut.width, cut.rows, axes[repeats].extent), 0).tiles
    share = ceil_div(axes[repeats].extent, ceil_div(platform.cores, loads))
    return Tiling(ordered, (cut.width, cut.rows, share), cut.buffer_bytes)


def nddma_tiling(words: Pairing, platform: AscendPlatform) -> Tiling | None:
    """None unless both sides of a tile are dense enough for a DMA."""
    axes, word = item_axes(words), words.dst_size
    moving = [n for n in range(len(axes)) if axes[n].src != 0]
    fastest = sorted(moving, key=lambda n: abs(axes[n].src))[0] if moving else NO_AXIS
    if not 0 <= _axis_at(axes, fastest).src <= MAX_NDDMA_STEP:
        return None
    budget = tile_budget(words.dst_bytes, platform)
    burst = MIN_BURST_BYTES // word

    row = _destination_run(axes, budget // word)
    rows = fastest
    if fastest == NO_AXIS or (
        fastest < len(row) and row[fastest] >= min(axes[fastest].extent, burst)
    ):
        forward = [n for n in range(len(row), len(axes)) if axes[n].src >= 0]
        rows = forward[0] if forward else NO_AXIS
    else:
        # A transpose: aim for a square, with the source's fastest axis as its rows.
        side = min(axes[rows].extent, math.isqrt(budget // word))
        row = _destination_run(axes[:rows], budget // side // word)
    if math.prod(row) < burst:
        return None

    pitch = whole_blocks(math.prod(row) * word)
    height = min(_axis_at(axes, rows).extent, budget // pitch)
    spare = NDDMA_ROW_AXES - len(row)
    ordered = _tile_first(axes, [*range(len(row)), *[NO_AXIS] * spare, rows])
    return Tiling(ordered, (*row, *[1] * spare, height), height * pitch)


def _destination_run(axes: Sequence[Axis], capacity: int) -> list[int]:
    """Lengths on the innermost axes that make a contiguous run of the destination."""
    lengths: list[int] = []
    words = 1
    for axis in axes[:NDDMA_ROW_AXES]:
        if axis.dst != words or axis.src < 0 or words > capacity:
            break
        lengths.append(min(axis.extent, capacity // words))
        words *= axis.extent
    return lengths


def _row_axis(axes: Sequence[Axis], choices: Sequence[int], budget: int) -> int:
    """The axis that fills a tile best; of equals, the innermost that steps forward."""
    room = budget // whole_blocks(axes[0].extent)
    best, best_score = NO_AXIS, -1
    for n in choices:
        score = 2 * min(axes[n].extent, room) + int(axes[n].src >= 0)
        if score > best_score:
            best, best_score = n, score
    return best


def _axis_at(axes: Sequence[Axis], position: int) -> Axis:
    return UNIT_AXIS if position == NO_AXIS else axes[position]


def _tile_first(axes: Sequence[Axis], tile: list[int]) -> tuple[Axis, ...]:
    others = [n for n in range(len(axes)) if n not in tile]
    return tuple(_axis_at(axes, n) for n in tile + others)
