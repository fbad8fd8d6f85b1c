"""A scale and a bias, in float32."""

from typing import Any

import numpy as np

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.scalar import Scalar
from codegen.ir.scaling import Scaling, scaling_dtype
from codegen.ir.view import View
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.walk import axes_of, by_step, launch_walk
from codegen.targets.ascend.walk_specs import ScaledCopy, item_code

# What stands for a missing factor. A sum with 0.0 would turn -0.0 into 0.0.
_NEUTRAL = {"scale": 1.0, "bias": -0.0}


def plan_scaled_copy(
    program: Program[AscendTarget], dst: View, src: View, scaling: Scaling
) -> None:
    """`src` and the factors' arrays have the shape of `dst`."""
    check_scales_in_float32(scaling, src.dtype, dst.dtype)
    if dst.size == 0:
        return
    arrays, numbers = factors_for(scaling, dst)
    views = (src, *arrays, dst)
    numbers |= {"srcType": item_code(src.dtype), "dstType": item_code(dst.dtype)}
    why = "a DMA cannot compute"
    launch_walk(program, ScaledCopy, views, by_step(axes_of(views)), numbers, why)


def check_scales_in_float32(scaling: Scaling, source: DType, target: DType) -> None:
    if scaling.is_given and scaling_dtype(source, target) == dtypes.FLOAT64:
        raise NotImplementedError(
            f"{'scale' if scaling.scale else 'bias'} is applied in float64 on the way"
            f" from {source} to {target}, and Ascend arch35 has no float64 arithmetic;"
            " use float32 on both sides, or the cuda or cpu backend"
        )


def factors_for(scaling: Scaling, result: View) -> tuple[list[View], dict[str, Any]]:
    """A view and the fields for each factor. That of a number is never read."""
    arrays: list[View] = []
    fields: dict[str, Any] = {}
    for name, factor in scaling._asdict().items():
        array = factor.array if factor else None
        number = factor.number if factor else _NEUTRAL[name]
        arrays.append(array or result.with_axes(result.shape, (0,) * result.rank))
        fields[f"{name}Type"] = item_code(array.dtype) if array else 0
        fields[f"{name}Number"] = (
            number.map(_bits_of) if isinstance(number, Scalar) else _bits_of(number)
        )
    return arrays, fields


def _bits_of(number: float) -> int:
    with np.errstate(over="ignore"):
        return int(np.float32(float(number)).view(np.uint32))
