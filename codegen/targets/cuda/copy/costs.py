"""What a copy would cost with a strategy, from the work that its kernel would do.

Work is counted for each lot of the destination, and costs in a multiprocessor's cycles.
scripts/benchmark/prices.py fits the prices to measured times.
"""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.layout.axes import DRAM_GRANULE, LINE_BYTES, SECTOR_BYTES, Axis, Pairing
from codegen.layout.touched import touched_by
from codegen.targets.cuda.target import CudaTarget

LOT_BYTES = 1 << 14
WARP = 32
LANES = 128  # instructions that a multiprocessor starts in a cycle
L2_BYTES_PER_CYCLE = 22
LAUNCH_CYCLES = 2300  # that any kernel takes


class Tolls(NamedTuple):
    """Hundredths of a cycle, for each."""

    line: int
    sector: int
    split: int
    piece: int


TOLLS = Tolls(line=65, sector=78, split=133, piece=102)


class Prices(NamedTuple):
    """The first four are a kernel's instructions for each of that part of its Work."""

    step: int
    item: int
    axis: int
    fragment: int
    pace: int  # its time at best, in hundredths of a plain copy's
    start: int  # cycles that a launch takes longer than the shortest


class Traffic(NamedTuple):
    """Reads from the source, for each lot."""

    lines: int  # that a warp's loads look up in L1
    sectors: int  # that blocks fetch from L2
    dram_bytes: int
    pieces: int = 0  # short stretches of either side, each far from the last


class Work(NamedTuple):
    """For each lot, over all threads, idle ones too."""

    steps: int  # words, or whatever else a thread goes through
    items: int = 0  # that are moved or shifted one by one
    axes: int = 0  # divisions, to find where a step lies
    fragments: int = 0  # steps in warps that store part of a word
    splits: int = 0  # sectors that are written in two parts
    stages: int = 1  # that a launch waits for in turn, each as long as `start`


class Offer(NamedTuple):
    strategy: str
    prices: Prices
    work: Work
    traffic: Traffic


def per_lot(number: int, nbytes: int) -> int:
    """For something of which there are `number` in `nbytes` of the destination."""
    if max(number, nbytes) < 1 << 40:
        return min(number * LOT_BYTES // nbytes, 1 << 28)
    return min(number // max(nbytes // LOT_BYTES, 1), 1 << 28)


def in_warps(steps: int, one_in: int) -> int:
    """How many of the steps share a warp with one of every `one_in`."""
    return steps * min(one_in, WARP) // one_in


def read_bytes(pairing: Pairing, walk: Sequence[Axis], items: int, granule: int) -> int:
    """For each lot, if nothing stays cached for longer than so many items."""
    touched = touched_by(pairing, walk, items, granule)
    return per_lot(touched.nbytes, touched.items * pairing.dst_size)


def _room_in_l2(target: CudaTarget) -> int:
    """For both sides of a copy together."""
    return target.l2_bytes * 3 // 4


def dram_bytes(target: CudaTarget, pairing: Pairing, walk: Sequence[Axis]) -> int:
    span = pairing.src_span.nbytes
    if span <= target.cached_bytes:  # it is fetched once
        return min(
            per_lot(span, pairing.dst_bytes),
            DRAM_GRANULE * LOT_BYTES // pairing.dst_size,
        )
    kept = _room_in_l2(target) // (pairing.dst_size + pairing.src_size)
    return read_bytes(pairing, walk, max(kept, LOT_BYTES), DRAM_GRANULE)


def lines_looked_up(
    pairing: Pairing, walk: Sequence[Axis], lane_items: int, loads: int
) -> int:
    """If each load of a warp touches all the lines that its lanes need."""
    nbytes = touched_by(pairing, walk, WARP * lane_items, LINE_BYTES).nbytes
    return loads * min(nbytes, WARP * LINE_BYTES) // (WARP * LINE_BYTES)


def walk_traffic(
    target: CudaTarget,
    pairing: Pairing,
    walk: Sequence[Axis],
    lane_items: int,
    block_steps: int,
    loads: int,
) -> Traffic:
    """Of a kernel that reads as it writes. Its lanes lie `lane_items` apart."""
    in_block = touched_by(pairing, walk, block_steps * lane_items, SECTOR_BYTES)
    block_bytes = in_block.items * pairing.dst_size
    return Traffic(
        lines=lines_looked_up(pairing, walk, lane_items, loads),
        sectors=per_lot(in_block.nbytes, block_bytes) // SECTOR_BYTES,
        dram_bytes=dram_bytes(target, pairing, walk),
        pieces=per_lot(in_block.runs, block_bytes),
    )


class Conditions(NamedTuple):
    """What all offers for one copy on one GPU share."""

    nbytes: int  # of the destination
    written: int  # for each lot; DRAM reads a sector before it writes part of it
    cached: int  # a copy that moves fewer bytes for each lot stays in L2
    dram_speed: int
    multiprocessors: int  # 0 if a launch is to count as free

    @classmethod
    def of(cls, target: CudaTarget, pairing: Pairing) -> "Conditions":
        nbytes, inner = pairing.dst_bytes, pairing.axes[0]
        halves = per_lot(2 * SECTOR_BYTES, inner.extent * inner.dst)
        return cls(
            nbytes=nbytes,
            written=LOT_BYTES + (halves if pairing.splits_sectors else 0),
            cached=per_lot(_room_in_l2(target), nbytes),
            dram_speed=target.dram_bytes_per_cycle,
            # Without a least size to tune, small arrays stand for large ones.
            multiprocessors=target.multiprocessors if target.tuned_from_bytes else 0,
        )

    def streaming(self, read: int) -> int:
        moved = self.written + read
        return moved // (L2_BYTES_PER_CYCLE if moved < self.cached else self.dram_speed)

    def waiting(self, cycles: int) -> int:
        """A lot's share of a time in which the whole GPU does nothing."""
        return per_lot(cycles * self.multiprocessors, self.nbytes)


def cost_of(conditions: Conditions, offer: Offer, tolls: Tolls) -> int:
    """Cycles for each lot."""
    prices, work, traffic = offer.prices, offer.work, offer.traffic
    instructions = (
        work.steps * prices.step
        + work.items * prices.item
        + work.axes * prices.axis
        + work.fragments * prices.fragment
    )
    memory = conditions.streaming(traffic.dram_bytes) * prices.pace
    memory += work.splits * tolls.split + traffic.pieces * tolls.piece
    times = [
        memory // 100,
        instructions // LANES,
        traffic.lines * tolls.line // 100,
        (traffic.sectors + work.splits) * tolls.sector // 100,
    ]
    return _overlapped(times) + conditions.waiting(
        LAUNCH_CYCLES + work.stages * prices.start
    )


def least_cost(conditions: Conditions, pairing: Pairing) -> int:
    """That of a plain copy of as many bytes."""
    span = per_lot(pairing.src_span.nbytes, conditions.nbytes)
    read = min(span, LOT_BYTES * pairing.src_size // pairing.dst_size)
    return conditions.streaming(read) + conditions.waiting(LAUNCH_CYCLES)


def _overlapped(times: Sequence[int]) -> int:
    """The busiest unit sets the pace, and others slow it as they come near."""
    most, near = max(times), 0
    for time in times:
        near += time * time // most * time // most
    return most + (near - most) // 4
