"""What the host functions of an operator are given."""

from typing import NamedTuple

from codegen.ir.dtypes import DType
from codegen.ir.view import MAX_RANK, Order, View, times

# More than any device has, and it leaves 64-bit arithmetic room to spare.
MAX_TENSOR_BYTES = 1 << 56


class Tensor(NamedTuple):
    """An input in device memory, dense and in C order."""

    shape: tuple[int, ...]


class Values(NamedTuple):
    """An input whose integers the host reads."""

    items: tuple[int, ...]  # zeros, unless it is constant
    is_constant: bool


def constant_items(name: str, values: Values) -> tuple[int, ...]:
    if not values.is_constant:
        raise ValueError(f"{name} is known only on the device; pass it as a constant")
    return values.items


def view_of(name: str, shape: tuple[int, ...], dtype: DType) -> View:
    """Tiling cannot see an address, so the view is aligned to its items and no more."""
    nbytes = dtype.itemsize
    for extent in shape:
        nbytes = times(nbytes, max(extent, 1))
    if len(shape) > MAX_RANK or nbytes > MAX_TENSOR_BYTES:
        raise ValueError(
            f"{name} has shape {shape}; use at most {MAX_RANK} axes and 2^56 bytes"
        )
    return View.dense(shape, dtype, Order.C, offset=dtype.itemsize)
