"""The rule for arrays that come as C numbers, which may be anything."""

from collections.abc import Sequence

from codegen.ir.dtypes import DType
from codegen.ir.view import View, times

# Far more than any device holds, and little enough that no sum of offsets overflows.
MAX_SPAN = 1 << 59


def view_in_bytes(
    name: str, shape: Sequence[int], steps: Sequence[int], unit: int, dtype: DType
) -> View:
    """For steps that count `unit` bytes. The call checks the other limits."""
    for axis in range(len(shape)):
        if shape[axis] < 0:
            raise ValueError(
                f"{name} has extent {shape[axis]} on axis {axis}; use 0 or more"
            )
    strides = list(steps)
    left = MAX_SPAN >> (unit.bit_length() - 1)
    for axis in range(len(shape)):
        if shape[axis] <= 1:
            strides[axis] = 0
            continue
        step = steps[axis]
        if step < -left or times(abs(step), shape[axis] - 1) > left:
            raise ValueError(
                f"{name} has stride {step} on axis {axis}, too large to address;"
                " strides count items"
            )
        left -= abs(step) * (shape[axis] - 1)
        strides[axis] = step * unit
    return View(tuple(shape), tuple(strides), dtype)
