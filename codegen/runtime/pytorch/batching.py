"""The rules for torch.vmap: one call for the whole batch, which becomes axis 0."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from codegen.ir.slicing import Masks
from codegen.runtime.pytorch.pullbacks import with_batch_coordinates

OPS = torch.ops.stridegen


def apply(
    rule: Callable[..., Any], info: Any, axes: Sequence[Any], *arguments: Any
) -> tuple[Any, int]:
    """Give every tensor the batch axis, and run the rule."""
    batched = list(arguments)
    for number, (value, axis) in enumerate(zip(arguments, axes, strict=True)):
        if isinstance(value, torch.Tensor) and axis is None:
            batched[number] = value.expand(info.batch_size, *value.shape)
        elif isinstance(value, torch.Tensor):
            batched[number] = value.movedim(axis, 0)
    return rule(*batched), 0


def contiguous(x: Any, *rest: Any) -> Any:
    return OPS.contiguous(x, *rest)


def tile(x: Any, reps: Sequence[int], *rest: Any) -> Any:
    return OPS.tile(_with_rank(x, max(x.ndim, 1 + len(reps))), reps, *rest)


def strided_slice(x: Any, *slicing: Any) -> Any:
    return OPS.strided_slice(x, *_keeping_axis_0(*slicing))


def unslice(values: Any, shape: Sequence[int], *slicing: Any) -> Any:
    return OPS.unslice(values, [values.shape[0], *shape], *_keeping_axis_0(*slicing))


def gather_nd(x: Any, indices: Any, batch_dims: int, *rest: Any) -> Any:
    if batch_dims < 0:
        raise ValueError(f"batch_dims is {batch_dims}; use 0 or more")
    return OPS.gather_nd(x, indices, batch_dims + 1, *rest)


def scatter_nd(x: Any, indices: Any, updates: Any, *rest: Any) -> Any:
    if (
        indices.is_floating_point()
        or indices.is_complex()
        or indices.dtype == torch.bool
    ):
        raise TypeError(f"indices has dtype {indices.dtype}; convert it to an integer")
    if indices.ndim < 2:
        raise ValueError("indices has rank 0; add a last axis for the index tuples")
    tuples = with_batch_coordinates(indices, 1)
    rank = tuples.ndim - 1 + x.ndim - tuples.shape[-1]
    return OPS.scatter_nd(x, tuples, _with_rank(updates, rank), *rest)


def _with_rank(tensor: Any, rank: int) -> Any:
    """Add or drop axes of size 1, just after the batch axis."""
    extra = rank - tensor.ndim
    kept = tensor.shape[1 + max(-extra, 0) :]
    return tensor.reshape(tensor.shape[0], *[1] * extra, *kept)


def _keeping_axis_0(
    begin: Any, end: Any, strides: Any, masks: Any, backend: Any
) -> tuple[Any, ...]:
    later = Masks(*(mask << 1 for mask in masks))
    whole = later._replace(begin=later.begin | 1, end=later.end | 1)
    return [0, *begin], [0, *end], [1, *strides], list(whole), backend
