"""The fake kernels: each result's shape, dtype and strides, left symbolic."""

from collections.abc import Sequence
from typing import Any

from codegen.ir.dtypes import as_dtype, check_cast
from codegen.ir.indexing import slices_shape
from codegen.ir.slicing import Masks, Subscript, resolve_slice
from codegen.ir.view import View

Sizes = Sequence[Any]


def contiguous(x: Any, dtype: Any, order: str, backend: Any) -> Any:
    return _dense(x, x.shape, dtype, order)


def tile(x: Any, reps: Sizes, dtype: Any, order: str, backend: Any) -> Any:
    if any(count < 0 for count in reps):
        raise ValueError(f"reps is {tuple(reps)}; every entry must be 0 or more")
    extra = len(reps) - x.ndim
    pairs = zip([1] * extra + [*x.shape], [1] * -extra + [*reps], strict=True)
    return _dense(x, [extent * count for extent, count in pairs], dtype, order)


def strided_slice(
    x: Any, begin: Sizes, end: Sizes, strides: Sizes, masks: Sizes, backend: Any
) -> Any:
    """`resolve_slice` would pin each size, so it checks only what needs none."""
    bits = Masks(*masks)
    signs = [1 if step > 0 else -1 if step < 0 else 0 for step in strides]
    resolve_slice(
        (1,) * x.ndim, Subscript((0,) * len(begin), (0,) * len(end), tuple(signs), bits)
    )
    index: list[Any] = []
    for entry, (start, stop, step) in enumerate(zip(begin, end, strides, strict=True)):
        if bits.ellipsis >> entry & 1:
            index.append(...)
        elif bits.new_axis >> entry & 1:
            index.append(None)
        elif bits.shrink_axis >> entry & 1:
            index.append(start)
        else:
            if step < 0:  # as long as this forward slice of the reversed axis
                start, stop, step = -1 - start, -1 - stop, -step
            start = None if bits.begin >> entry & 1 else start
            stop = None if bits.end >> entry & 1 else stop
            index.append(slice(start, stop, step))
    # With strides of 0, no step is large enough to overflow one.
    return x.new_empty(x.new_empty(()).expand(x.shape)[tuple(index)].shape)


def unslice(values: Any, shape: Sizes, *_: Any) -> Any:
    return values.new_empty(shape)


def gather_nd(x: Any, indices: Any, batch_dims: int, bounds: str, backend: Any) -> Any:
    _check_one_device(x=x, indices=indices)
    return x.new_empty(slices_shape(view_of(x), view_of(indices), batch_dims))


def scatter_nd(
    x: Any, indices: Any, updates: Any, reduce: str, bounds: str, *_: Any
) -> Any:
    _check_one_device(x=x, indices=indices, updates=updates)
    slices_shape(view_of(x), view_of(indices))
    return x.new_empty(x.shape)


def scatter_nd_(*arguments: Any) -> None:
    scatter_nd(*arguments)


def copy_(dst: Any, src: Any, backend: Any) -> None:
    _check_one_device(dst=dst, src=src)


def fill_(dst: Any, src: Any, backend: Any) -> None:
    """Any number fits any shape."""


def view_of(tensor: Any) -> View:
    return View(tuple(tensor.shape), (0,) * tensor.ndim, as_dtype(tensor.dtype))


def _dense(x: Any, shape: Sizes, dtype: Any, order: str) -> Any:
    check_cast(as_dtype(x.dtype), as_dtype(dtype or x.dtype))
    if order == "C":
        return x.new_empty(shape, dtype=dtype)
    reverse = x.new_empty(shape[::-1], dtype=dtype)
    return x.new_empty_strided(shape, reverse.stride()[::-1], dtype=dtype)


def _check_one_device(**tensors: Any) -> None:
    if len({tensor.device for tensor in tensors.values()}) > 1:
        places = ", ".join(f"{name} is on {t.device}" for name, t in tensors.items())
        raise ValueError(f"{places}; move the arrays to one device")
