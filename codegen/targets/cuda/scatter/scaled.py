"""The general scatter, with its updates scaled and cast in registers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.scaling import Factor, Scaling
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.arithmetic import alignment
from codegen.layout.axes import Pairing, count
from codegen.layout.factors import factor_strides, factors_of
from codegen.targets.case_indices import distinct_indices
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
from codegen.targets.cuda.launch import CudaProgram, launch, offset_width
from codegen.targets.cuda.scaling import (
    FactorAxes,
    FactorAxis,
    FactorForm,
    FactorSteps,
    ScalingFields,
    ScalingSpec,
    factor_axes,
    merged_factor_axes,
    scaling_fields,
    with_factors,
)
from codegen.targets.cuda.scatter.atomic import (
    AtomicSpec,
    RowBands,
    blocks_for_bands,
    row_bands,
    widest_atomic,
)
from codegen.targets.cuda.scatter.base import SCATTERS, ScatterJob, is_favoured


class ScaledScatterParams(NamedTuple):
    bands: RowBands
    span: TableSpan
    slice: SliceFields
    lookup: LookupFields
    scaling: ScalingFields
    in_word: Annotated[FactorSteps, "between the items of a word"]
    factor_axes: Annotated[FactorAxes, "from a word's number among all the updates"]


@dataclass(frozen=True, kw_only=True)
class ScaledScatterSpec(AtomicSpec, ScalingSpec):
    strategy = "scaled"
    primitive = Primitive.SCATTER_ALONG
    record = ScaledScatterParams  # type: ignore[assignment]
    headers = ("scaling.h", "scatter_rows.h")  # type: ignore[assignment]

    tiling_key: int = 52

    @property
    def moves_words(self) -> bool:
        return False

    @property
    def per_thread(self) -> int:
        """Rows. More would not leave room in the registers for their products."""
        return 4 if self.reduce in (Reduction.SET, Reduction.ADD) else 2

    @property
    def name(self) -> str:
        return f"scatter_{self.items}{self.scaling_suffix}_{self.suffix}"

    @property
    def group(self) -> str:
        return "scatter_scaled"

    def cases(self) -> Iterator[Case]:
        index, vec = self.index_type, self.vec_size
        rows, row = 87 * self.per_thread + 1, 3 * vec
        x, updates = padded((400, row), self.dtype, vec), dense(
            (rows, row), self.source
        )
        picks = distinct_indices(rows, [400], index)[:, 0]
        picks[5::7] = -1
        yield self._case("rows, with padding", x, picks, updates, negative="skip")
        picks = np.array([2, 400, 0], index.numpy)
        bad = self._case("a bad index", x, picks, dense((3, row), self.source))
        yield replace(bad, bad_index=True)
        if self.rank > 2:
            x = flipped(padded((2, 9, 2, row), self.dtype, vec), 2)
            picks = distinct_indices(5, [9], index)[:, 0]
            updates = padded((2, 5, 2, row), self.source, vec)
            yield self._case("a middle axis", x, picks, updates, axis=1)

    def _case(
        self, label: str, x: View, picks: np.ndarray, updates: View, **options: object
    ) -> Case:
        random = np.random.default_rng(updates.shape)
        values = {1: picks, 2: random.normal(0, 99, updates.shape)}
        scale: View | float = 2.7
        if self.scale_form != FactorForm.NUMBER:
            shape = {
                FactorForm.ONE: (),
                FactorForm.PER_WORD: (*updates.shape[:-1], 1),
            }.get(self.scale_form, updates.shape)
            scale = padded(shape, self.scale_type or dtypes.FLOAT32)
            values[3] = random.normal(0, 3, shape)
        inputs = x, dense(picks.shape, self.index_type), updates, scale
        options |= {"reduce": self.reduce, "bounds": "defer"}
        return Case(label, "index_reduce", inputs, options, x, values)


def specs(matrix: Matrix) -> Iterator[ScaledScatterSpec]:
    """Rows written to a float8 cache with one scale. The rest is emitted on demand."""
    for rank in matrix.ranks or (1,):
        for source in (dtypes.FLOAT16, dtypes.BFLOAT16):
            for index_type in matrix.each_index_type:
                yield ScaledScatterSpec(
                    reduce=Reduction.SET,
                    dtype=as_dtype("float8_e4m3fn"),
                    cast_from=source,
                    vec_size=8,
                    rank=rank,
                    index_type=index_type,
                    scale_form=FactorForm.ONE,
                    scale_type=dtypes.FLOAT32,
                )


@SCATTERS.at(30)
def plan_scaled_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    """With the widest word that the layout allows, if its factors lie evenly."""
    if job.scale is None:
        return False
    if program.has_scratch and is_favoured(program, job, "private"):
        return False  # atomics would queue for longer than a pass that scales takes
    lookup = job.lookup
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    factors = _factors_in_slice(job, job.scale)
    widest = min(
        pairing.vec_size(lookup.table_step, lookup.slices_step),
        alignment([factors.axes[0].extent]),
    )
    vec_size = widest_atomic(job.reduce, pairing.dst_type, widest)
    axes = pairing.axes_in_words(vec_size)

    scaling, rows = Scaling(job.scale, None), lookup.indices.rank - 1
    in_slice = [
        FactorAxis(axis.extent, FactorSteps(axis.src, 0))
        for axis in factors.axes_in_words(vec_size)
    ]
    in_rows = factor_axes(scaling, lookup.slices.shape)[:rows][::-1]
    to_factor = merged_factor_axes(in_slice + in_rows)
    given = factors_of(scaling)
    given = given._replace(scale=given.scale._replace(first=factors.src))
    in_word = FactorSteps(factors.axes[0].src if vec_size > 1 else 0, 0)

    needed = kernel_shape(program, lookup, axes)
    bits = max(needed.offset_bits, offset_width(program, given.span_bytes))
    shape = KernelShape(max(needed.rank, len(to_factor)), bits)
    spec = ScaledScatterSpec(
        rank=shape.rank,
        dtype=pairing.dst_type,
        vec_size=vec_size,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    word = vec_size * pairing.dst_size
    program.notes.append(f"updates are scaled in registers, into {word}-byte words")
    params = ScaledScatterParams(
        bands=row_bands(program, job, count(axes), word, spec.per_thread),
        span=lookup.table.span.counted_from(pairing.dst.offset),
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
        scaling=scaling_fields(given),
        in_word=in_word,
        factor_axes=to_factor,
    )
    blocks = blocks_for_bands(params.bands, count(axes))
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    rank = shape.flat_or_standard
    return launch(
        program, with_factors(spec, given, in_word), blocks, pointers, params, rank
    )


def _factors_in_slice(job: ScatterJob, scale: Factor) -> Pairing:
    """From the factors of one slice to x, walked in the same order as its updates."""
    lookup = job.lookup
    strides = factor_strides(scale, lookup.slices.shape)
    source = lookup.slices if scale.array is None else scale.array
    factors = source.with_axes(lookup.slices.shape, strides)
    one = factors.axes(lookup.indices.rank - 1, factors.rank)
    return Pairing.of(lookup.table_slice, one)
