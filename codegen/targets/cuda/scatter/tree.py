"""Reducing a scatter's sorted rows through a tree of partial results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import WORD_SIZES
from codegen.ir.view import Pointer, times
from codegen.ir.wire import U32, Count, Flag
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, count, numbered_axes
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.indexed import SliceFields, slice_fields
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
    offset_width,
)
from codegen.targets.cuda.scatter.base import (
    ReducingSpec,
    ScatterJob,
    cell_type,
    scatter_case,
)
from codegen.targets.cuda.scatter.keys import (
    BadKey,
    KeyBytes,
    keyed_slices,
    update_axes,
)
from codegen.targets.cuda.scatter.radix import SortedRows

FAN_IN_BITS = 3  # as in segments.h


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
    includes_self: Annotated[Flag, "whether x counts where there are updates"]
    is_mean: Annotated[Flag, "whether a sum is divided by its count"]


@dataclass(frozen=True, kw_only=True)
class SortedSpec(ReducingSpec):
    """A kernel that works on sorted keys."""

    record = SortedParams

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

    def cases(self) -> Iterator[Case]:
        yield from super().cases()
        tuples = draw_indices([90], [40], dtypes.INT32)
        x, updates = (dense((n, self.vec_size), self.dtype) for n in (40, 90))
        takes_mean = self.reduce == "add" and self.dtype.kind == "float"
        for reduce, include_self in (
            (self.reduce, False),
            ("mean", True),
            ("mean", False),
        ):
            if reduce == "mean" and not takes_mean:
                return
            label = f"{reduce}, include_self={include_self}"
            case = scatter_case(label, reduce, x, tuples, updates, deterministic=True)
            yield replace(case, options={**case.options, "include_self": include_self})


@dataclass(frozen=True, kw_only=True)
class LastSpec(SortedSpec):
    strategy = "last"
    template = "cuda/scatter_last.j2"
    buffers = ("x", "updates", "keys", "order")

    tiling_key: int = 25


def specs(matrix: Matrix) -> Iterator[SortedSpec]:
    """The usual ones. Larger sums fall to `segmented.py`; the rest come on demand."""
    for rank in matrix.top_ranks:
        for word in WORD_SIZES:
            for bits in (32, 64):
                dtype = dtypes.OF_SIZE[word]
                yield LastSpec(
                    reduce=Reduction.SET, dtype=dtype, rank=rank, offset_bits=bits
                )
        for kind in (PartialsSpec, SegmentsSpec):
            for dtype in dtypes.FLOATS:
                for vec in (1, 16 // cell_type(dtype).itemsize):
                    yield kind(
                        reduce=Reduction.ADD, dtype=dtype, vec_size=vec, rank=rank
                    )
            for dtype in (dtypes.FLOAT32, dtypes.FLOAT64):
                yield kind(reduce=Reduction.MUL, dtype=dtype, rank=rank)


def try_sorted_rows(program: CudaProgram, job: ScatterJob, rows: SortedRows) -> bool:
    """In place, with work only for the slices that get updates."""
    lookup, dtype = job.lookup, job.lookup.table.dtype
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    vec_size = pairing.vec_size(lookup.table_step, lookup.slices_step)
    program.notes.append(pairing.why_vec_size(lookup.table_step, lookup.slices_step))
    if job.reduce == Reduction.SET:
        return _try_words(program, job, rows, vec_size)
    widest = 16 // cell_type(dtype).itemsize
    if vec_size >= widest and _try_words(program, job, rows, widest):
        return True
    return _try_words(program, job, rows, 1)


def _try_words(
    program: CudaProgram, job: ScatterJob, rows: SortedRows, vec_size: int
) -> bool:
    lookup, dtype = job.lookup, job.lookup.table.dtype
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    axes, targets = pairing.axes_in_words(vec_size), keyed_slices(job, lookup.table)
    params = SortedParams(
        rows=lookup.rows,
        key_bytes=rows.keys.dtype.itemsize,
        order_bytes=rows.order.dtype.itemsize,
        bad_key=targets.size,
        level=0,
        first_node=0,
        first_child=0,
        key_axes=axis_fields(numbered_axes(targets)),
        row_axes=axis_fields(update_axes(lookup)),
        slice=slice_fields(axes),
        includes_self=job.include_self,
        is_mean=job.reduce == Reduction.MEAN,
    )
    rank = max(len(axes), len(params.key_axes), len(params.row_axes))
    threads = times(lookup.rows, count(axes))
    span = max(lookup.table.span.nbytes, lookup.slices.span.nbytes)
    bits = offset_width(program, span, threads)
    blocks = ceil_div(threads, SegmentsSpec.threads)
    inputs = [pairing.src, rows.keys.pointer, rows.order.pointer]
    if job.reduce == Reduction.SET:
        word = dtypes.OF_SIZE[vec_size * dtype.itemsize]
        last = LastSpec(rank=rank, dtype=word, offset_bits=bits, reduce=job.reduce)
        return launch(program, last, blocks, [pairing.dst, *inputs], params)

    reduce = Reduction.ADD if params.is_mean else job.reduce
    tree = PartialsSpec(
        rank=rank, dtype=dtype, vec_size=vec_size, offset_bits=bits, reduce=reduce
    )
    spec = SegmentsSpec(
        rank=rank, dtype=dtype, vec_size=vec_size, offset_bits=bits, reduce=reduce
    )
    partials = _build_tree(program, tree, inputs, params)
    if partials is None:
        return False
    return launch(program, spec, blocks, [pairing.dst, *inputs, partials], params)


def _build_tree(
    program: CudaProgram,
    spec: PartialsSpec,
    inputs: Sequence[Pointer],
    params: SortedParams,
) -> Pointer | None:
    """Partial results of ever more rows, a level to a launch."""
    heights = range(FAN_IN_BITS, params.rows.bit_length(), FAN_IN_BITS)
    levels = [params.rows >> height for height in heights]
    shape = [sum(levels), params.slice.words * spec.vec_size]
    partials = program.scratch(shape, cell_type(spec.dtype)).pointer
    for below in range(len(levels)):
        level = params._replace(
            level=below + 1,
            first_node=sum(levels[:below]),
            first_child=sum(levels[: max(below - 1, 0)]),
        )
        blocks = ceil_div(times(levels[below], params.slice.words), spec.threads)
        if not launch(program, spec, blocks, [partials, *inputs], level):
            return None
    return partials
