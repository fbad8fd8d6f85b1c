"""The figures of an arch35 chip. UB is a core's unified buffer, GM is device memory."""

from dataclasses import dataclass, fields
from typing import NamedTuple

from codegen.ir.options import as_integer
from codegen.layout.arithmetic import ceil_div

UB_BLOCK = 32  # every UB operand starts on a multiple of this
UB_RESERVE = 8192  # kept out of the data buffers, for gather tables
MAX_BLOCKS = 65535
MIN_BURST_BYTES = 64  # a shorter row is not worth a DMA
MIN_TILE_BYTES = 4 << 10
MAX_TILE_BYTES = 64 << 10  # keeps every length and UB step of a tile within its field
MAX_NDDMA_ITEMS = 1 << 20  # bounds an NDDMA's lengths and its steps in UB
GM_REACH = 1 << 40  # bounds a DMA's steps, and the addresses that one NDDMA spans
SIMT_NARROW_LIMIT = 1 << 31  # 32-bit fast division is exact only below this
# What kMaxThreads in ascend/simt.h allows with 64-bit counts.
THREADS_WORTH_A_CORE = 256


@dataclass(frozen=True)
class AscendPlatform:
    """The three figures of a chip that tiling depends on."""

    cores: int = 64  # vector cores
    ub_bytes: int = 253952  # what a kernel may allocate
    cache_line: int = 256  # bytes

    def __post_init__(self) -> None:
        for field in fields(self):
            value = as_integer(field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)
        self.check()

    def check(self) -> None:
        if not 1 <= self.cores <= MAX_BLOCKS:
            raise ValueError(f"cores is {self.cores}; use 1 to {MAX_BLOCKS}")
        if self.ub_bytes <= UB_RESERVE:
            raise ValueError(
                f"ub_bytes is {self.ub_bytes}; use more than the {UB_RESERVE} bytes"
                " that tiling reserves"
            )
        if self.cache_line <= 0:
            raise ValueError(f"cache_line is {self.cache_line}; use a positive size")

    @property
    def buffer_bytes(self) -> int:
        """One half of a double buffer that takes all but the reserve."""
        return (self.ub_bytes - UB_RESERVE) // 2


DEFAULT_PLATFORM = AscendPlatform()


class RowCut(NamedTuple):
    """A tile of whole rows, or of a piece of one."""

    rows: int
    width: int  # bytes

    @property
    def buffer_bytes(self) -> int:
        return self.rows * whole_blocks(self.width)


def whole_blocks(nbytes: int) -> int:
    """`nbytes` rounded up to whole UB blocks."""
    return nbytes + -nbytes % UB_BLOCK


def tile_budget(total_bytes: int, platform: AscendPlatform) -> int:
    """The bytes in one tile: a core's share of the work, if two such fit in UB."""
    share = whole_blocks(ceil_div(total_bytes, platform.cores))
    half = platform.ub_bytes // 2 // UB_BLOCK * UB_BLOCK
    return min(max(share, MIN_TILE_BYTES), half, MAX_TILE_BYTES)


def cut_rows(rows: int, row_bytes: int, budget: int) -> RowCut:
    if row_bytes > budget:
        return RowCut(1, whole_blocks(ceil_div(row_bytes, ceil_div(row_bytes, budget))))
    return RowCut(min(rows, budget // whole_blocks(row_bytes)), row_bytes)


def blocks_for_tiles(tiles: int, platform: AscendPlatform) -> int:
    return max(min(platform.cores, tiles), 1)


def blocks_for_threads(items: int, platform: AscendPlatform) -> int:
    return blocks_for_tiles(ceil_div(items, THREADS_WORTH_A_CORE), platform)
