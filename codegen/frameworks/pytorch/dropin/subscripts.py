"""`x[i, j]` and `x[i, j] = values`, as our ops. Negative indices wrap."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from codegen.frameworks.pytorch.dropin.kernels import Kernels, Tensor, require
from codegen.frameworks.pytorch.dropin.kinds import INDICES, INTEGERS, USUAL
from codegen.frameworks.pytorch.dropin.sums import reducing
from codegen.ops.gather_nd import OP as GATHER_ND
from codegen.ops.index_reduce import OP as INDEX_REDUCE
from codegen.ops.scatter_nd import OP as SCATTER_ND
from codegen.ops.shared.gather_gradient import WIDE_ROW_ITEMS
from codegen.ops.take import OP as TAKE


class _Subscript(NamedTuple):
    indices: list[Tensor]
    axes: list[int]  # of x, that they index
    kept: list[int]  # its other axes
    picks: tuple[int, ...]  # the shape that the indices broadcast to
    place: int  # of those axes in the selection
    shape: tuple[int, ...]  # of the selection
    row_items: int  # that lie after the last indexed axis


def index(kernels: Kernels, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    subscript = _parsed(kernels, x, indices)
    # Otherwise PyTorch orders the result's axes by the strides of these.
    require(
        _descends(x, subscript.kept)
        and all(_descends(each, range(each.ndim)) for each in subscript.indices),
        "memory format",
    )
    if len(subscript.axes) == 1:
        inputs = x, subscript.indices[0], None
        options = ("axis", subscript.axes[0]), ("dtype", None)
        return kernels.look_up(TAKE, inputs, None, options, wraps=True)
    out = x.new_empty(subscript.shape)
    table, tuples, slices = _as_tuples(subscript, x, out)
    batch = (("batch_dims", 0),)
    kernels.look_up(GATHER_ND, (table, tuples), slices, batch, wraps=True)
    return out


def index_put_(
    kernels: Kernels,
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool,
    unsafe: bool,
) -> Tensor:
    subscript = _parsed(kernels, x, indices)
    shape = subscript.shape
    require(values.dtype == x.dtype and _broadcast([values.shape, shape]) == shape)
    # PyTorch's sums here have the same bits on every run, in any mode.
    is_sorted = accumulate and x.dtype not in INTEGERS and x.dtype != torch.bool
    reduce = "add" if accumulate else "set"
    options = reducing(kernels, x, reduce, subscript.row_items, is_sorted=is_sorted)
    if len(subscript.axes) == 1:
        inputs = x, subscript.indices[0], values, None
        options = ("axis", subscript.axes[0]), *options
        return kernels.look_up(INDEX_REDUCE, inputs, x, options, wraps=True)
    arrays = _as_tuples(subscript, x, values.expand(shape))
    kernels.look_up(SCATTER_ND, arrays, arrays[0], options, wraps=True)
    return x


def _parsed(kernels: Kernels, x: Tensor, given: Sequence[Tensor | None]) -> _Subscript:
    require(x.dtype in USUAL, "dtype")
    axes = [axis for axis, each in enumerate(given) if each is not None]
    indices = [each for each in given if each is not None]
    require(
        all(each.dtype not in (torch.bool, torch.uint8) for each in indices), "mask"
    )
    require(all(each.dtype in INDICES for each in indices))
    require(axes and len(given) <= x.ndim and x.numel())
    extents = tuple(x.shape)
    row_items = math.prod(extents[axes[-1] + 1 :])
    # Several indices are stacked first, which is one more pass over them.
    is_worth = len(axes) == 1 or row_items >= WIDE_ROW_ITEMS or kernels.serves_all
    require(is_worth, "narrow rows")
    kept = [axis for axis in range(len(extents)) if axis not in axes]
    picks = _broadcast([each.shape for each in indices])
    # As in NumPy, indices that are not neighbours put their axes first.
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    shape = [extents[axis] for axis in kept]
    shape[place:place] = picks
    return _Subscript(indices, axes, kept, picks, place, tuple(shape), row_items)


def _broadcast(shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """torch.broadcast_shapes, which is slow and imports much."""
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, extent in enumerate(shape, -len(shape)):
            if extent != 1:
                require(result[axis] in (1, extent))
                result[axis] = extent
    return tuple(result)


def _as_tuples(
    subscript: _Subscript, x: Tensor, selection: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The operands of gather_nd or scatter_nd, which index the leading axes."""
    picks, place = subscript.picks, subscript.place
    tuples = torch.stack([each.expand(picks) for each in subscript.indices], -1)
    slices = selection.movedim(
        tuple(range(place)), [len(picks) + n for n in range(place)]
    )
    return x.permute(*subscript.axes, *subscript.kept), tuples, slices


def _descends(x: Tensor, axes: Sequence[int]) -> bool:
    """Whether PyTorch leaves these axes in order when it sorts them by stride."""
    strides, shape = x.stride(), x.shape
    keys = [(strides[axis], shape[axis]) for axis in axes if strides[axis]]
    return keys == sorted(keys, reverse=True)
