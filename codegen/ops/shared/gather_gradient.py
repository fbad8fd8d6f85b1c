"""The gradient of a gather: a sum of the result's gradient into zeros."""

import math
from collections.abc import Sequence
from typing import Any

from codegen.ir.derivatives import Context, Tensor
from codegen.ir.indexing import Bounds, Negative
from codegen.ops.shared.tensors import dtype_of_sums, quiet

# From this many items on, sorting a row's index costs little beside moving the row.
WIDE_ROW_ITEMS = 64


def summed_into_x(
    context: Context,
    scatter: str,
    x: Tensor,
    indices: Tensor,
    grad: Tensor,
    row: Sequence[int],
    bounds: Bounds,
    negative: Negative,
    **options: Any,
) -> Tensor:
    """By the op named `scatter`. `row` is the shape that shares one index."""
    options["bounds"], options["negative"] = quiet(bounds), str(negative)
    dtype = x.dtype
    if grad.dtype == dtype:
        is_plain = dtype.itemsize == 2 and options.get("scale") is None
        if is_plain and math.prod(row) >= WIDE_ROW_ITEMS:
            # A deterministic sum is held in float32 and stored once, so this needs no
            # float32 copy of x.
            zeros = grad.new_zeros(tuple(row)).expand(x.shape)
            options["deterministic"] = True
            return context.run(scatter, zeros, indices, grad, **options)
    elif grad.is_complex() and not dtype.is_complex:
        grad = grad.real
    sums = dtype_of_sums(context, dtype)
    if grad.dtype.itemsize == 1:  # float8 is no addend
        grad = grad.to(sums)
    options["deterministic"] = context.torch.are_deterministic_algorithms_enabled()
    return context.run_on_zeros(scatter, x.shape, sums, indices, grad, **options)
