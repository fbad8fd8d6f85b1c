"""Many updates into a small array, reduced in shared memory first."""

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
from codegen.layout.axes import (
    merge,
    numbered_axes,
    paired_axes,
)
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
from codegen.targets.cuda.scatter.base import (
    SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    cell_type,
    scatter_case,
)
from codegen.targets.cuda.scatter.hot import hot_pays
from codegen.targets.cuda.target import adjusted, overruled

SHARED_BYTES = 40 << 10
BLOCKS_PER_MULTIPROCESSOR = 5  # as many as that much shared memory allows on sm_90
MIN_UPDATES_PER_ITEM = 64
# From this width, the kernel for hot rows does better but on evenly drawn indices.
WIDE_ROW_ITEMS = 4


class PrivateParams(NamedTuple):
    items: Annotated[Count, "of the updates"]
    cells: Annotated[U32, "the items of x, in C order"]
    copies: Annotated[U32, "of each cell; a power of two"]
    span: TableSpan
    cell_axes: Annotated[Axes, "from a cell's number to x"]
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class PrivateSpec(IndexedScatterSpec):
    strategy = "private"
    template = "cuda/scatter_private.j2"
    record = PrivateParams
    headers = ("scatter_rows.h",)
    per_thread = 4
    min_blocks = BLOCKS_PER_MULTIPROCESSOR
    shared_bytes = SHARED_BYTES

    tiling_key: int = 21

    def case_target(self, target: Target) -> Target:
        one = adjusted(super().case_target(target), multiprocessors=1)
        return overruled(one, private=True)

    def cases(self) -> Iterator[Case]:
        reduce, index, dst, src = self.reduce, self.index_type, self.dtype, self.source
        tuples = draw_indices([11000], [41], index)
        yield scatter_case(
            "histogram", reduce, dense([41], dst, 1), tuples, dense([11000], src)
        )
        x, in_order = dense((700, 2), dst), np.sort(draw_indices([1500], [9], index), 0)
        yield scatter_case("sorted", reduce, x, in_order, dense((1500, 2), src))
        if self.cell.itemsize == 8 and self.rank == 1:  # others need more updates
            columns = SHARED_BYTES // (2 * 32 * 8)  # two rows, 32 copies
            x, tuples = dense((2, columns), dst), draw_indices([512], [2], index)
            updates = dense((512, columns), src)
            yield scatter_case("shared memory full", reduce, x, tuples, updates)
        x, updates = flipped(dense((2, 2, 3), dst), 0, 1, 2), padded((1030, 3), src)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([1030], [2, 2], index, bad=True)
            yield scatter_case(
                f"bad indices, {bounds}",
                reduce,
                x,
                tuples,
                updates,
                bounds,
                bounds == "defer",
            )


def specs(matrix: Matrix) -> Iterator[PrivateSpec]:
    """The common flat sums. The rest is emitted on demand."""
    for rank in matrix.ranks or (1,):
        for dtype in (dtypes.UINT32, dtypes.UINT64, *dtypes.FLOATS):
            for index_type in matrix.each_index_type:
                yield PrivateSpec(
                    reduce=Reduction.ADD,
                    dtype=dtype,
                    rank=rank,
                    index_type=index_type,
                )


def suits_private(program: CudaProgram, job: ScatterJob) -> bool:
    updates, cell = job.lookup.slices, cell_type(job.lookup.table.dtype)
    if job.x_size > PrivateSpec.shared_bytes // cell.itemsize:
        return False
    pays = (
        updates.nbytes >= program.target.tuned_from_bytes
        and updates.size // MIN_UPDATES_PER_ITEM >= job.x_size
        and not (
            job.lookup.table_slice.size >= WIDE_ROW_ITEMS and hot_pays(program, job)
        )
    )
    return job.can_combine_first and program.target.prefers("private", pays)


@SCATTERS.at(20)
def plan_private(program: CudaProgram, job: ScatterJob) -> bool:
    if job.scale is not None or not suits_private(program, job):
        return False
    lookup, x, updates = job.lookup, job.distinct(job.lookup.table), job.lookup.slices
    cells = View.dense(x.shape, dtypes.UINT8)
    in_cells = replace(lookup, table=cells.with_axes(lookup.table.shape, cells.steps))
    axes = merge(paired_axes(in_cells.table_slice, lookup.one_slice)[::-1])
    cell_axes = numbered_axes(x)
    needed = kernel_shape(program, lookup, axes)
    shape = KernelShape(max(needed.rank, len(cell_axes)), needed.offset_bits)
    spec = PrivateSpec(
        rank=shape.rank,
        dtype=x.dtype,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    room = spec.shared_bytes // (x.size * spec.cell.itemsize)
    multiprocessors = program.target.multiprocessors
    blocks = min(
        program.target.resident_blocks(spec.min_blocks, spec.shared_bytes),
        ceil_div(updates.size, spec.threads * spec.per_thread),
        # Each adds all its cells to x.
        max(multiprocessors, updates.size // (8 * x.size)),
    )
    program.notes.append(
        f"x is small, so each of {blocks} blocks reduces into its own copy"
    )
    params = PrivateParams(
        items=updates.size,
        cells=x.size,
        copies=min(32, 1 << (room.bit_length() - 1)),
        span=x.span.counted_from(x.offset),
        cell_axes=axis_fields(cell_axes),
        slice=slice_fields(axes),
        lookup=lookup_fields(in_cells, job.bounds),
    )
    pointers = [x.pointer, updates.pointer, lookup.indices.pointer, FAULT_RECORD]
    return launch(program, spec, blocks, pointers, params, shape.flat_or_standard)
