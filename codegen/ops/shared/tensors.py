"""What the gradients and batching rules of several ops have in common."""

from typing import Any

from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import UINT8
from codegen.ir.indexing import Bounds, indexed_axis
from codegen.ir.slicing import Masks, Subscript
from codegen.ir.view import View


def quiet(bounds: Bounds) -> str:
    """The bounds of a gradient: the call itself has reported any bad index."""
    return "clip" if bounds == "clip" else "drop"


def dtype_of_sums(context: Context, dtype: Any) -> Any:
    """A sum of ones stops growing at 256 in bfloat16, and at 2,048 in float16."""
    return context.torch.float32 if dtype.itemsize < 4 else dtype


def real_dtype(context: Context, *dtypes: Any) -> Any:
    """The precision in which a call that meets these dtypes scales."""
    torch = context.torch
    is_double = torch.float64 in dtypes or torch.complex128 in dtypes
    return torch.float64 if is_double else torch.float32


def as_int64(context: Context, indices: Tensor) -> Tensor:
    """A huge index does not turn negative."""
    torch = context.torch
    wide = indices.to(torch.int64)
    if indices.dtype != torch.uint64:
        return wide
    return torch.where(wide < 0, torch.iinfo(torch.int64).max, wide)


def with_batch_coordinates(context: Context, indices: Tensor, axes: int) -> Tensor:
    """Each tuple, led by its own position along the first `axes` axes."""
    torch = context.torch
    coordinates = [
        torch.arange(indices.shape[axis], device=indices.device)
        .reshape(indices.shape[axis], *[1] * (indices.ndim - axis - 1))
        .expand(*indices.shape[:-1], 1)
        for axis in range(axes)
    ]
    return torch.cat([*coordinates, as_int64(context, indices)], -1)


def batch_with_rank(batch: Tensor, rank: int) -> Tensor:
    """Add or drop axes of size 1, just after the batch axis."""
    extra = rank - batch.ndim
    kept = batch.shape[1 + max(-extra, 0) :]
    return batch.reshape(batch.shape[0], *[1] * extra, *kept)


def axis_of_batch(batch: Tensor, axis: int) -> int:
    """An indexed axis of one member, checked and counted in the whole batch."""
    shape = tuple(batch.shape[1:])
    return 1 + indexed_axis(View(shape, (0,) * len(shape), UINT8), axis)


def after_batch_axis(subscript: Subscript) -> Subscript:
    begin, end, strides, masks = subscript
    later = Masks(*(mask << 1 for mask in masks))
    whole = later._replace(begin=later.begin | 1, end=later.end | 1)
    return Subscript((0, *begin), (0, *end), (1, *strides), whole)
