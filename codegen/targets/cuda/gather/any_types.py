"""The general gather that casts or scales: its dtypes are run-time parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, is_only_moved
from codegen.ir.matrix import Matrix
from codegen.ir.target import Primitive, Target
from codegen.ir.view import MAX_BYTES
from codegen.ir.wire import Count
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.any_type import AnyItem, any_item
from codegen.targets.cuda.gather.base import GatherSpec
from codegen.targets.cuda.gather.cast_job import CastJob, scaled_case
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    lookup_fields,
    shapes_to_build,
    slice_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.scaling import FactorAxes, ScalingFields, scaling_fields
from codegen.targets.cuda.target import adjusted


class GatherAnyParams(NamedTuple):
    items: Count
    dst: AnyItem
    src: AnyItem
    scaling: ScalingFields
    factor_axes: FactorAxes
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherAnySpec(GatherSpec):
    strategy = "any"
    template = "cuda/gather_any.j2"
    primitive = Primitive.GATHER_CAST
    record = GatherAnyParams
    headers = ("lookup.h", "scaling.h")  # type: ignore[assignment]
    stretches = 1

    op: str = "take"
    tiling_key: int = 17
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"gather_any_{self.suffix}"

    @property
    def points(self) -> Mapping[DType, int]:
        return {dtype: 1 for dtype in dtypes.ALL if not is_only_moved(dtype)}

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    def cases(self) -> Iterator[Case]:
        f32, f64 = dtypes.FLOAT32, dtypes.FLOAT64
        for source, target in (
            (dtypes.INT16, dtypes.COMPLEX64),
            (dtypes.COMPLEX128, dtypes.COMPLEX64),
            (f32, dtypes.INT8),
            (dtypes.INT64, dtypes.INT16),
        ):
            x = stepped((9,), source, -2)
            case = self.along(f"{source} to {target}", "take", x, [270], 0, "defer")
            yield replace(case, options={**case.options, "dtype": target})
        for source, target in ((f64, f32), (f32, f64), (f32, f32)):
            x = dense((9,), source, 1)
            case = self.along(f"{source} scaled", "take", x, [40], 0, "drop")
            scaled = scaled_case(case, target, dense((40,), f64))
            yield replace(scaled, values={**scaled.values, 0: np.arange(1, 10) / 7})
        if self.rank > 1:
            x = flipped(padded((3, 6, 4, 5), dtypes.UINT8), 2)
            out = stepped((3, 2, 7, 4, 5), dtypes.FLOAT16, -2)
            case = self.along("planes", "take", x, [2, 7], 1, "clip", out)
            yield scaled_case(case, out.dtype, padded((7, 1, 5), dtypes.BFLOAT16))


def specs(matrix: Matrix) -> Iterator[GatherAnySpec]:
    for shape in shapes_to_build(matrix, has_flat=False):
        yield GatherAnySpec(**shape)


def plan_gather_of_any(program: CudaProgram, job: CastJob) -> bool:
    lookup, axes = job.lookup, job.pairing.axes
    shape = job.least_shape(program, axes)
    spec = GatherAnySpec(
        rank=shape.rank, index_type=lookup.indices.dtype, offset_bits=shape.offset_bits
    )
    params = GatherAnyParams(
        items=lookup.slices.size,
        dst=any_item(lookup.slices.dtype),
        src=any_item(lookup.table.dtype),
        scaling=scaling_fields(job.factors),
        factor_axes=job.factor_axes,
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = ceil_div(params.items, spec.threads)
    return launch(program, spec, blocks, job.pointers, params)
