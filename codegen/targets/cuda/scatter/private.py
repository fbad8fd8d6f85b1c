"""Many updates into few targets, reduced in shared memory first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ir.wire import U32, Count, Divisor32
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import LINE_BYTES, Pairing, numbered_axes
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.indexed import (
    KernelShape,
    LookupFields,
    SliceFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
    slice_fields,
)
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
)
from codegen.targets.cuda.picks import all_waiting, all_working
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.atomic import allowed_widths
from codegen.targets.cuda.scatter.base import (
    OUTLOOKS,
    SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    cell_type,
    is_favoured,
    scatter_case,
)
from codegen.targets.cuda.scatter.costs import Outlook
from codegen.targets.cuda.scatter.pools import (
    MOST_HOT,
    POOL_THREADS,
    PoolBands,
    pool_bands,
    pool_shares,
)
from codegen.targets.cuda.target import adjusted, overruled

WORD_TENTHS = 4  # of a multiprocessor's cycle, to reduce a word in shared memory
PIECE_BYTES = 16  # what it costs to read a band of a row apart from the rest
POOL_CYCLES = 2600  # to clear shared memory, and to begin to empty it


class PrivateParams(NamedTuple):
    pool_bytes: U32
    block_rows: Count
    bands: Annotated[Divisor32, "blocks that share their rows"]
    band_words: Divisor32
    crews: Annotated[U32, "in a block"]
    targets: Annotated[U32, "the slices of x"]
    copies: Annotated[U32, "of each; a power of two"]
    most_hot: Annotated[U32, "targets that get more copies"]
    hot_copies: U32
    marks_at: Annotated[U32, "in the pool, a byte for each target"]
    span: TableSpan
    target_axes: Annotated[Axes, "from a target's number to x"]
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class PrivateSpec(IndexedScatterSpec):
    strategy = "private"
    template = "cuda/scatter_private.j2"
    record = PrivateParams
    headers = ("partial_rows.h", "scatter_rows.h")  # type: ignore[assignment]
    threads = POOL_THREADS
    min_blocks = 1
    has_pool = True
    per_thread = 4

    tiling_key: int = 21

    def case_target(self, target: Target) -> Target:
        two = adjusted(super().case_target(target), multiprocessors=2)
        return overruled(two, private=True, hot_copies=True)

    def cases(self) -> Iterator[Case]:
        reduce, index, vec = self.reduce, self.index_type, self.vec_size
        dst, src = self.dtype, self.source
        tuples = draw_indices([11000], [41], index)
        x, updates = dense((41, vec), dst, vec), dense((11000, vec), src)
        yield scatter_case("histogram", reduce, x, tuples, updates)
        # The second block's rows are sorted. More are hot than get copies.
        targets = (150 << 10) // (3 * vec * self.cell.itemsize)
        tuples = draw_indices([5601], [targets], index)
        tuples[::2] = draw_indices([2801], [MOST_HOT + 3], index)
        tuples[2816:] = np.sort(tuples[2816:], axis=0)
        x, updates = dense((targets, 3 * vec), dst), dense((5601, 3 * vec), src)
        yield scatter_case("only the hot have copies", reduce, x, tuples, updates)
        targets = (160 << 10) // (2 * vec * self.cell.itemsize)
        tuples = draw_indices([2301], [targets], index)
        tuples[::9] = targets - 1
        x, updates = dense((targets, 3 * vec), dst), dense((2301, 3 * vec), src)
        yield scatter_case("in uneven bands", reduce, x, tuples, updates)
        x = flipped(dense((2, 2, 3 * vec), dst), 0, 1)
        updates = padded((1030, 3 * vec), src, vec)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([1030], [2, 2], index, bad=True)
            label, is_reported = f"bad indices, {bounds}", bounds == "defer"
            yield scatter_case(label, reduce, x, tuples, updates, bounds, is_reported)


def specs(matrix: Matrix) -> Iterator[PrivateSpec]:
    """The common flat sums. The rest is emitted on demand."""
    kinds = [(dtype, 1) for dtype in (dtypes.UINT32, dtypes.UINT64, *dtypes.FLOATS)]
    for rank in matrix.ranks or (1,):
        for dtype, vec_size in (*kinds, (dtypes.FLOAT32, 4)):
            for index_type in matrix.each_index_type:
                yield PrivateSpec(
                    reduce=Reduction.ADD,
                    dtype=dtype,
                    vec_size=vec_size,
                    rank=rank,
                    index_type=index_type,
                )


def _bands_for(
    program: CudaProgram, job: ScatterJob, vec_size: int
) -> PoolBands | None:
    row = job.lookup.table_slice
    return pool_bands(
        program.target,
        job.x_size // row.size,
        row.size // vec_size,
        vec_size * row.dtype.itemsize,
        vec_size * cell_type(row.dtype).itemsize,
    )


def _vec_sizes(job: ScatterJob) -> list[int]:
    """Widest first."""
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    widest = pairing.vec_size(lookup.table_step, lookup.slices_step)
    return allowed_widths(job.reduce, pairing.dst_type, widest)


@OUTLOOKS.at(20)
def outlook_of_private(program: CudaProgram, job: ScatterJob) -> Outlook | None:
    if not job.can_combine_first:
        return None
    for vec_size in _vec_sizes(job):
        bands = _bands_for(program, job, vec_size)
        if bands:
            cost = _cost_in_pools(program, job, bands, vec_size)
            return Outlook("private", cost, cost, cost)
    return None


def _cost_in_pools(
    program: CudaProgram, job: ScatterJob, bands: PoolBands, vec_size: int
) -> int:
    target, picks = program.target, job.picks
    pieces = picks.rows * bands.bands
    cycles = pieces * bands.words * WORD_TENTHS // 10
    working = max(costs.in_order(picks), all_working(target, cycles))
    working += pieces * PIECE_BYTES if bands.bands > 1 else 0
    stretches = min(ceil_div(picks.rows * bands.words, POOL_THREADS), bands.stretches)
    # Half of the multiprocessors can keep DRAM busy.
    working *= max(target.multiprocessors // (2 * stretches * bands.bands), 1)
    in_pools = stretches * job.x_size * job.lookup.table.dtype.itemsize
    emptying = costs.of_atomics(target, in_pools // LINE_BYTES, in_pools)
    return working + emptying + all_waiting(target, POOL_CYCLES)


@SCATTERS.at(20)
def plan_private(program: CudaProgram, job: ScatterJob) -> bool:
    """With the widest word that fits, and for which there is a kernel."""
    if job.scale is not None or not job.can_combine_first:
        return False
    if not is_favoured(program, job, "private"):
        return False
    for vec_size in _vec_sizes(job):
        bands = _bands_for(program, job, vec_size)
        if bands and _launch_private(program, job, bands, vec_size):
            return True
    return False


def _launch_private(
    program: CudaProgram, job: ScatterJob, bands: PoolBands, vec_size: int
) -> bool:
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    axes, crews = pairing.axes_in_words(vec_size), POOL_THREADS // bands.words
    targets = job.distinct(lookup.table).axes(0, lookup.batch_dims + lookup.depth)
    target_axes = numbered_axes(targets)
    needed = kernel_shape(program, lookup, axes)
    shape = KernelShape(max(needed.rank, len(target_axes)), needed.offset_bits)
    spec = PrivateSpec(
        rank=shape.rank,
        dtype=pairing.dst_type,
        vec_size=vec_size,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    share = ceil_div(lookup.rows, bands.stretches)
    block_rows = max(ceil_div(share, 32) * 32, crews)
    blocks = ceil_div(lookup.rows, block_rows) * bands.bands
    turns = min(ceil_div(block_rows, crews * spec.per_thread), 1 << 20)
    slot_bytes = bands.words * vec_size * spec.cell.itemsize
    shares = pool_shares(program.target, targets.size, slot_bytes, bands.words, turns)
    program.notes.append(
        f"each of {blocks} blocks reduces {bands.words * vec_size} items of every row"
        " into its own copy in shared memory"
    )
    numbers = View.dense(targets.shape, dtypes.UINT8).steps
    steps = numbers + (0,) * lookup.table_slice.rank
    numbered = replace(lookup, table=lookup.table.with_axes(lookup.table.shape, steps))
    params = PrivateParams(
        pool_bytes=shares.nbytes,
        block_rows=block_rows,
        bands=bands.bands,
        band_words=bands.words,
        crews=crews,
        targets=targets.size,
        copies=shares.copies,
        most_hot=shares.most_hot,
        hot_copies=shares.hot_copies,
        marks_at=shares.marks_at,
        span=lookup.table.span.counted_from(pairing.dst.offset),
        target_axes=axis_fields(target_axes),
        slice=slice_fields(axes),
        lookup=lookup_fields(numbered, job.bounds),
    )
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    return launch(program, spec, blocks, pointers, params, shape.flat_or_standard)
