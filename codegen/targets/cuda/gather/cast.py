"""The gather that casts or scales, tuned for its dtypes and its kind of scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, TypeVar

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ir.wire import Count, Divisor, Offset
from codegen.layout.arithmetic import alignment, ceil_div, most_items, slots_in_run
from codegen.layout.axes import Axis, count, dst_steps
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.gather.base import GatherSpec
from codegen.targets.cuda.gather.cast_job import CastJob, scaled_case
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    TableSpan,
    lookup_fields,
    slice_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.scaling import (
    FactorAxes,
    FactorForm,
    ScalingFields,
    ScalingSpec,
    scaling_fields,
    with_factors,
)


class GatherCastParams(NamedTuple):
    words: Annotated[Count, "in all runs"]
    run_words: Divisor
    run_items: Count
    src_step: Annotated[Offset, "from item to item of a run"]
    dst_step: Offset
    span: TableSpan
    scaling: ScalingFields
    factor_axes: FactorAxes
    runs: Annotated[SliceFields, "of a slice"]
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherCastSpec(GatherSpec, ScalingSpec):
    strategy = "cast"
    template = "cuda/gather_cast.j2"
    primitive = Primitive.GATHER_CAST
    record = GatherCastParams
    headers = ("lookup.h", "scaling.h", "unaligned.h")  # type: ignore[assignment]
    per_thread = 4
    is_shifted = False

    op: str = "take"
    tiling_key: int = 15

    @property
    def name(self) -> str:
        kind = f"{self.cast_name}_v{self.vec_size}{self.scaling_suffix}"
        return f"gather_{self.strategy}_{kind}_{self.suffix}"

    def cases(self) -> Iterator[Case]:
        vec = self.vec_size
        odd = 1 if self.is_shifted else 0
        yield self.rows_case("rows", dense((23, 5 * vec + odd), self.source), [230])
        for bounds in ("defer", "clip"):
            x = flipped(padded((7, 3 * vec), self.source, vec, odd), 0)
            yield self.rows_case(f"padded rows, {bounds}", x, [20], bounds)
        if self.rank > 1:
            x = padded((6, 3, 3 * vec + odd), self.source, vec)
            yield self.rows_case("planes", x, [4, 5], "drop")

    def rows_case(
        self, label: str, x: View, rows: list[int], bounds: str = "raise"
    ) -> Case:
        skew = 1 if self.is_shifted else self.vec_size
        out = padded((*rows, *x.shape[1:]), self.dtype, skew, skew)
        case = self.along(label, "take", x, rows, 0, bounds, out)
        if self.scale_type is None:
            return replace(case, options={**case.options, "dtype": self.dtype})
        columns = out.shape[-1] if self.scale_form == FactorForm.PER_ITEM else 1
        scale = padded((*out.shape[:-1], columns), self.scale_type)
        return scaled_case(case, self.dtype, scale)


@dataclass(frozen=True, kw_only=True)
class GatherCastRowsSpec(GatherCastSpec):
    strategy = "cast_rows"
    per_thread = 2
    is_shifted = True

    tiling_key: int = 16


def specs(matrix: Matrix) -> Iterator[GatherCastSpec]:
    """A float8 table with a scale for each row, and the matrix's casts without one."""
    dequantised = dtypes.as_dtype("float8_e4m3fn"), dtypes.BFLOAT16
    casts = [(*pair, None) for pair in matrix.casts] + [(*dequantised, dtypes.FLOAT32)]
    for source, target, scale in casts:
        most = most_items(target, source)
        kinds = (GatherCastSpec, GatherCastRowsSpec) if most > 2 else (GatherCastSpec,)
        for kind in kinds if source != target else ():
            for rank in matrix.top_ranks:
                if scale and rank == 1:
                    continue  # its scale has two axes
                for index_type in matrix.each_index_type:
                    yield kind(
                        rank=rank,
                        dtype=target,
                        vec_size=most,
                        index_type=index_type,
                        cast_from=source,
                        scale_form=FactorForm.PER_WORD if scale else FactorForm.NONE,
                        scale_type=scale,
                    )


def plan_cast_gather(program: CudaProgram, job: CastJob) -> bool:
    lookup, pairing, run = job.lookup, job.pairing, job.pairing.axes[0]
    most = most_items(pairing.dst_type, pairing.src_type)
    # The scales of a word's items must lie evenly apart.
    even_scales = job.factor_axes[0].extent
    aligned = pairing.vec_size(lookup.slices_step, lookup.table_step)
    vec_size = min(aligned, alignment([even_scales]))
    cast_from = pairing.src_type if pairing.casts else None
    can_shift = (
        pairing.has_contiguous_rows
        and most > 2
        and run.extent >= 2 * most
        and even_scales % run.extent == 0
    )
    if 2 * vec_size >= most or not can_shift:
        spec = GatherCastSpec(
            rank=1,
            dtype=pairing.dst_type,
            vec_size=vec_size,
            index_type=lookup.indices.dtype,
            cast_from=cast_from,
        )
        block_words = spec.threads * spec.per_thread
        if _launch_cast(program, job, spec, run.extent // vec_size, block_words):
            program.notes.append(f"aligned words of {vec_size} items, cast on the way")
            return True
    if not can_shift:
        return False
    shifted = GatherCastRowsSpec(
        rank=1,
        dtype=pairing.dst_type,
        vec_size=most,
        index_type=lookup.indices.dtype,
        cast_from=cast_from,
    )
    program.notes.append(f"words of {most} items, shifted into place and cast")
    steps = [lookup.slices_step, *dst_steps(pairing.axes[1:])]
    word, run_bytes = most * pairing.dst_size, run.extent * pairing.dst_size
    slots = slots_in_run(run_bytes, word, pairing.dst.offset, steps)
    return _launch_cast(
        program, job, shifted, slots, shifted.threads * shifted.per_thread
    )


AnyGatherCastSpec = TypeVar("AnyGatherCastSpec", bound=GatherCastSpec)


def _launch_cast(
    program: CudaProgram,
    job: CastJob,
    kind: AnyGatherCastSpec,
    run_words: int,
    block_words: int,
) -> bool:
    """`kind` still lacks its rank, its offset width and its factors."""
    lookup, run, outer = job.lookup, job.pairing.axes[0], job.pairing.axes[1:]
    shape = job.least_shape(program, [Axis(run_words, 0, 0), *outer])
    spec = replace(kind, rank=shape.rank, offset_bits=shape.offset_bits)
    spec = with_factors(spec, job.factors, job.factor_axes[0].steps)
    params = GatherCastParams(
        words=lookup.rows * count(outer) * run_words,
        run_words=run_words,
        run_items=run.extent,
        src_step=run.src,
        dst_step=run.dst,
        span=lookup.table.span.counted_from(lookup.table.offset),
        scaling=scaling_fields(job.factors),
        factor_axes=job.factor_axes,
        runs=slice_fields(outer),
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = ceil_div(params.words, block_words)
    return launch(program, spec, blocks, job.pointers, params, shape.flat_or_standard)
