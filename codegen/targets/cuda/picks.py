"""What picking rows of x costs a GPU, for gathers and scatters alike.

A cost is the bytes that DRAM could stream in the same time. A plan cannot see the
indices, so it takes them as evenly drawn unless it says otherwise.
"""

from typing import NamedTuple

from codegen.layout.arithmetic import alignment
from codegen.layout.axes import DRAM_GRANULE, SECTOR_BYTES
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.target import CudaTarget

# Opening a page of DRAM for one piece takes as long as streaming this much more.
PAGE_BYTES = 40
# Larger figures change no choice, and with these no product overflows.
MOST_ROWS = 1 << 32
MOST_ROW_BYTES = 1 << 18


def all_working(target: CudaTarget, cycles: int) -> int:
    """The cost of so many cycles, shared out among the multiprocessors."""
    return cycles * target.dram_bytes_per_cycle


def all_waiting(target: CudaTarget, cycles: int) -> int:
    return all_working(target, cycles * target.multiprocessors)


def distinct_picks(picks: int, among: int) -> int:
    """About how many differ, of so many that are evenly drawn."""
    repeated_in_100 = 100 * picks // (2 * among + picks)
    return among if picks >= 2 * among else picks - picks * repeated_in_100 // 100


class Picks(NamedTuple):
    rows: int
    row_bytes: int  # in x
    x_rows: int
    index_bytes: int  # for each row

    @classmethod
    def of(cls, lookup: Lookup, x_size: int) -> "Picks":
        """`x_size` counts the items of x. No array is empty."""
        rows = lookup.rows
        items = lookup.slices.size // rows
        return cls(
            rows=min(rows, MOST_ROWS),
            row_bytes=min(items * lookup.table.dtype.itemsize, MOST_ROW_BYTES),
            x_rows=min(max(x_size // items, 1), MOST_ROWS),
            index_bytes=lookup.depth * lookup.indices.dtype.itemsize,
        )

    @property
    def streamed(self) -> int:
        """The indices, and the result or the updates."""
        return self.rows * (self.index_bytes + self.row_bytes)

    @property
    def x_bytes(self) -> int:
        return self.x_rows * self.row_bytes

    @property
    def touched(self) -> int:
        """The bytes of x, each counted once."""
        return distinct_picks(self.rows, self.x_rows) * self.row_bytes

    def granules(self, granule: int) -> int:
        """The bytes of those that a row touches, on average."""
        return self.row_bytes + granule - alignment([self.row_bytes], granule)

    @property
    def sectors(self) -> int:
        return self.rows * self.granules(SECTOR_BYTES) // SECTOR_BYTES

    def fetched_again(self, target: CudaTarget) -> int:
        """What it costs that parts of x leave L2 between two picks."""
        if self.x_bytes <= target.kept_bytes:
            return 0
        piece = max(self.row_bytes, DRAM_GRANULE)
        distinct = distinct_picks(self.rows, max(self.x_bytes // piece, 1))
        kept_in_100 = min(100 * target.kept_bytes // (distinct * piece), 100)
        misses = (self.rows - distinct) * (100 - kept_in_100) // 100
        return misses * (self.granules(DRAM_GRANULE) + PAGE_BYTES)

    def band(self, band_bytes: int) -> "Picks":
        """The same picks, of so many bytes of each row."""
        return self._replace(row_bytes=band_bytes)
