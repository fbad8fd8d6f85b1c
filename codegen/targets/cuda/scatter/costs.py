"""What a scatter would cost with each strategy, in the units of picks.py."""

from codegen.layout.axes import LINE_BYTES, SECTOR_BYTES
from codegen.targets.cuda.copy.costs import DRAM_GRANULE
from codegen.targets.cuda.picks import (
    PAGE_BYTES,
    Picks,
    all_waiting,
    all_working,
)
from codegen.targets.cuda.target import CudaTarget

# Cycles, measured on Hopper.
ATOMIC_TENTHS = 34  # of one multiprocessor, for a sector, when all send atomics
QUEUE_CYCLES = 2  # for a sector, where all atomics go to one place
QUEUE_BYTES = 1024  # that such a place may span
SAMPLE_CYCLES = 5000  # before a block knows which of its targets are hot
POOL_CYCLES = 3500  # to clear shared memory, and to begin to empty it
SORT_CYCLES = 40_000  # for the launches of a sort
SORT_ROW_CYCLES = 20  # of one multiprocessor

# In text and in graphs, one of this many updates may go to the hottest row.
SKEW = 12
# A block keeps hot rows in this much. With room for fewer, it is no protection.
HOT_CELL_BYTES = 20 << 10
MIN_HOT_ROWS = 4


def in_order(picks: Picks) -> int:
    """What any strategy must move, and about what sorted indices cost."""
    return picks.streamed + 2 * picks.touched


def in_bands(target: CudaTarget, picks: Picks, band_bytes: int) -> int:
    """Atomics on x, all rows of one band before the next."""
    bands = picks.row_bytes // band_bytes
    again = 2 * bands * picks.band(band_bytes).fetched_again(target)
    pieces = picks.rows * bands * (PAGE_BYTES + picks.index_bytes) if bands > 1 else 0
    in_l2 = all_working(target, picks.sectors * ATOMIC_TENTHS // 10)
    return max(in_order(picks) + again, in_l2) + pieces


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


def with_atomics(target: CudaTarget, picks: Picks) -> int:
    band = best_band(target, picks) if bands_pay(target, picks) else picks.row_bytes
    lines = max(picks.x_bytes // LINE_BYTES, 1)
    return max(in_bands(target, picks, band), in_queue(target, picks.sectors // lines))


def in_queue(target: CudaTarget, sectors: int) -> int:
    """Of atomics on one place."""
    return all_waiting(target, sectors * QUEUE_CYCLES)


def _on_hottest_row(target: CudaTarget, picks: Picks) -> int:
    sectors = min(picks.granules(SECTOR_BYTES), QUEUE_BYTES) // SECTOR_BYTES
    return in_queue(target, picks.rows // SKEW * sectors)


def in_pools(target: CudaTarget, picks: Picks, blocks: int) -> int:
    """Each block adds all of x to x once."""
    working = in_order(picks) * max(target.multiprocessors // (2 * blocks), 1)
    sectors = blocks * picks.x_bytes // SECTOR_BYTES
    emptying = all_working(target, sectors * ATOMIC_TENTHS // 10)
    return working + emptying + all_waiting(target, POOL_CYCLES)


def sample_pays(target: CudaTarget, picks: Picks) -> bool:
    """If a hot row would set the pace, and looking for one costs the others little."""
    # Where x has more rows than there are updates, few calls have a hot one.
    samples = 2 if picks.rows >= picks.x_rows else 10
    least = samples * all_waiting(target, SAMPLE_CYCLES)
    skewed = _on_hottest_row(target, picks)
    if skewed < least:
        return False
    even = with_atomics(target, picks)
    return even >= least and skewed > even + even // 4


def _with_sort(target: CudaTarget, picks: Picks) -> int:
    """It goes through all of x."""
    moving = picks.streamed + 2 * picks.x_bytes
    sorting = all_working(target, picks.rows * SORT_ROW_CYCLES)
    return moving + sorting + all_waiting(target, SORT_CYCLES)


def sort_pays(target: CudaTarget, picks: Picks, can_sample: bool) -> bool:
    """It costs the same on any indices. Atomics may get sorted, even or skewed ones."""
    even = with_atomics(target, picks)
    skewed = max(even, _on_hottest_row(target, picks))
    if can_sample and sample_pays(target, picks):  # that kernel has no bands
        even = in_bands(target, picks, picks.row_bytes)
        skewed = even
    return 3 * _with_sort(target, picks) < in_order(picks) + even + skewed
