"""The deterministic scatter: sort the rows by target, then reduce each segment."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
    Spec,
)
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive
from codegen.ir.view import Pointer, View
from codegen.ir.wire import U32, Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    Axis,
    Pairing,
    count,
    merge,
    numbered_axes,
)
from codegen.layout.lookup import Lookup
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy.select import try_copy
from codegen.targets.cuda.indexed import (
    IndexSpec,
    LookupFields,
    SliceFields,
    kernel_shape,
    lookup_fields,
    slice_fields,
)
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
    offset_width,
)
from codegen.targets.cuda.scatter.base import (
    SCATTERS,
    ReducingSpec,
    ScatterJob,
    scatter_case,
)
from codegen.targets.cuda.scatter.radix import SortedRows, radix_sort

FAN_IN_BITS = 3  # as in segments.h


KeyBytes = Annotated[U32, "2, 4 or 8"]
BadKey = Annotated[Count, "marks a row to skip"]


class KeysParams(NamedTuple):
    key_bytes: KeyBytes
    bad_key: BadKey
    lookup: LookupFields


class SortedParams(NamedTuple):
    rows: Annotated[Count, "of the updates"]
    key_bytes: KeyBytes
    order_bytes: Annotated[U32, "of a row's number: 4 or 8"]
    bad_key: BadKey
    level: Annotated[U32, "of the tree, when building one"]
    first_node: Annotated[Count, "where that level is stored"]
    first_child: Annotated[Count, "and the level below"]
    key_axes: Annotated[Axes, "from a key to x"]
    row_axes: Annotated[Axes, "from a row's number to the updates"]
    slice: SliceFields


@dataclass(frozen=True, kw_only=True)
class KeysSpec(IndexSpec):
    strategy = "keys"
    template = "cuda/scatter_keys.j2"
    primitive = Primitive.SCATTER
    record = KeysParams
    needs_scratch = True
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


@dataclass(frozen=True, kw_only=True)
class SortedSpec(ReducingSpec):
    """A kernel that works on sorted keys."""

    record = SortedParams
    needs_scratch = True

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("segments.h",) if self.reduce == "set" else ("reduce.h", "segments.h")

    @property
    def name(self) -> str:
        return f"scatter_{self.strategy}_{self.items}_r{self.rank}_o{self.offset_bits}"

    @property
    def group(self) -> str:
        return "scatter_sorted"

    def cases(self) -> Iterator[Case]:
        reduce, dtype, vec = self.reduce, self.dtype, self.vec_size
        # Segments of about 1 to 600 rows reach three levels of the tree.
        tuples = draw_indices([1200], [40], dtypes.INT32)
        tuples[1::2], tuples[2::6], tuples[4::36] = 7, 39, 0
        x, updates = dense((40, 3 * vec), dtype, vec), dense(
            (1200, 3 * vec), dtype, vec
        )
        yield scatter_case(
            "long segments", reduce, x, tuples, updates, deterministic=True
        )
        tuples = draw_indices([8, 16], [2, 2], dtypes.INT32, bad=True)
        x = flipped(padded((2, 2, 2, vec), dtype, vec), 0, 2)
        updates = flipped(padded((8, 16, 2, vec), dtype, 3 * vec), 1)
        yield scatter_case(
            "planes, bad indices",
            reduce,
            x,
            tuples,
            updates,
            "drop",
            deterministic=True,
        )
        if self.word_bytes <= 4:
            tuples = draw_indices([40], [70000], dtypes.INT32)
            tuples[:20:2], tuples[1:20:2] = 5, 5 + 2**16
            x, updates = dense([70000], dtype), dense([40], dtype)
            yield scatter_case(
                "4-byte keys", reduce, x, tuples, updates, deterministic=True
            )


@dataclass(frozen=True, kw_only=True)
class PartialsSpec(SortedSpec):
    strategy = "partials"
    template = "cuda/scatter_partials.j2"
    buffers = ("partials", "updates", "keys", "order")

    tiling_key: int = 23


@dataclass(frozen=True, kw_only=True)
class SegmentsSpec(SortedSpec):
    strategy = "segments"
    template = "cuda/scatter_segments.j2"
    buffers = ("x", "updates", "keys", "order", "partials")

    tiling_key: int = 24


@dataclass(frozen=True, kw_only=True)
class LastSpec(SortedSpec):
    strategy = "last"
    template = "cuda/scatter_last.j2"
    buffers = ("x", "updates", "keys", "order")

    tiling_key: int = 25


def _sum_type(dtype: DType) -> DType:
    return dtypes.FLOAT32 if dtype.itemsize == 2 else dtype


def specs(matrix: Matrix) -> Iterator[Spec]:
    """Sums and "set" with 32-bit offsets. The rest is emitted on demand."""
    for rank in matrix.top_ranks:
        for index_type in matrix.each_index_type:
            yield KeysSpec(rank=rank, index_type=index_type)
        for word in WORD_SIZES:
            yield LastSpec(reduce=Reduction.SET, dtype=dtypes.OF_SIZE[word], rank=rank)
        for dtype in dtypes.FLOATS:
            for vec in (1, 16 // _sum_type(dtype).itemsize):
                for kind in (PartialsSpec, SegmentsSpec):
                    yield kind(
                        reduce=Reduction.ADD,
                        dtype=dtype,
                        vec_size=vec,
                        rank=rank,
                    )


@SCATTERS.at(10)
def plan_sorted(program: CudaProgram, job: ScatterJob) -> bool:
    """Only asked where there is scratch memory, so where every kernel can be had."""
    if not job.needs_order:
        return False
    lookup, dtype = job.lookup, job.lookup.table.dtype
    if job.cast_from:
        cast = program.scratch(lookup.slices.shape, dtype)
        try_copy(program, Pairing.of(cast, lookup.slices))
        lookup = replace(lookup, slices=cast)
    rows = _sort_rows(program, lookup, job.bounds)
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    vec_size = pairing.vec_size(lookup.table_step, lookup.slices_step)
    if job.reduce != Reduction.SET:
        widest = 16 // _sum_type(dtype).itemsize
        vec_size = widest if vec_size >= widest else 1
    program.notes.append(pairing.why_vec_size(lookup.table_step, lookup.slices_step))
    program.notes.append("rows are sorted by target, so every run gives the same bits")

    axes = pairing.axes_in_words(vec_size)
    row_axes = [Axis(axis.extent, axis.slice_stride, 0) for axis in lookup.row_axes]
    params = SortedParams(
        rows=lookup.rows,
        key_bytes=rows.keys.dtype.itemsize,
        order_bytes=rows.order.dtype.itemsize,
        bad_key=lookup.indexed.size,
        level=0,
        first_node=0,
        first_child=0,
        key_axes=axis_fields(numbered_axes(lookup.indexed)),
        row_axes=axis_fields(merge(row_axes)),
        slice=slice_fields(axes),
    )
    rank = max(len(axes), len(params.key_axes), len(params.row_axes))
    threads = lookup.rows * count(axes)
    span = max(lookup.table.span.nbytes, lookup.slices.span.nbytes)
    bits = offset_width(program, span, threads)
    blocks = ceil_div(threads, SegmentsSpec.threads)
    inputs = [pairing.src, rows.keys.pointer, rows.order.pointer]
    if job.reduce == Reduction.SET:
        word = dtypes.OF_SIZE[vec_size * dtype.itemsize]
        last = LastSpec(rank=rank, dtype=word, offset_bits=bits, reduce=job.reduce)
        return launch(program, last, blocks, [pairing.dst, *inputs], params)

    tree = PartialsSpec(
        rank=rank, dtype=dtype, vec_size=vec_size, offset_bits=bits, reduce=job.reduce
    )
    partials = _build_tree(program, tree, inputs, params)
    spec = SegmentsSpec(
        rank=rank, dtype=dtype, vec_size=vec_size, offset_bits=bits, reduce=job.reduce
    )
    return launch(program, spec, blocks, [pairing.dst, *inputs, partials], params)


def _build_tree(
    program: CudaProgram,
    spec: PartialsSpec,
    inputs: Sequence[Pointer],
    params: SortedParams,
) -> Pointer:
    """Partial results of ever more rows, a level to a launch."""
    heights = range(FAN_IN_BITS, params.rows.bit_length(), FAN_IN_BITS)
    levels = [params.rows >> height for height in heights]
    shape = [sum(levels), params.slice.words * spec.vec_size]
    partials = program.scratch(shape, _sum_type(spec.dtype)).pointer
    for below in range(len(levels)):
        level = params._replace(
            level=below + 1,
            first_node=sum(levels[:below]),
            first_child=sum(levels[: max(below - 1, 0)]),
        )
        blocks = ceil_div(levels[below] * params.slice.words, spec.threads)
        launch(program, spec, blocks, [partials, *inputs], level)
    return partials


def _sort_rows(program: CudaProgram, lookup: Lookup, bounds: Bounds) -> SortedRows:
    targets = lookup.indexed.size
    key_bytes = 2
    while targets.bit_length() > 8 * key_bytes:
        key_bytes *= 2
    keys = program.scratch([lookup.rows], dtypes.OF_SIZE[key_bytes])
    numbered = replace(
        lookup.without_data(), table=View.dense(lookup.indexed.shape, dtypes.UINT8)
    )
    shape = kernel_shape(program, numbered, [])
    spec = KeysSpec(
        rank=shape.rank, index_type=lookup.indices.dtype, offset_bits=shape.offset_bits
    )
    params = KeysParams(key_bytes, targets, lookup_fields(numbered, bounds))
    pointers = [keys.pointer, lookup.indices.pointer, FAULT_RECORD]
    launch(program, spec, ceil_div(lookup.rows, spec.threads), pointers, params)
    # Clipped indices are never bad.
    greatest = max(targets - 1, 1) if bounds == Bounds.CLIP else targets
    return radix_sort(program, keys, greatest.bit_length())
