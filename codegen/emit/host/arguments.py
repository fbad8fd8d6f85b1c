"""The rule for arrays that come as C numbers, which may be anything."""

import math
from collections.abc import Sequence

from codegen.ir.dtypes import DType
from codegen.ir.view import View
from codegen.ops.shared.operands import check_limits

# Far more than any device holds, and little enough that no sum of offsets overflows.
MAX_SPAN = 1 << 59


def view_in_bytes(
    name: str, shape: Sequence[int], steps: Sequence[int], unit: int, dtype: DType
) -> View:
    """For steps that count `unit` bytes."""
    for axis in range(len(shape)):
        if shape[axis] < 0:
            raise ValueError(
                f"{name} has extent {shape[axis]} on axis {axis}; use 0 or more"
            )
    check_limits(name, View(tuple(shape), (0,) * len(shape), dtype))
    strides = [0] * len(shape)
    left = MAX_SPAN // unit
    for axis in range(len(shape)):
        if shape[axis] <= 1:
            continue
        step = steps[axis]
        if step < -left or math.prod([abs(step), shape[axis] - 1]) > left:
            raise ValueError(
                f"{name} has stride {step} on axis {axis}, too large to address;"
                " strides count items"
            )
        left -= abs(step) * (shape[axis] - 1)
        strides[axis] = step * unit
    return View(tuple(shape), tuple(strides), dtype)
