"""Many updates, with the hot targets combined in shared memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Target
from codegen.ir.view import times
from codegen.ir.wire import U32, Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, count
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy.costs import WARP
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
    slice_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.picks import all_waiting
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.atomic import widest_atomic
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
from codegen.targets.cuda.target import adjusted, overruled

MOST_SLOTS = 256  # as in hot_targets.h
# A block keeps hot rows in this much. With room for fewer, it is no protection.
HOT_CELL_BYTES = 20 << 10
MIN_HOT_ROWS = 3
LATE_SHARE = 8  # one in so many tasks is left to late blocks
SAMPLE_CYCLES = 5000  # before a block knows which of its targets are hot


class HotParams(NamedTuple):
    tasks: Annotated[Count, "each is one word of several rows"]
    lanes: Annotated[U32, "of a warp, whose tasks have rows"]
    early_tasks: Count
    early_blocks: Annotated[U32, "if there are late ones, there are as many of those"]
    sample_step: Annotated[Count, "rows from one block's sample to the next"]
    slots: Annotated[U32, "rows that the cells hold"]
    span: TableSpan
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class HotSpec(IndexedScatterSpec):
    strategy = "hot"
    template = "cuda/scatter_hot.j2"
    record = HotParams
    headers = ("cells.h", "hot_targets.h", "scatter_rows.h")  # type: ignore[assignment]
    stretches = 2
    per_thread = 4
    shared_bytes = HOT_CELL_BYTES + (13 << 10)

    tiling_key: int = 19

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """With five, the widest words would spill."""
        return 4 if self.word_bytes == 16 else 5

    @property
    def cells(self) -> int:
        return HOT_CELL_BYTES // self.cell.itemsize

    def case_target(self, target: Target) -> Target:
        two_blocks = adjusted(
            super().case_target(target), multiprocessors=2, shared_bytes=0
        )
        return overruled(two_blocks, private=False, hot=True)

    def cases(self) -> Iterator[Case]:
        reduce, index, vec = self.reduce, self.index_type, self.vec_size
        tuples = draw_indices([1300], [120], index)
        x, updates = dense((120, vec), self.dtype, vec), dense((1300, vec), self.source)
        yield scatter_case("none is hot", reduce, x, np.sort(tuples, 0), updates)
        tuples[::13], tuples[101:123] = 7, 5
        yield scatter_case("some are hot", reduce, x, tuples, updates)
        x = dense((120, 3 * vec), self.dtype, vec)
        updates = dense((1300, 3 * vec), self.source)
        yield scatter_case("idle lanes", reduce, x, tuples, updates)
        row = (self.cells // (3 * vec) - 1) * vec
        x, updates = padded((5, row), self.dtype, vec), padded((1, row), self.source)
        tuples = np.resize(np.array([4, 0, 4, 1, 4, 2], index.numpy), (50, 1))
        yield scatter_case("more are hot than fit", reduce, x, tuples, updates)
        x = flipped(padded((3, 2, vec), self.dtype, vec, vec), 0)
        updates = flipped(padded((41, vec), self.source, vec), 0)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([41], [3, 2], index, bad=True)
            label, is_reported = f"bad indices, {bounds}", bounds == "defer"
            yield scatter_case(label, reduce, x, tuples, updates, bounds, is_reported)


def specs(matrix: Matrix) -> Iterator[HotSpec]:
    """The common flat sums. The rest is emitted on demand."""
    single, double = dtypes.FLOAT32, dtypes.FLOAT64
    for rank in matrix.ranks or (1,):
        for dtype, vec_size in ((single, 1), (single, 4), (double, 1)):
            for index_type in matrix.each_index_type:
                yield HotSpec(
                    reduce=Reduction.ADD,
                    dtype=dtype,
                    vec_size=vec_size,
                    rank=rank,
                    index_type=index_type,
                )


def _room_for_rows(job: ScatterJob) -> int:
    row = job.lookup.table_slice
    return min(HOT_CELL_BYTES // cell_type(row.dtype).itemsize // row.size, MOST_SLOTS)


def _lanes_for(words: int) -> int:
    """A row that two warps share takes L2 two requests, so a few lanes may idle."""
    return WARP - WARP % words if WARP % words <= 2 else WARP


@OUTLOOKS.at(25)
def outlook_of_hot(program: CudaProgram, job: ScatterJob) -> Outlook | None:
    if not job.can_combine_first or _room_for_rows(job) < MIN_HOT_ROWS:
        return None
    row, size = job.lookup.table_slice, job.lookup.table.dtype.itemsize
    if size < 4 and row.size > 1 and row.nbytes % 4:
        return None  # odd rows of halves have a kernel that adds them in whole words
    target, picks = program.target, job.picks
    ordered, sample = costs.in_order(picks), all_waiting(target, SAMPLE_CYCLES)
    even = costs.in_bands(target, picks, picks.row_bytes)
    # Where x has more rows than there are updates, few calls have a hot one.
    if picks.rows < picks.x_rows and even < 10 * sample:
        return None
    # The hot rows spare L2 a quarter of its atomics, and half of its misses.
    missing = ordered + picks.fetched_again(target)
    skewed = max(missing, costs.in_l2(target, picks) * 3 // 4)
    return Outlook("hot", ordered + sample, even + sample, skewed + sample)


@SCATTERS.at(25)
def plan_hot(program: CudaProgram, job: ScatterJob) -> bool:
    if job.scale is not None or not job.can_combine_first:
        return False
    if not is_favoured(program, job, "hot"):
        return False
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    widest = pairing.vec_size(lookup.table_step, lookup.slices_step)
    vec_size = widest_atomic(job.reduce, pairing.dst_type, widest)
    axes = pairing.axes_in_words(vec_size)
    lanes = _lanes_for(count(axes))
    words = times(ceil_div(lookup.rows, HotSpec.per_thread), count(axes))
    tasks = times(ceil_div(words, lanes), WARP)
    shape = kernel_shape(program, lookup, axes)
    spec = HotSpec(
        rank=shape.rank,
        dtype=pairing.dst_type,
        vec_size=vec_size,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    program.notes.append("blocks combine the rows that recur most in shared memory")
    resident = program.target.resident_blocks(spec.min_blocks, spec.shared_bytes)
    early = min(resident, ceil_div(tasks, spec.threads))
    rounds = tasks // (early * spec.threads)
    late_rounds = rounds // LATE_SHARE
    early_tasks = (rounds - late_rounds) * early * spec.threads
    blocks = 2 * early if late_rounds else early
    params = HotParams(
        tasks=tasks,
        lanes=lanes,
        early_tasks=early_tasks if late_rounds else tasks,
        early_blocks=early,
        sample_step=lookup.rows // blocks,
        slots=_room_for_rows(job),
        span=lookup.table.span.counted_from(pairing.dst.offset),
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    return launch(program, spec, blocks, pointers, params, shape.flat_or_standard)
