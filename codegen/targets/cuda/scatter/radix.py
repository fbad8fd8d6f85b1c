"""A stable radix sort of keys and their row numbers, from the lowest digit up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive, Target
from codegen.ir.view import View
from codegen.ir.wire import U32, Count, Flag
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense
from codegen.targets.cuda.launch import CudaProgram, enqueue, offset_width
from codegen.targets.cuda.scatter.base import scatter_case
from codegen.targets.cuda.spec import CudaSpec
from codegen.targets.cuda.target import CudaTarget, adjusted

# As in radix.h. With 9, a bad index past 2^8, 2^16 or 2^24 rows costs no extra pass.
DIGIT_BITS = 9
SORT_THREADS = 1 << DIGIT_BITS
SORT_BLOCKS_PER_MULTIPROCESSOR = 2
# Of the keys that a thread holds, or of their row numbers; neither counts for under 4.
# More would pass the 48 KiB of shared memory that a block has.
SORT_BYTES_PER_THREAD = 48
# A block's share: enough to be worth its row of counts, and countable in 32 bits.
LEAST_SHARE = 4 * SORT_THREADS
GREATEST_SHARE = 1 << 30
# So few blocks add up each other's counts sooner than another launch would.
MOST_UNSCANNED_BLOCKS = 32
SCAN_ROWS_PER_THREAD = 18  # an H100's blocks in one step


class BlockSortParams(NamedTuple):
    rows: U32
    key_bits: Annotated[U32, "those above are 0"]


class SortPassParams(NamedTuple):
    rows: Count
    block_rows: Annotated[U32, "a block's share, a multiple of its threads"]
    shares: Annotated[U32, "blocks that count and place"]
    is_scanned: Annotated[Flag, "whether sort_scan runs"]
    shift: Annotated[U32, "the digit's lowest bit"]
    digit_bits: U32


@dataclass(frozen=True, kw_only=True)
class RadixSpec(CudaSpec):
    """`dtype` is that of the keys, and row numbers are as wide as offsets."""

    primitive = Primitive.SCATTER
    headers = ("radix.h",)
    stretches = 0  # it is given only dense scratch
    threads = SORT_THREADS

    op: str = "scatter_nd"
    rank: int = 1

    @property
    def name(self) -> str:
        return f"{self.strategy}_{self.dtype.ctype}_o{self.offset_bits}"

    @property
    def group(self) -> str:
        return "scatter_radix"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    @property
    def rounds(self) -> int:
        return keys_per_thread(self.dtype, self.offset_bits)

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), multiprocessors=2)

    def cases(self) -> Iterator[Case]:
        """Blocks that add up their own counts, and blocks of two tiles that do not."""
        yield from self.cases_of(self.rounds * self.threads + 3)
        yield from self.cases_of(4 * self.rounds * self.threads + 2100)

    def cases_of(self, rows: int) -> Iterator[Case]:
        """A "set" shows whether the order is stable, and a sum that no row is lost."""
        extents = (300, 5000) if self.dtype.itemsize == 2 else (70_000, 300_000)
        for reduce, extent in zip(("add", "set"), extents, strict=True):
            tuples = draw_indices([rows], [extent], dtypes.INT32, bad=True)
            tuples[rows // 2 :: 5] = tuples[: rows - rows // 2 : 5]
            tuples[rows // 4 : rows // 3] = 77
            x, updates = dense([extent], dtypes.FLOAT32), dense([rows], dtypes.FLOAT32)
            label = f"{rows} rows into {extent}"
            yield scatter_case(label, reduce, x, tuples, updates, "drop", False, True)


@dataclass(frozen=True, kw_only=True)
class BlockSortSpec(RadixSpec):
    strategy = "sort_block"
    template = "cuda/sort_block.j2"
    record = BlockSortParams
    buffers = ("out_keys", "out_order", "keys")
    min_blocks = 1  # it runs alone, so it may have every register

    tiling_key: int = 26

    def cases(self) -> Iterator[Case]:
        for rows in (45, 1100, self.rounds * self.threads):
            yield from self.cases_of(rows)


@dataclass(frozen=True, kw_only=True)
class CountSpec(RadixSpec):
    strategy = "sort_count"
    template = "cuda/sort_count.j2"
    record = SortPassParams
    buffers = ("counts", "keys")

    tiling_key: int = 27


@dataclass(frozen=True, kw_only=True)
class ScanSpec(RadixSpec):
    """It sees no key, so `dtype` is that of the counts."""

    strategy = "sort_scan"
    template = "cuda/sort_scan.j2"
    record = SortPassParams
    buffers = ("counts",)
    batch = SCAN_ROWS_PER_THREAD

    tiling_key: int = 28

    def case_target(self, target: Target) -> Target:
        """More blocks than one warp scans."""
        return adjusted(super().case_target(target), multiprocessors=10)

    def cases(self) -> Iterator[Case]:
        yield from self.cases_of(10 * self.rounds * self.threads + 1)
        # More blocks than one step scans. Keys of one digit take just one pass.
        blocks = self.batch * self.threads // 32 + 1
        case = next(self.cases_of(blocks * LEAST_SHARE))
        small = self.case_target(CudaTarget())
        target = adjusted(small, multiprocessors=ceil_div(blocks, 2))
        yield replace(case, target=target)


@dataclass(frozen=True, kw_only=True)
class PlaceSpec(RadixSpec):
    strategy = "sort_place"
    template = "cuda/sort_place.j2"
    record = SortPassParams
    buffers = ("out_keys", "out_order", "keys", "order", "counts")
    min_blocks = SORT_BLOCKS_PER_MULTIPROCESSOR

    tiling_key: int = 29


def specs(matrix: Matrix) -> Iterator[RadixSpec]:
    """Keys and row numbers of 64 bits are emitted on demand."""
    for kind in (BlockSortSpec, CountSpec, PlaceSpec):
        for dtype in (dtypes.UINT16, dtypes.UINT32):
            yield kind(dtype=dtype)
    yield ScanSpec(dtype=dtypes.UINT32)


class SortedRows(NamedTuple):
    keys: View  # in order
    order: View  # the row that each came from


def keys_per_thread(key: DType, offset_bits: int) -> int:
    return SORT_BYTES_PER_THREAD // max(key.itemsize, offset_bits // 8)


def radix_sort(program: CudaProgram, keys: View, key_bits: int) -> SortedRows | None:
    """`keys` is a whole scratch array of numbers below 2^key_bits. It is used up.

    None if the kernels were not built.
    """
    rows, key = keys.size, keys.dtype
    bits = offset_width(program, 0, rows)
    number = dtypes.OF_SIZE[bits // 8]
    to = SortedRows(program.scratch([rows], key), program.scratch([rows], number))
    tile_rows = keys_per_thread(key, bits) * SORT_THREADS
    if rows <= tile_rows:
        whole = BlockSortSpec(dtype=key, offset_bits=bits)
        if not program.has(whole):
            return None
        pointers = [to.keys.pointer, to.order.pointer, keys.pointer]
        enqueue(program, whole, 1, pointers, BlockSortParams(rows, key_bits))
        return to

    params = _shared_out(program, rows, tile_rows)
    if not _has_passes(program, key, number, params.is_scanned):
        return None
    counts = program.scratch([params.shares + 1, SORT_THREADS], number)
    passes = ceil_div(key_bits, DIGIT_BITS)
    # The first pass reads no row numbers, so a lone one needs no room for them.
    source = SortedRows(keys, program.scratch([rows], number) if passes > 1 else keys)
    for done in range(passes):
        shift = params.shift + params.digit_bits
        digit_bits = ceil_div(key_bits - shift, passes - done)
        params = params._replace(shift=shift, digit_bits=digit_bits)
        _sort_by_digit(program, to, source, counts, params)
        spare = source
        source = to
        to = spare
    return source


def _has_passes(program: CudaProgram, key: DType, number: DType, scans: bool) -> bool:
    bits = 8 * number.itemsize
    return (
        program.has(CountSpec(dtype=key, offset_bits=bits))
        and program.has(PlaceSpec(dtype=key, offset_bits=bits))
        and (not scans or program.has(ScanSpec(dtype=number, offset_bits=bits)))
    )


def _shared_out(program: CudaProgram, rows: int, tile_rows: int) -> SortPassParams:
    """Each block takes one stretch of the rows, and all run at once."""
    few = min(MOST_UNSCANNED_BLOCKS, program.target.multiprocessors)
    many = SORT_BLOCKS_PER_MULTIPROCESSOR * program.target.multiprocessors
    most = few if rows <= few * tile_rows else many
    share = ceil_div(rows, most * SORT_THREADS) * SORT_THREADS
    block_rows = min(max(share, LEAST_SHARE), GREATEST_SHARE)
    blocks = ceil_div(rows, block_rows)
    return SortPassParams(rows, block_rows, blocks, blocks > few, 0, 0)


def _sort_by_digit(
    program: CudaProgram,
    to: SortedRows,
    source: SortedRows,
    counts: View,
    params: SortPassParams,
) -> None:
    bits = 8 * counts.dtype.itemsize
    counting = CountSpec(dtype=to.keys.dtype, offset_bits=bits)
    read = source.keys.pointer
    enqueue(program, counting, params.shares, [counts.pointer, read], params)
    if params.is_scanned:
        scan = ScanSpec(dtype=counts.dtype, offset_bits=bits)
        enqueue(program, scan, SORT_THREADS // 32, [counts.pointer], params)
    placing = PlaceSpec(dtype=to.keys.dtype, offset_bits=bits)
    written = [to.keys.pointer, to.order.pointer]
    pointers = [*written, read, source.order.pointer, counts.pointer]
    enqueue(program, placing, params.shares, pointers, params)
