"""The general gather that casts or scales: its dtypes are run-time parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind, is_only_moved
from codegen.ir.matrix import Matrix
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES
from codegen.ir.wire import U32, Count
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense, flipped, padded, stepped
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


class ItemParts(NamedTuple):
    type: Annotated[U32, "of a part: a Type"]
    bytes: Annotated[U32, "of a part"]
    parts: Annotated[U32, "of an item: 2 if it is complex"]


class GatherAnyParams(NamedTuple):
    items: Count
    dst: ItemParts
    src: ItemParts
    scaling: ScalingFields
    factor_axes: FactorAxes
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherAnySpec(GatherSpec):
    strategy = "any"
    template = "cuda/gather_any.j2"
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


def any_types_specs(matrix: Matrix) -> Iterator[GatherAnySpec]:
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
        dst=_parts_of_item(lookup.slices.dtype),
        src=_parts_of_item(lookup.table.dtype),
        scaling=scaling_fields(job.factors),
        factor_axes=job.factor_axes,
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = ceil_div(params.items, spec.threads)
    return launch(program, spec, blocks, job.pointers, params)


def _parts_of_item(dtype: DType) -> ItemParts:
    if dtype.kind != Kind.COMPLEX:
        return ItemParts(dtypes.ALL.index(dtype), dtype.itemsize, 1)
    part = dtypes.FLOAT32 if dtype == dtypes.COMPLEX64 else dtypes.FLOAT64
    return ItemParts(dtypes.ALL.index(part), part.itemsize, 2)
