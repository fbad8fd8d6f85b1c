"""A permuting copy, cut into equal bricks that have long runs on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from codegen.ir.view import times
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Axis, Pairing, count, dst_steps, src_steps


@dataclass(frozen=True)
class Brick:
    """A stretch of each of the pairing's axes. The chains hold numbers of axes."""

    pairing: Pairing
    extents: list[int]
    src_chain: list[int]  # those that walk the source densely, innermost first
    dst_chain: list[int]

    def axis(self, number: int) -> Axis:
        return self.pairing.axes[number]._replace(extent=self.extents[number])

    def run(self, chain: Sequence[int]) -> list[int]:
        """The part of a chain that is contiguous within the brick."""
        for place in range(len(chain)):
            if self.is_cut(chain[place]):
                return list(chain[: place + 1])
        return list(chain)

    def is_cut(self, number: int) -> bool:
        return self.extents[number] < self.pairing.axes[number].extent

    def run_items(self, chain: Sequence[int]) -> int:
        return count([self.axis(n) for n in self.run(chain)])

    @property
    def items(self) -> int:
        return count([self.axis(n) for n in range(len(self.extents))])

    @property
    def row_words(self) -> int:
        """The 16-byte words that hold one run of the source."""
        return ceil_div(self.run_items(self.src_chain) * self.pairing.src_size, 16)

    @property
    def rows(self) -> int:
        return self.items // self.run_items(self.src_chain)

    def with_extent(self, number: int, extent: int) -> "Brick":
        extents = list(self.extents)
        extents[number] = extent
        return replace(self, extents=extents)


def find_brick(pairing: Pairing, most_words: int) -> Brick | None:
    """None unless both sides have a dense axis. Rows are padded to whole words."""
    src_chain = _dense_chain(pairing, src_steps(pairing.axes), pairing.src_size)
    dst_chain = _dense_chain(pairing, dst_steps(pairing.axes), pairing.dst_size)
    if not src_chain or not dst_chain:
        return None
    brick = Brick(pairing, [1] * len(pairing.axes), src_chain, dst_chain)
    while True:
        # A split sector costs more to write than to read.
        src_bytes = brick.run_items(src_chain) * pairing.src_size
        dst_is_short = brick.run_items(dst_chain) * pairing.dst_size < 2 * src_bytes
        grown = _grown(brick, dst_chain if dst_is_short else src_chain, most_words)
        if grown is None:
            grown = _grown(brick, src_chain if dst_is_short else dst_chain, most_words)
        if grown is None:
            return _evened(brick)
        brick = grown


def _dense_chain(pairing: Pairing, strides: Sequence[int], itemsize: int) -> list[int]:
    chain: list[int] = []
    reach = itemsize
    while reach in strides and strides.index(reach) not in chain:
        chain.append(strides.index(reach))
        reach = times(reach, pairing.axes[chain[-1]].extent)
    return chain


def _grown(brick: Brick, chain: Sequence[int], most_words: int) -> Brick | None:
    """With a run along the chain up to twice as long, if there is room for more."""
    number = brick.run(chain)[-1]
    extent = brick.extents[number]
    more = min(extent, brick.pairing.axes[number].extent - extent)
    while more:
        grown = brick.with_extent(number, extent + more)
        if grown.rows * grown.row_words <= most_words:
            return grown
        more //= 2
    return None


def _evened(brick: Brick) -> Brick:
    """As many bricks, which overlap as little as they can."""
    axes = brick.pairing.axes
    bricks = [ceil_div(axes[n].extent, brick.extents[n]) for n in range(len(axes))]
    extents = [ceil_div(axes[n].extent, bricks[n]) for n in range(len(axes))]
    return replace(brick, extents=extents)
