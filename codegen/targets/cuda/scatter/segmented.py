"""A scatter's sorted rows as segments, one for each slice of x."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds, Negative, Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.segments import Segments
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ir.wire import Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import numbered_axes
from codegen.targets.cuda.launch import CudaProgram, enqueue, offset_width
from codegen.targets.cuda.scatter.base import ScatterJob, try_copy_start
from codegen.targets.cuda.scatter.keys import KeyBytes, keyed_slices, update_axes
from codegen.targets.cuda.scatter.radix import SortedRows
from codegen.targets.cuda.segments.base import SegmentJob
from codegen.targets.cuda.segments.cases import sorted_scatter_cases
from codegen.targets.cuda.segments.walk import try_walk
from codegen.targets.cuda.spec import CudaSpec


class KeyOffsetsParams(NamedTuple):
    rows: Annotated[Count, "of the updates"]
    targets: Annotated[Count, "slices of x"]
    key_bytes: KeyBytes


@dataclass(frozen=True, kw_only=True)
class KeyOffsetsSpec(CudaSpec):
    strategy = "offsets"
    template = "cuda/scatter_offsets.j2"
    headers = ("dense_arrays.h", "segments.h")
    primitive = Primitive.SCATTER
    record = KeyOffsetsParams
    buffers = ("offsets", "keys")
    stretches = 0  # it is given only dense scratch

    op: str = "scatter_nd"
    tiling_key: int = 62
    rank: int = 1
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"scatter_offsets_o{self.offset_bits}"

    @property
    def group(self) -> str:
        return "scatter_sorted"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys((*dtypes.FLOATS, dtypes.COMPLEX64, dtypes.COMPLEX128), 1)

    def cases(self) -> Iterator[Case]:
        return sorted_scatter_cases(17)


def specs(matrix: Matrix) -> Iterator[KeyOffsetsSpec]:
    yield KeyOffsetsSpec()


def try_as_segments(program: CudaProgram, job: ScatterJob, rows: SortedRows) -> bool:
    """For slices that are evenly spaced, in the result and in the updates."""
    lookup = job.lookup
    targets = keyed_slices(job, lookup.table)
    to, source = numbered_axes(targets), update_axes(lookup)
    if job.reduce in (Reduction.SET, Reduction.MUL) or max(len(to), len(source)) > 1:
        return False
    out = _stacked(lookup.table_slice, targets.size, to[0].dst if to else 0)
    updates = _stacked(lookup.one_slice, lookup.rows, source[0].src if source else 0)
    start = _start_as_rows(job)
    if start is None and not try_copy_start(program, job):
        return False
    offsets = _find_offsets(program, rows.keys, targets.size)
    if offsets is None:
        return False
    segments = Segments(
        offsets, job.reduce, rows.order, None, Bounds.DROP, Negative.WRAP
    )
    first = out if start is None else start
    if job.adds_in_place:
        return try_walk(
            program, SegmentJob(out, updates, segments, out, False, is_added=True)
        )
    return try_walk(
        program, SegmentJob(out, updates, segments, first, job.include_self)
    )


def _stacked(one: View, rows: int, stride: int) -> View:
    return one.with_axes((rows, *one.shape), (stride, *one.strides))


def _start_as_rows(job: ScatterJob) -> View | None:
    """x, if the walk can read it where it is. That spares a copy."""
    firsts = keyed_slices(job, job.start)
    one, axes = job.start.axes(firsts.rank, job.start.rank), numbered_axes(firsts)
    if len(axes) > 1 or one.steps != job.lookup.table_slice.steps:
        return None
    return _stacked(one, firsts.size, axes[0].dst if axes else 0)


def _find_offsets(program: CudaProgram, keys: View, targets: int) -> View | None:
    bits = offset_width(program, 0, max(keys.size, targets + 1))
    spec = KeyOffsetsSpec(offset_bits=bits)
    if not program.has(spec):
        return None
    offsets = program.scratch([targets + 1], dtypes.OF_SIZE[bits // 8])
    params = KeyOffsetsParams(keys.size, targets, keys.dtype.itemsize)
    blocks = ceil_div(offsets.size, spec.threads)
    enqueue(program, spec, blocks, [offsets.pointer, keys.pointer], params)
    return offsets
