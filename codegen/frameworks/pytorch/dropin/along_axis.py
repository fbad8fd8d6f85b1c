"""PyTorch's ops that index one axis, as ours. Each has the arguments of its schema.

None takes a negative index, and each new result is contiguous.
"""

import math

import torch

from codegen.frameworks.pytorch.dropin.kernels import Kernels, Tensor, require, rounded
from codegen.frameworks.pytorch.dropin.kinds import FLOATS, INDICES, REALS, USUAL
from codegen.frameworks.pytorch.dropin.sums import reducing
from codegen.ops.index_reduce import OP as INDEX_REDUCE
from codegen.ops.put_along_axis import OP as PUT_ALONG_AXIS
from codegen.ops.take import OP as TAKE
from codegen.ops.take_along_axis import OP as TAKE_ALONG_AXIS

_REDUCTIONS = {
    "sum": "add",
    "prod": "mul",
    "amin": "min",
    "amax": "max",
    "mean": "mean",
}


def index_select(kernels: Kernels, x: Tensor, dim: int, index: Tensor) -> Tensor:
    options = ("axis", _axis(x, dim, index)), ("dtype", None)
    return kernels.look_up(TAKE, (x, _vector(index), None), None, options)


def index_add(
    in_place: bool,
    kernels: Kernels,
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    alpha: complex,
) -> Tensor:
    if alpha == 1:
        return _put_slices(in_place, kernels, x, dim, index, source, "add", None)
    # PyTorch rounds alpha to the dtype of x, and we do to float32 or float64.
    require(
        x.dtype in FLOATS and x.itemsize > 2 and type(alpha) in (int, float), "alpha"
    )
    scale = rounded(alpha, x.dtype)
    return _put_slices(in_place, kernels, x, dim, index, source, "add", scale)


def index_copy(
    in_place: bool, kernels: Kernels, x: Tensor, dim: int, index: Tensor, source: Tensor
) -> Tensor:
    require(index.dtype == torch.int64)
    return _put_slices(in_place, kernels, x, dim, index, source, "set", None)


def embedding_gradient(
    kernels: Kernels,
    grad: Tensor,
    indices: Tensor,
    rows: int,
    padding_row: int,
    scales_by_frequency: bool,
) -> Tensor:
    require(not scales_by_frequency, "scale_grad_by_freq")
    require(grad.dtype in FLOATS, "dtype")
    require(indices.dtype in INDICES and grad.ndim and grad.shape[:-1] == indices.shape)
    require(rows > 0 and -1 <= padding_row < rows)
    width = grad.shape[-1]
    zeros = grad.new_zeros(width).expand(rows, width)
    options = ("axis", 0), *reducing(kernels, grad, "add", width, is_sorted=True)
    inputs = zeros, indices, grad, None
    sums = kernels.look_up(INDEX_REDUCE, inputs, None, options)
    if padding_row >= 0:
        sums[padding_row].zero_()
    return sums


def gather(
    kernels: Kernels, x: Tensor, dim: int, index: Tensor, sparse_grad: bool
) -> Tensor:
    axis = _axis(x, dim, index)
    inputs = _reach(x, axis, index), index
    return kernels.look_up(TAKE_ALONG_AXIS, inputs, None, (("axis", axis),))


def scatter(
    in_place: bool, kernels: Kernels, x: Tensor, dim: int, index: Tensor, src: Tensor
) -> Tensor:
    return _put_items(in_place, kernels, x, dim, index, src, "set")


def scatter_value(
    in_place: bool, kernels: Kernels, x: Tensor, dim: int, index: Tensor, value: complex
) -> Tensor:
    require(x.dtype in USUAL, "dtype")
    src = x.new_full((), rounded(value, x.dtype)).expand(index.shape)
    return _put_items(in_place, kernels, x, dim, index, src, "set")


def scatter_add(
    in_place: bool, kernels: Kernels, x: Tensor, dim: int, index: Tensor, src: Tensor
) -> Tensor:
    return _put_items(in_place, kernels, x, dim, index, src, "add")


def scatter_reduce(
    in_place: bool,
    kernels: Kernels,
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
) -> Tensor:
    require(reduce in _REDUCTIONS)
    require(x.dtype in (FLOATS if reduce == "mean" else REALS), "dtype")
    how = _REDUCTIONS[reduce]
    return _put_items(in_place, kernels, x, dim, index, src, how, include_self)


def _put_slices(
    in_place: bool,
    kernels: Kernels,
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    scale: complex | None,
) -> Tensor:
    axis, index, shape = _axis(x, dim, index), _vector(index), list(x.shape)
    shape[axis] = index.shape[0]
    require(source.dtype == x.dtype and list(source.shape) == shape)
    options = ("axis", axis), *reducing(
        kernels, x, reduce, math.prod(shape[axis + 1 :])
    )
    inputs = x, index, source, scale
    return kernels.look_up(INDEX_REDUCE, inputs, x if in_place else None, options)


def _put_items(
    in_place: bool,
    kernels: Kernels,
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool = True,
) -> Tensor:
    axis = _axis(x, dim, index)
    require(src.dtype == x.dtype)
    updates, reach = _corner(src, index.shape), _reach(x, axis, index)
    row = index.shape[axis + 1 :] if not any(index.stride()[axis + 1 :]) else ()
    options = ("axis", axis), *reducing(
        kernels, x, reduce, math.prod(row), include_self
    )
    op = PUT_ALONG_AXIS
    if not in_place:
        if reach is x:
            return kernels.look_up(op, (x, index, updates), None, options)
        x = x.clone(memory_format=torch.contiguous_format)
        reach = _reach(x, axis, index)
    kernels.look_up(op, (reach, index, updates), reach, options)
    return x


def _axis(x: Tensor, dim: int, index: Tensor) -> int:
    """`dim` counted from 0, after the checks that all these ops share."""
    require(x.dtype in USUAL, "dtype")
    rank: int = x.ndim
    require(index.dtype in INDICES and -rank <= dim < rank and x.numel())
    return dim % rank


def _vector(index: Tensor) -> Tensor:
    require(index.ndim <= 1)
    return index if index.ndim else index.view(1)


def _reach(x: Tensor, axis: int, index: Tensor) -> Tensor:
    """An index may be shorter than x along the other axes, and does not broadcast."""
    require(index.ndim == x.ndim)
    shape = list(index.shape)
    shape[axis] = x.shape[axis]
    return _corner(x, tuple(shape))


def _corner(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    if x.shape == shape:
        return x
    require(x.ndim == len(shape) and all(map(int.__le__, shape, x.shape)))
    return x.as_strided(shape, x.stride())
