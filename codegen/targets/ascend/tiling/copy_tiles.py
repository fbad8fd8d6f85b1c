"""How a strided copy is cut into tiles for the DMA engines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt, prod

from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.tiling.copy_axes import ONCE, Loop, Nest
from codegen.targets.ascend.tiling.hardware import (
    MIN_BURST_BYTES,
    MIN_TILE_BYTES,
    AscendPlatform,
    tile_budget,
    whole_blocks,
)

NDDMA_ROW_AXES = 4  # the fifth counts rows
MAX_NDDMA_STEP = 4  # words; a longer one wastes over 3/4 of each cache line


@dataclass(frozen=True)
class Tiling:
    """A tile spans `lengths` of the first loops, and one index of each later one."""

    loops: tuple[Loop, ...]
    lengths: tuple[int, ...]
    buffer_bytes: int

    @property
    def tiles(self) -> int:
        cut = (
            ceil_div(loop.extent, length)
            for loop, length in zip(self.loops, self.lengths, strict=False)
        )
        return prod(cut) * prod(loop.extent for loop in self.loops[len(self.lengths) :])


def cut_rows(rows: int, row_bytes: int, budget: int) -> tuple[int, int]:
    """The rows in a tile and the bytes of each: whole rows, or a piece of one."""
    if row_bytes > budget:
        return 1, whole_blocks(ceil_div(row_bytes, ceil_div(row_bytes, budget)))
    return min(rows, budget // whole_blocks(row_bytes)), row_bytes


def row_tiling(nest: Nest, platform: AscendPlatform) -> Tiling:
    """For a byte nest. Axis 0 is a row, and axis 1 the rows that one DMA takes."""
    row, *outer = nest.loops
    budget = tile_budget(nest.size, platform)
    rows = _row_axis(outer, budget // whole_blocks(row.extent))
    count, columns = cut_rows(rows.extent, row.extent, budget)
    loops = _tile_first(nest, (row, rows))
    return Tiling(loops, (columns, count), count * whole_blocks(columns))


def repeat_tiling(nest: Nest, platform: AscendPlatform) -> Tiling | None:
    """As `row_tiling`, with a broadcast axis 2; None if tiles would be too small."""
    row, *outer = nest.loops
    repeats = max((loop for loop in outer if loop.src == 0), default=None)
    if repeats is None:
        return None
    forward = [loop for loop in outer if loop is not repeats and loop.src >= 0]
    budget = tile_budget(nest.size, platform)
    rows = _row_axis(forward, budget // whole_blocks(row.extent))
    if row.extent * rows.extent < MIN_TILE_BYTES:
        return None
    count, columns = cut_rows(rows.extent, row.extent, budget)
    loops = _tile_first(nest, (row, rows, repeats))
    buffer_bytes = count * whole_blocks(columns)
    # The repeats are shared out only as far as it takes to keep every core busy.
    loads = Tiling(loops, (columns, count, repeats.extent), buffer_bytes).tiles
    share = ceil_div(repeats.extent, ceil_div(platform.cores, loads))
    return Tiling(loops, (columns, count, share), buffer_bytes)


def nddma_tiling(nest: Nest, word: int, platform: AscendPlatform) -> Tiling | None:
    """For a word nest; None unless both sides of a tile are dense enough for a DMA."""
    moving = [loop for loop in nest.loops if loop.src]
    fastest = min(moving, key=lambda loop: abs(loop.src), default=None)
    if fastest and not 0 < fastest.src <= MAX_NDDMA_STEP:
        return None
    budget = tile_budget(nest.size * word, platform)
    burst = MIN_BURST_BYTES // word

    row = _destination_run(nest.loops, budget // word)
    if fastest is None or row.get(fastest, 0) >= min(fastest.extent, burst):
        forward = [loop for loop in nest.loops[len(row) :] if loop.src >= 0]
        rows = forward[0] if forward else ONCE
    else:  # a transpose: aim for a square, with the source's fastest axis as its rows
        rows = fastest
        side = min(rows.extent, isqrt(budget // word))
        inside = nest.loops[: nest.loops.index(rows)]
        row = _destination_run(inside, budget // side // word)
    if prod(row.values()) < burst:
        return None

    pitch = whole_blocks(prod(row.values()) * word)
    count = min(rows.extent, budget // pitch)
    spare = NDDMA_ROW_AXES - len(row)
    loops = _tile_first(nest, (*row, *[ONCE] * spare, rows))
    return Tiling(loops, (*row.values(), *[1] * spare, count), count * pitch)


def _destination_run(loops: Sequence[Loop], capacity: int) -> Mapping[Loop, int]:
    """Lengths on the innermost loops that make a contiguous run of the destination."""
    lengths, words = {}, 1
    for loop in loops[:NDDMA_ROW_AXES]:
        if loop.dst != words or loop.src < 0 or words > capacity:
            break
        lengths[loop] = min(loop.extent, capacity // words)
        words *= loop.extent
    return lengths


def _row_axis(loops: Sequence[Loop], room: int) -> Loop:
    """The loop that fills a tile best; of equals, the innermost that steps forward."""
    return max(
        loops, key=lambda loop: (min(loop.extent, room), loop.src >= 0), default=ONCE
    )


def _tile_first(nest: Nest, tile: Sequence[Loop]) -> tuple[Loop, ...]:
    # No two loops are equal, as the destination does not overlap itself.
    return (*tile, *(loop for loop in nest.loops if loop not in tile))
