"""Sorting a scatter's rows by the slice of x that each goes to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ir.wire import U32, Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Axis, merge
from codegen.layout.lookup import Lookup
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense
from codegen.targets.cuda.indexed import (
    IndexSpec,
    LookupFields,
    kernel_shape,
    lookup_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.scatter.base import ScatterJob, scatter_case
from codegen.targets.cuda.scatter.radix import SortedRows, radix_sort

KeyBytes = Annotated[U32, "2, 4 or 8"]
BadKey = Annotated[Count, "marks a row to skip"]


class KeysParams(NamedTuple):
    key_bytes: KeyBytes
    bad_key: BadKey
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class KeysSpec(IndexSpec):
    strategy = "keys"
    template = "cuda/scatter_keys.j2"
    primitive = Primitive.SCATTER
    record = KeysParams
    buffers = ("keys", "indices", "fault")

    op: str = "scatter_nd"
    tiling_key: int = 22
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"scatter_keys_{self.suffix}"

    @property
    def group(self) -> str:
        return "scatter_sorted"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    def cases(self) -> Iterator[Case]:
        u8 = dtypes.UINT8
        for extents, bounds in (([9], "defer"), ([5, 7], "clip"), ([70000], "drop")):
            tuples = draw_indices([300], extents, self.index_type, bad=True)
            x, updates = dense(extents, u8), dense([300], u8)
            label = f"into {extents}, {bounds}"
            yield scatter_case(
                label, "set", x, tuples, updates, bounds, bounds == "defer", True
            )


def specs(matrix: Matrix) -> Iterator[KeysSpec]:
    for rank in matrix.top_ranks:
        for index_type in matrix.each_index_type:
            yield KeysSpec(rank=rank, index_type=index_type)


def keyed_slices(job: ScatterJob, table: View) -> View:
    """The first item of each slice of the table or of `start`, by key."""
    return job.distinct(table).axes(0, job.lookup.batch_dims + job.lookup.depth)


def update_axes(lookup: Lookup) -> tuple[Axis, ...]:
    """From a row's number to its slice of the updates, as the source's strides."""
    return merge([Axis(axis.extent, axis.slice_stride, 0) for axis in lookup.row_axes])


def sort_by_target(program: CudaProgram, job: ScatterJob) -> SortedRows | None:
    """None if a kernel was not built."""
    lookup = job.lookup
    numbers = View.dense(keyed_slices(job, lookup.table).shape, dtypes.UINT8)
    targets, key_bytes = numbers.size, 2
    while targets.bit_length() > 8 * key_bytes:
        key_bytes *= 2
    keys = program.scratch([lookup.rows], dtypes.OF_SIZE[key_bytes])
    table = numbers.with_axes(lookup.table.shape[: numbers.rank], numbers.steps)
    numbered = replace(lookup.without_data(), table=table)
    shape = kernel_shape(program, numbered, [])
    spec = KeysSpec(
        rank=shape.rank, index_type=lookup.indices.dtype, offset_bits=shape.offset_bits
    )
    params = KeysParams(key_bytes, targets, lookup_fields(numbered, job.bounds))
    pointers = [keys.pointer, lookup.indices.pointer, FAULT_RECORD]
    if not launch(program, spec, ceil_div(lookup.rows, spec.threads), pointers, params):
        return None
    skips_none = job.bounds == Bounds.CLIP and not lookup.skips_negative
    greatest = max(targets - 1, 1) if skips_none else targets
    return radix_sort(program, keys, greatest.bit_length())
