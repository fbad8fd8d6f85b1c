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
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
    slice_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.atomic import widest_atomic
from codegen.targets.cuda.scatter.base import (
    SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    scatter_case,
)
from codegen.targets.cuda.target import adjusted, overruled

MOST_SLOTS = 256  # as in hot_targets.h


class HotParams(NamedTuple):
    tasks: Annotated[Count, "each is one word of several rows"]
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
    shared_bytes = costs.HOT_CELL_BYTES + (13 << 10)

    tiling_key: int = 19

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """With five, the widest words would spill."""
        return 4 if self.word_bytes == 16 else 5

    @property
    def cells(self) -> int:
        return costs.HOT_CELL_BYTES // self.cell.itemsize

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


def _hot_pays(program: CudaProgram, job: ScatterJob) -> bool:
    if not costs.sample_pays(program.target, job.picks):
        return False
    row, size = job.lookup.table_slice, job.lookup.table.dtype.itemsize
    # Odd rows of halves have a kernel that adds them in whole words.
    has_words = size >= 4 or row.size == 1 or row.nbytes % 4 == 0
    return has_words and job.hot_rows >= costs.MIN_HOT_ROWS


@SCATTERS.at(25)
def plan_hot(program: CudaProgram, job: ScatterJob) -> bool:
    """A plan cannot see the indices, but the sample costs little where none is hot."""
    if job.scale is not None or not job.can_combine_first:
        return False
    lookup = job.lookup
    if not program.target.prefers("hot", _hot_pays(program, job)):
        return False
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    widest = pairing.vec_size(lookup.table_step, lookup.slices_step)
    vec_size = widest_atomic(job.reduce, pairing.dst_type, widest)
    axes = pairing.axes_in_words(vec_size)
    tasks = times(ceil_div(lookup.rows, HotSpec.per_thread), count(axes))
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
    blocks = min(resident, ceil_div(tasks, spec.threads))
    params = HotParams(
        tasks=tasks,
        sample_step=lookup.rows // blocks,
        slots=min(job.hot_rows, MOST_SLOTS),
        span=lookup.table.span.counted_from(pairing.dst.offset),
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    return launch(program, spec, blocks, pointers, params, shape.flat_or_standard)
