"""The general scatter: a store or an atomic for each word."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    STANDARD_RANK,
    WORD_SIZES,
)
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES
from codegen.ir.wire import Divisor
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    LINE_BYTES,
    Pairing,
    count,
)
from codegen.targets.case_indices import distinct_indices, draw_indices, edge_floats
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
    shapes_to_build,
    slice_fields,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.base import (
    IndexedScatterSpec,
    ScatterJob,
    forms,
    scatter_case,
)
from codegen.targets.cuda.target import adjusted, overruled


class RowBands(NamedTuple):
    """Threads count through a band's words, then the groups of rows, then the bands."""

    words: Annotated[Divisor, "of a slice, in one band"]
    groups: Divisor


class ScatterParams(NamedTuple):
    bands: RowBands
    span: TableSpan
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class AtomicSpec(IndexedScatterSpec):
    strategy = "atomic"
    template = "cuda/scatter_atomic.j2"
    stretches = 1
    record = ScatterParams
    headers = ("scatter_rows.h",)

    tiling_key: int = 20

    @property
    def name(self) -> str:
        return f"scatter_{self.items}_{self.suffix}"

    @property
    def group(self) -> str:
        kind = "float" if self.dtype.kind in ("float", "complex") else "int"
        return f"scatter_{self.reduce}" + ("" if self.reduce == "set" else f"_{kind}")

    @property
    def per_thread(self) -> int:
        """Rows. A compare-and-swap waits for each, so it gains little from more."""
        adds = self.reduce == Reduction.ADD and self.dtype.itemsize >= 2
        return 4 if adds or self.reduce == Reduction.SET else 2

    def case_target(self, target: Target) -> Target:
        general = adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)
        return overruled(general, hot=False, halves=False, bands=True)

    def cases(self) -> Iterator[Case]:
        reduce, index, vec = self.reduce, self.index_type, self.vec_size
        dst, src = self.dtype, self.source

        rows = 87 * self.per_thread + 1
        if reduce == "set":
            tuples = (
                distinct_indices(rows, [100, 4], index)
                if self.rank > 1
                else distinct_indices(99, [100], index)
            )
            x = padded((100, 4, 3 * vec)[:: 1 if self.rank > 1 else 2], dst, vec, vec)
        else:
            tuples, x = draw_indices([rows], [101], index), dense(
                (101, 3 * vec), dst, vec
            )
            tuples[: rows // 2] = np.sort(tuples[: rows // 2], axis=0)
        updates = dense((len(tuples), 3 * vec), src, vec)
        yield scatter_case("rows, half sorted", reduce, x, tuples, updates)

        # With "set", repeats agree because every row of the updates is the same.
        x = flipped(padded((3, 2, vec), dst, vec, vec), 0)
        updates = flipped(padded((1 if reduce == "set" else 41, vec), src, vec), 0)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([41], [3, 2], index, bad=True)
            yield scatter_case(
                f"bad indices, {bounds}",
                reduce,
                x,
                tuples,
                updates,
                bounds,
                bounds == "defer",
            )

        row = 2 * LINE_BYTES // dst.itemsize + vec
        x, tuples = padded((11, row), dst, vec), distinct_indices(9, [11], index)
        yield scatter_case("in bands", reduce, x, tuples, dense((9, row), src))

        if self.rank > 1:
            x = flipped(padded((12, 2, 3 * vec), dst, vec), 1)
            tuples = distinct_indices(6, [12], index).reshape(2, 3, 1)
            yield scatter_case(
                "planes", reduce, x, tuples, padded((2, 3, 2, 3 * vec), src, 3 * vec)
            )

        if dst.kind == "float" and reduce != "set" and not self.casts:
            # Each pair meets in an item of its own, so the order cannot matter.
            # NumPy does not say which zero is the lesser.
            edges = edge_floats(dst, signed_zeros=reduce in ("add", "mul"))
            shape = (ceil_div(edges.size**2, 3 * vec), 3 * vec)
            old, new = (np.resize(grid, shape) for grid in np.meshgrid(edges, edges))
            tuples = np.arange(shape[0], dtype=index.numpy)[:, np.newaxis]
            x, updates = dense(shape, dst), dense(shape, src, vec)
            case = scatter_case("edge values", reduce, x, tuples, updates)
            yield replace(case, values={0: old, 1: tuples, 2: new})

        for dtype in self.points:
            fits = dtype.itemsize <= self.word_bytes or dst.itemsize == 8
            if dtype != dst and fits and dtype.kind != "float8" and not self.casts:
                items = max(1, self.word_bytes // dtype.itemsize)
                tuples = distinct_indices(5, [7], index)
                yield scatter_case(
                    f"as {dtype}",
                    reduce,
                    dense((7, items), dtype),
                    tuples,
                    dense((5, items), dtype),
                )


def atomic_widths(reduce: Reduction, dtype: DType) -> list[int]:
    """How many items one atomic can take, widest first."""
    adds = reduce == Reduction.ADD and dtype.itemsize <= 4
    if reduce == Reduction.SET or (adds and dtype.kind == Kind.FLOAT):
        return [n for n in WORD_SIZES[::-1] if n * dtype.itemsize <= 16]
    return [4 // dtype.itemsize, 1] if adds and dtype.itemsize < 4 else [1]


def allowed_widths(reduce: Reduction, dtype: DType, most: int) -> list[int]:
    """Those of them that a layout with a word of `most` items allows."""
    return [n for n in atomic_widths(reduce, dtype) if n <= most]


def widest_atomic(reduce: Reduction, dtype: DType, most: int) -> int:
    return allowed_widths(reduce, dtype, most)[0]


def specs(matrix: Matrix) -> Iterator[AtomicSpec]:
    kinds = [(Reduction.SET, dtypes.OF_SIZE[word], 1) for word in WORD_SIZES]
    for reduce in list(Reduction)[1:-1]:
        kinds += [
            (reduce, d, vec) for d in forms(reduce) for vec in atomic_widths(reduce, d)
        ]
    for reduce, dtype, vec_size in kinds:
        for shape in shapes_to_build(matrix, _has_flat(reduce, dtype, vec_size)):
            yield AtomicSpec(reduce=reduce, dtype=dtype, vec_size=vec_size, **shape)


def _has_flat(reduce: Reduction, dtype: DType, vec_size: int) -> bool:
    """The most used sums of floats: in the widest word, or an item at a time."""
    is_float_sum = reduce == Reduction.ADD and dtype.kind == Kind.FLOAT
    return is_float_sum and vec_size in (1, 16 // dtype.itemsize)


def row_bands(
    program: CudaProgram, job: ScatterJob, words: int, word: int, rows_each: int
) -> RowBands:
    target, picks = program.target, job.picks
    band_bytes = costs.best_band(target, picks)
    groups = ceil_div(job.lookup.rows, rows_each)
    pays = costs.bands_pay(target, picks)
    if band_bytes >= words * word or not target.prefers("bands", pays):
        return RowBands(words, groups)
    program.notes.append(f"x leaves L2, so rows go in bands of {band_bytes} bytes")
    return RowBands(band_bytes // word, groups)


def blocks_for_bands(bands: RowBands, words: int) -> int:
    threads = ceil_div(words, bands.words) * bands.words * bands.groups
    return ceil_div(threads, AtomicSpec.threads)


def plan_atomic(program: CudaProgram, job: ScatterJob) -> bool:
    """With the widest word that the layout allows and a kernel takes."""
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    widest = pairing.vec_size(lookup.table_step, lookup.slices_step)
    for vec_size in allowed_widths(job.reduce, pairing.dst_type, widest):
        program.notes.append(
            pairing.why_vec_size(lookup.table_step, lookup.slices_step)
            if vec_size == widest
            else f"an atomic takes {vec_size} of these items"
        )
        if _launch_atomic(program, job, pairing, vec_size):
            return True
    return False


def _launch_atomic(
    program: CudaProgram, job: ScatterJob, pairing: Pairing, vec_size: int
) -> bool:
    lookup, axes = job.lookup, pairing.axes_in_words(vec_size)
    word = vec_size * pairing.dst_size
    moves_words = job.reduce == Reduction.SET and not pairing.casts
    shape = kernel_shape(program, lookup, axes)
    spec = AtomicSpec(
        rank=shape.rank,
        dtype=dtypes.OF_SIZE[word] if moves_words else pairing.dst_type,
        vec_size=1 if moves_words else vec_size,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    params = ScatterParams(
        bands=row_bands(program, job, count(axes), word, spec.per_thread),
        span=lookup.table.span.counted_from(pairing.dst.offset),
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = blocks_for_bands(params.bands, count(axes))
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    has_flat = _has_flat(job.reduce, spec.dtype, spec.vec_size)
    usual_rank = shape.flat_or_standard if has_flat else STANDARD_RANK
    return launch(program, spec, blocks, pointers, params, usual_rank)
