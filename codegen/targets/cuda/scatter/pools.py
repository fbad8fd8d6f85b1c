"""How the shared memory of all multiprocessors is shared out among the rows of x."""

from typing import NamedTuple

from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import SECTOR_BYTES
from codegen.targets.cuda.target import CudaTarget

POOL_THREADS = 1024  # of a block, which needs one for each word of its band
# Of a block's pool, for more copies of hot targets. Each target has a byte there too.
HOT_POOL_BYTES = 8 << 10
MOST_COPIES = 32
# With this many threads on the words of all its copies, a hot target holds up none.
THREADS_FOR_COPIES = 128
MOST_HOT = 32
# A pool this large takes as long to clear and to read as a turn of all threads.
TURN_BYTES = 32 << 10


class PoolBands(NamedTuple):
    """A block takes one band of the columns, of one stretch of the rows."""

    words: int  # of a row, in one band
    bands: int
    stretches: int


def pool_bands(
    target: CudaTarget, targets: int, words: int, word_bytes: int, cell_bytes: int
) -> PoolBands | None:
    """The fewest that fit. A word takes `cell_bytes` of a pool."""
    room = target.pool_bytes - HOT_POOL_BYTES - targets
    most = min(room // targets // cell_bytes, POOL_THREADS)
    if most >= words:
        return PoolBands(words, 1, target.multiprocessors)
    if most < 1:
        return None
    in_sector = SECTOR_BYTES // word_bytes
    step = in_sector if most >= in_sector and words % in_sector == 0 else 1
    stretches = target.multiprocessors // ceil_div(words, most // step * step)
    if not stretches:
        return None
    # Narrower ones, where that gives idle multiprocessors work.
    band = ceil_div(words, target.multiprocessors // stretches * step) * step
    return PoolBands(band, ceil_div(words, band), stretches)


class PoolShares(NamedTuple):
    """Of one block's pool, among the targets."""

    copies: int
    most_hot: int
    hot_copies: int
    marks_at: int
    nbytes: int


def _power_of_two_in(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


def pool_shares(
    target: CudaTarget, targets: int, slot_bytes: int, words: int, turns: int
) -> PoolShares:
    x_bytes = targets * slot_bytes
    wanted = min(_power_of_two_in(THREADS_FOR_COPIES // words), MOST_COPIES)
    copies = min(
        wanted, _power_of_two_in(min(target.pool_bytes, turns * TURN_BYTES) // x_bytes)
    )
    marks = ceil_div(targets, 4) * 4
    most_hot = min(
        (target.pool_bytes - marks - x_bytes) // (wanted * slot_bytes), MOST_HOT
    )
    is_crowded = most_hot > 0 and 4 * copies < wanted
    if not is_crowded or not target.prefers("hot_copies", turns >= 2):
        return PoolShares(copies, 0, 0, 0, copies * x_bytes)
    marks_at = x_bytes + most_hot * wanted * slot_bytes
    return PoolShares(1, most_hot, wanted, marks_at, marks_at + marks)
