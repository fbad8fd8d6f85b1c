"""A copy, cut into equal bricks that have long runs on both sides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from codegen.ir.view import Span
from codegen.layout.arithmetic import alignment, ceil_div, slots_in_run
from codegen.layout.axes import SECTOR_BYTES, Axis, Pairing, count, dst_steps, src_steps

# Repeats at least this far apart are left to other bricks, which then need no loads.
FAR_BYTES = 4096


@dataclass(frozen=True)
class Brick:
    """A stretch of each axis. The chains hold numbers of axes, innermost first."""

    whole: tuple[Axis, ...]
    extents: list[int]
    src_size: int
    dst_start: int
    src_chain: list[int]  # those that walk the source with no gap of a sector
    dst_chain: list[int]  # those that walk the destination densely

    @property
    def axes(self) -> list[Axis]:
        numbers = range(len(self.whole))
        return [self.whole[n]._replace(extent=self.extents[n]) for n in numbers]

    def is_cut(self, number: int) -> bool:
        return self.extents[number] < self.whole[number].extent

    def adjoining(self, chain: Sequence[int]) -> int:
        """How many axes of a chain make one piece of memory within the brick."""
        for place in range(len(chain)):
            if self.is_cut(chain[place]):
                return place + 1
        return len(chain)

    @property
    def row_axes(self) -> list[int]:
        """A row is what the brick reads in one piece, and a run what it writes."""
        return self.src_chain[: self.adjoining(self.src_chain)]

    @property
    def row(self) -> Span:
        span = Span(0, self.src_size)
        for number in self.row_axes:
            span = span.repeated(self.extents[number], self.whole[number].src)
        return span

    @property
    def between_rows(self) -> list[int]:
        """The axes that lead from one row to another."""
        in_row = self.row_axes
        numbers = range(len(self.whole))
        return [n for n in numbers if self.whole[n].src and n not in in_row]

    @property
    def rows(self) -> int:
        return math.prod(self.extents[number] for number in self.between_rows)

    @property
    def row_words(self) -> int:
        return ceil_div(self.row.nbytes, 16)

    @property
    def run_rank(self) -> int:
        return self.adjoining(self.dst_chain)

    @property
    def run_bytes(self) -> int:
        return self.extents[self.run_rank - 1] * self.whole[self.run_rank - 1].dst

    @property
    def runs(self) -> int:
        return count(self.axes[self.run_rank :])

    @property
    def run_steps(self) -> list[int]:
        """Every run starts a sum of their multiples after the first."""
        last = self.run_rank - 1
        axis, extent = self.whole[last], self.extents[last]
        cuts = [extent * axis.dst, axis.extent * axis.dst] if self.is_cut(last) else [0]
        return cuts + dst_steps(self.whole[last + 1 :])

    @property
    def run_slots(self) -> int:
        return slots_in_run(self.run_bytes, 16, self.dst_start, self.run_steps)

    @property
    def alignment(self) -> int:
        """Of both ends of every run, up to a sector."""
        edges = [self.dst_start, self.run_bytes, *self.run_steps]
        return alignment(edges, SECTOR_BYTES)

    @property
    def number(self) -> int:
        """Of bricks in the whole copy."""
        return math.prod(self.bricks_along(n) for n in range(len(self.whole)))

    @property
    def copies(self) -> int:
        """How many bricks have each one's source."""
        numbers = [n for n in range(len(self.whole)) if self.whole[n].repeats]
        return math.prod(self.bricks_along(n) for n in numbers)

    def bricks_along(self, number: int) -> int:
        return ceil_div(self.whole[number].extent, self.extents[number])

    def _sector_period(self, number: int) -> int:
        """How many steps along an axis keep a run's ends off the middle of sectors."""
        outer = dst_steps(self.whole[number + 1 :])
        if number >= len(self.dst_chain) or alignment([self.dst_start, *outer]) < 16:
            return 1
        return SECTOR_BYTES // alignment([self.whole[number].dst], SECTOR_BYTES)

    def with_extent(self, number: int, extent: int) -> "Brick":
        """Or a shorter one that makes as many bricks, which then overlap less."""
        extents, whole = list(self.extents), self.whole[number].extent
        period = self._sector_period(number)
        if extent < 3 * period or extent == whole:
            period = 1
        bricks = ceil_div(whole, extent - extent % period)
        extents[number] = min(ceil_div(whole, bricks * period) * period, whole)
        return replace(self, extents=extents)


def find_brick(pairing: Pairing, most_words: int, most_slots: int) -> Brick:
    """That reads and writes at most so many 16-byte words. Rows of dst are dense."""
    brick = Brick(
        whole=pairing.axes,
        extents=[1] * len(pairing.axes),
        src_size=pairing.src_size,
        dst_start=pairing.dst.offset,
        src_chain=_src_chain(pairing),
        dst_chain=_dst_chain(pairing),
    )
    while True:
        grown = _grown(brick, most_words, most_slots)
        if grown is None:
            return brick
        brick = grown


def _src_chain(pairing: Pairing) -> list[int]:
    steps = [abs(step) for step in src_steps(pairing.axes)]
    chain: list[int] = []
    reach = pairing.src_size
    for number in sorted(range(len(steps)), key=lambda n: steps[n]):
        if 0 < steps[number] < reach + SECTOR_BYTES:
            chain.append(number)
            reach += (pairing.axes[number].extent - 1) * steps[number]
    return chain


def _dst_chain(pairing: Pairing) -> list[int]:
    axes, dense = pairing.axes, 1
    while dense < len(axes):
        if axes[dense].dst != axes[dense - 1].extent * axes[dense - 1].dst:
            break
        dense += 1
    return list(range(dense))


def _grown(brick: Brick, most_words: int, most_slots: int) -> Brick | None:
    """Up to twice as long along the axis that gains most, if there is room for more."""
    for number in _axes_to_grow(brick):
        extent = brick.extents[number]
        more = min(extent, brick.whole[number].extent - extent)
        while more:
            grown = brick.with_extent(number, extent + more)
            if grown.extents[number] <= extent:
                break
            fits = grown.rows * grown.row_words <= most_words
            if fits and grown.runs * grown.run_slots <= most_slots:
                return grown
            more //= 2
    return None


def _axes_to_grow(brick: Brick) -> list[int]:
    """The last of the shorter piece, that of the other, any, then far repeats."""
    of_run, of_row = [brick.run_rank - 1], brick.row_axes[-1:]
    # A split sector costs more to write than to read.
    run_is_short = brick.run_bytes < 2 * brick.row.nbytes
    ends = of_run + of_row if run_is_short else of_row + of_run
    order = ends + [n for n in range(len(brick.whole)) if n not in ends]
    axes = brick.whole
    far = [n for n in order if axes[n].repeats and axes[n].dst >= FAR_BYTES]
    return [n for n in order if n not in far] + far
