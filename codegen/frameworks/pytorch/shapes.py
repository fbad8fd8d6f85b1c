"""The fake kernels: each result's shape, dtype and strides, from its op's `result`."""

from typing import Any

import torch

from codegen.frameworks.pytorch.inputs import each_tensor, is_list, tensors_in
from codegen.frameworks.pytorch.schemas import (
    checked_options,
    from_arguments,
    torch_dtype,
)
from codegen.frameworks.pytorch.sizes import unwrapped, wrapped
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ir.scalar import Scalar
from codegen.ir.view import View
from codegen.ops.shared.call import with_factors


def fake_result(op: Op, *arguments: Any) -> Any:
    inputs, pairs, _ = from_arguments(op, arguments)
    tensors, options = tensors_in(inputs), checked_options(op, pairs)
    _check_one_device(op.input_names, inputs)
    first = tensors[0]
    lists = [x.shape for x in tensors] + list(filter(is_list, arguments))
    sizes = (n for entries in lists for n in entries)
    if op.traced_shape and any(isinstance(n, torch.SymInt) for n in sizes):
        return first.new_empty(op.traced_shape(*inputs, **options))
    result = _result(op, inputs, options)
    shape, dtype = tuple(map(unwrapped, result.shape)), torch_dtype(result.dtype)
    last_stride = result.strides[-1] if shape else result.dtype.itemsize
    if type(last_stride) is int and last_stride == result.dtype.itemsize:
        return first.new_empty(shape, dtype=dtype)
    reverse = first.new_empty(shape[::-1], dtype=dtype)  # in Fortran order
    return first.new_empty_strided(shape, reverse.stride()[::-1], dtype=dtype)


def fake_write(op: Op, *arguments: Any) -> None:
    if not op.needs_destination:
        fake_result(op, *arguments)
        return
    dst = arguments[0]
    if op.for_number and not isinstance(arguments[1], torch.Tensor):
        return  # any number fits any shape
    inputs, pairs, _ = from_arguments(op, arguments[1:])
    _check_one_device((op.destination, *op.input_names), [dst, *inputs])
    view = _view_of(dst)
    options = {"shape": view.shape, "dtype": view.dtype, **checked_options(op, pairs)}
    _result(op, inputs, options)


def fake_write_to_copy(op: Op, dst: Any, *arguments: Any) -> Any:
    fake_write(op, dst, *arguments)
    return empty_like_each(dst)


def empty_like_each(dst: Any) -> Any:
    """Dense, for a tensor or a list of them."""
    return [*map(empty_like_each, dst)] if is_list(dst) else dst.new_empty(dst.shape)


def _result(op: Op, inputs: list[Any], options: dict[str, Any]) -> View:
    """`result`, which never sees the value of a run-time scalar."""
    for name, value in options.items():
        if type(value) is tuple:
            options[name] = tuple(map(wrapped, value))
        elif name in op.scalar_names and value is not None:
            options[name] = Scalar(name)
    views = [
        Scalar(declared.name) if _is_number(declared, one) else one
        for declared, one in zip(op.declared_inputs, inputs, strict=True)
    ]
    return op.result(*with_factors(op, each_tensor(_view_of, views)), **options)


def _is_number(declared: Input, value: Any) -> bool:
    return declared.or_number and not isinstance(value, torch.Tensor | None)


def _view_of(tensor: Any) -> View:
    shape = tuple(map(wrapped, tensor.shape))
    return View(shape, (0,) * len(shape), as_dtype(tensor.dtype))


def _check_one_device(names: tuple[str, ...], inputs: list[Any]) -> None:
    if len({tensor.device for tensor in tensors_in(inputs)}) > 1:
        places = dict.fromkeys(
            f"{name} is on {tensor.device}"
            for name, one in zip(names, inputs, strict=True)
            for tensor in tensors_in([one])
        )
        raise ValueError(f"{', '.join(places)}; move the arrays to one device")
