"""Many updates into an array that fits shared memory, reduced there first."""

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
from codegen.ir.wire import U32, Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, count, numbered_axes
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
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.atomic import atomic_widths
from codegen.targets.cuda.scatter.base import (
    POOL_THREADS,
    SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    scatter_case,
)
from codegen.targets.cuda.target import adjusted, overruled

MOST_COPIES = 32
# With this many threads on the words of all its copies, a hot target holds up none.
THREADS_FOR_COPIES = 128
MOST_HOT = 32
# A pool this large takes as long to clear and to read as a turn of all threads.
TURN_BYTES = 32 << 10


class PrivateParams(NamedTuple):
    pool_bytes: U32
    block_rows: Count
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


class PoolShares(NamedTuple):
    """How a block's pool is shared out among the targets."""

    copies: int
    most_hot: int
    hot_copies: int
    marks_at: int
    nbytes: int


def _power_of_two_in(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


def _pool_shares(
    program: CudaProgram, targets: int, slot_bytes: int, words: int, turns: int
) -> PoolShares:
    target, x_bytes = program.target, targets * slot_bytes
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


def suits_private(program: CudaProgram, job: ScatterJob) -> bool:
    target = program.target
    if not job.fits_pool(target) or not job.can_combine_first:
        return False
    picks = job.picks
    blocks = ceil_div(picks.rows * picks.row_bytes, PrivateSpec.threads * 4)
    own = costs.in_pools(target, picks, min(blocks, target.multiprocessors))
    is_large = job.lookup.slices.nbytes >= target.tuned_from_bytes
    return target.prefers(
        "private", is_large and own < costs.with_atomics(target, picks)
    )


@SCATTERS.at(20)
def plan_private(program: CudaProgram, job: ScatterJob) -> bool:
    """With the widest word for which there is a kernel."""
    if job.scale is not None or not suits_private(program, job):
        return False
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    widest = pairing.vec_size(lookup.table_step, lookup.slices_step)
    for vec_size in atomic_widths(job.reduce, pairing.dst_type):
        if vec_size <= widest and _launch_private(program, job, pairing, vec_size):
            return True
    return False


def _launch_private(
    program: CudaProgram, job: ScatterJob, pairing: Pairing, vec_size: int
) -> bool:
    lookup, axes = job.lookup, pairing.axes_in_words(vec_size)
    crews = PrivateSpec.threads // count(axes)
    if not crews:
        return False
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
    share = ceil_div(lookup.rows, program.target.multiprocessors)
    block_rows = max(ceil_div(share, 32) * 32, crews)
    blocks = ceil_div(lookup.rows, block_rows)
    turns = min(ceil_div(block_rows, crews * spec.per_thread), 1 << 20)
    slot_bytes = lookup.table_slice.size * spec.cell.itemsize
    shares = _pool_shares(program, targets.size, slot_bytes, count(axes), turns)
    program.notes.append(
        f"x fits shared memory, so each of {blocks} blocks reduces into its own copy"
    )
    numbers = View.dense(targets.shape, dtypes.UINT8).steps
    steps = numbers + (0,) * lookup.table_slice.rank
    numbered = replace(lookup, table=lookup.table.with_axes(lookup.table.shape, steps))
    params = PrivateParams(
        pool_bytes=shares.nbytes,
        block_rows=block_rows,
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
