"""The transpose of each op. They are made of the ops, so they are differentiable too.

Each function takes its operator's arguments. It returns a function from the result's
gradient, the saved indices and which inputs need a gradient, to those gradients.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from codegen.runtime.pytorch.shapes import view_of

OPS = torch.ops.stridegen

Pullback = Callable[[Any, Any, Sequence[bool]], tuple[Any, ...]]


def contiguous(x: Any, *_: Any) -> Pullback:
    dtype = x.dtype
    return lambda grad, *_: (_cast(grad, dtype),)


def tile(x: Any, reps: Sequence[int], *_: Any) -> Pullback:
    shape, dtype = x.shape, x.dtype
    extra = len(reps) - x.ndim
    pairs = list(zip([1] * -extra + [*reps], [1] * extra + [*shape], strict=True))

    def pull(grad: Any, *_: Any) -> tuple[Any, ...]:
        # Summed in the wider dtype; axes that do not repeat stay out of the rank.
        grad = grad.to(torch.promote_types(grad.dtype, dtype))
        split: list[int] = []
        repeats: list[int] = []
        for count, extent in pairs:
            if count != 1:
                repeats.append(len(split))
                split.append(count)
            split.append(extent)
        total = grad.reshape(split).sum(repeats) if repeats else grad
        return (_cast(total.reshape(shape), dtype),)

    return pull


def strided_slice(x: Any, *slicing: Any) -> Pullback:
    shape = x.shape
    return lambda grad, *_: (OPS.unslice(grad, shape, *slicing),)


def unslice(values: Any, shape: Sequence[int], *slicing: Any) -> Pullback:
    return lambda grad, *_: (OPS.strided_slice(grad, *slicing),)


def gather_nd(
    x: Any, indices: Any, batch_dims: int, bounds: str, backend: Any
) -> Pullback:
    shape = x.shape

    def pull(grad: Any, indices: Any, _: Sequence[bool]) -> tuple[Any, ...]:
        tuples = with_batch_coordinates(indices, batch_dims)
        exact = torch.are_deterministic_algorithms_enabled()
        zeros = grad.new_zeros(()).expand(shape)
        return (
            OPS.scatter_nd(zeros, tuples, grad, "add", _quiet(bounds), exact, backend),
        )

    return pull


def scatter_nd(
    x: Any,
    indices: Any,
    updates: Any,
    reduce: str,
    bounds: str,
    deterministic: bool,
    backend: Any,
) -> Pullback:
    shape, dtype, bounds = updates.shape, updates.dtype, _quiet(bounds)

    def pull(grad: Any, indices: Any, needed: Sequence[bool]) -> tuple[Any, ...]:
        to_x = to_updates = None
        if needed[0] and reduce == "add":
            to_x = grad
        elif needed[0]:
            zero = grad.new_zeros(())
            to_x = OPS.scatter_nd(grad, indices, zero, "set", bounds, False, backend)
        if needed[2]:
            rows = OPS.gather_nd(grad, indices, 0, bounds, backend)
            if reduce == "set":
                own, last = _last_duplicates(grad, indices, bounds, backend)
                won = (own == last).reshape(own.shape + (1,) * (rows.ndim - own.ndim))
                rows = torch.where(won, rows, 0)
            rows = rows.reshape((1,) * (len(shape) - rows.ndim) + rows.shape)
            to_updates = _cast(rows.sum_to_size(shape), dtype)
        return to_x, None, to_updates

    return pull


def last_update_for_all(
    x: Any, indices: Any, updates: Any, bounds: str, backend: Any
) -> Any:
    """Updates in which duplicates agree, so that the gradient knows which one was kept.

    `deterministic=True` would do too, but it sorts, which a CUDA graph cannot capture.
    """
    own, last = _last_duplicates(x, indices, _quiet(bounds), backend)
    one_slice = x.shape[indices.shape[-1] :]
    shape = own.shape + one_slice
    try:
        rows = updates.expand((1,) * (updates.ndim - len(shape)) + shape)
    except RuntimeError:
        view_of(updates).broadcast_to(shape, "updates")  # the usual message
        raise
    rows = rows.reshape(own.numel(), *one_slice)
    return OPS.gather_nd(rows, last.unsqueeze(-1), 0, "drop", backend)


def _last_duplicates(
    x: Any, indices: Any, bounds: str, backend: Any
) -> tuple[Any, Any]:
    """Each index tuple's number, and that of the last one to select the same slice."""
    rows, depth = indices.shape[:-1], indices.shape[-1]
    own = torch.arange(math.prod(rows), device=indices.device).reshape(rows)
    zeros = own.new_zeros(()).expand(x.shape[:depth])
    owners = OPS.scatter_nd(zeros, indices, own, "max", bounds, False, backend)
    return own, OPS.gather_nd(owners, indices, 0, bounds, backend)


def with_batch_coordinates(indices: Any, batch_dims: int) -> Any:
    if not batch_dims:
        return indices
    wide = indices.to(torch.int64)
    if (
        indices.dtype == torch.uint64
    ):  # a huge index must not come back as a negative one
        wide = torch.where(wide < 0, torch.iinfo(torch.int64).max, wide)
    coordinates = [
        torch.arange(indices.shape[axis], device=indices.device)
        .reshape(indices.shape[axis], *[1] * (indices.ndim - axis - 1))
        .expand(*indices.shape[:-1], 1)
        for axis in range(batch_dims)
    ]
    return torch.cat([*coordinates, wide], -1)


def _quiet(bounds: str) -> str:
    """The forward call has already reported any bad index."""
    return "clip" if bounds == "clip" else "drop"


def _cast(grad: Any, dtype: Any) -> Any:
    return (grad.real if grad.is_complex() and not dtype.is_complex else grad).to(dtype)
