"""What a scatter would cost with each strategy, in the units of picks.py."""

from typing import NamedTuple

from codegen.layout.axes import DRAM_GRANULE, LINE_BYTES, SECTOR_BYTES
from codegen.targets.cuda.picks import (
    PAGE_BYTES,
    Picks,
    all_waiting,
    all_working,
)
from codegen.targets.cuda.target import CudaTarget

# Cycles, measured on Hopper.
LINE_TENTHS = 33  # of one multiprocessor, for atomics on one line, when all send some
SECTOR_TENTHS = 32  # more, for each sector's worth of bytes
QUEUE_CYCLES = 2  # for a sector, where all atomics go to one place
QUEUE_BYTES = 1024  # that such a place may span
LEAST_CYCLES = 3000  # that any launch takes
SORT_CYCLES = 55_000  # for the launches of a sort
SORT_ROW_CYCLES = 14  # of one multiprocessor

# In text and in graphs, one of this many updates may go to the hottest row.
SKEW = 16


class Outlook(NamedTuple):
    """A strategy's cost on each kind of indices, since a plan cannot see them."""

    strategy: str
    ordered: int
    even: int
    skewed: int

    def beats(self, target: CudaTarget, other: "Outlook") -> bool:
        """In the geometric mean of the times, in which even indices count twice."""
        launch = all_waiting(target, LEAST_CYCLES)
        ordered = _in_thousandths(self.ordered + launch, other.ordered + launch)
        even = _in_thousandths(self.even + launch, other.even + launch)
        skewed = _in_thousandths(self.skewed + launch, other.skewed + launch)
        return ordered * even * even * skewed < 1_000_000_000_000


def _in_thousandths(cost: int, whole: int) -> int:
    return min(cost // max(whole // 1000, 1), 1 << 15)


def in_order(picks: Picks) -> int:
    """What any strategy must move, and about what sorted indices cost."""
    return picks.streamed + 2 * picks.touched


def of_atomics(target: CudaTarget, lines: int, nbytes: int) -> int:
    """When they are spread over L2."""
    tenths = lines * LINE_TENTHS + nbytes // SECTOR_BYTES * SECTOR_TENTHS
    return all_working(target, tenths // 10)


def in_l2(target: CudaTarget, picks: Picks) -> int:
    """An atomic for every word, on evenly drawn rows."""
    lines = picks.rows * picks.granules(LINE_BYTES) // LINE_BYTES
    on_each_line = picks.sectors // max(picks.x_bytes // LINE_BYTES, 1)
    spread = of_atomics(target, lines, picks.rows * picks.row_bytes)
    return spread + in_queue(target, on_each_line)


def in_bands(target: CudaTarget, picks: Picks, band_bytes: int) -> int:
    """Atomics on x, all rows of one band before the next."""
    bands = picks.row_bytes // band_bytes
    again = 2 * bands * picks.band(band_bytes).fetched_again(target)
    pieces = picks.rows * bands * (PAGE_BYTES + picks.index_bytes) if bands > 1 else 0
    return max(in_order(picks) + again, in_l2(target, picks)) + pieces


def best_band(target: CudaTarget, picks: Picks) -> int:
    """The widest of which one, of all x, stays in L2 while the updates pass."""
    return max(target.kept_bytes // picks.x_rows // LINE_BYTES, 1) * LINE_BYTES


def bands_pay(target: CudaTarget, picks: Picks) -> bool:
    band = best_band(target, picks)
    # With other rows, two bands would fetch the same bytes from DRAM.
    if band >= picks.row_bytes or picks.row_bytes % DRAM_GRANULE:
        return False
    # By an eighth, since sorted and skewed indices gain nothing from them.
    banded = in_bands(target, picks, band)
    return banded + banded // 8 < in_bands(target, picks, picks.row_bytes)


def in_queue(target: CudaTarget, sectors: int) -> int:
    """Of atomics on one place."""
    return all_waiting(target, sectors * QUEUE_CYCLES)


def with_atomics(target: CudaTarget, picks: Picks) -> Outlook:
    band = best_band(target, picks) if bands_pay(target, picks) else picks.row_bytes
    even = in_bands(target, picks, band)
    # A queue spans part of one band, and each band has its own.
    in_band = min(picks.band(band).granules(SECTOR_BYTES), QUEUE_BYTES) // SECTOR_BYTES
    hottest = in_queue(target, picks.rows // SKEW * in_band * (picks.row_bytes // band))
    return Outlook("atomic", in_order(picks), even, max(even, hottest))


def with_sort(target: CudaTarget, picks: Picks) -> Outlook:
    """It goes through all of x, and costs the same on any indices."""
    moving = picks.streamed + 2 * picks.x_bytes
    sorting = all_working(target, picks.rows * SORT_ROW_CYCLES)
    cost = moving + sorting + all_waiting(target, SORT_CYCLES)
    return Outlook("sort", cost, cost, cost)
