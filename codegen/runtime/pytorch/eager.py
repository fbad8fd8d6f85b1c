"""Sends an eager call through PyTorch's dispatcher, if it has to go that way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from codegen.frameworks.pytorch.tensors import torch_library
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.runtime import scalars
from codegen.runtime.options import Options
from codegen.runtime.pytorch.gradients import is_differentiated


def need_dispatcher(tensors: Mapping[str, Any]) -> bool:
    for name, tensor in tensors.items():
        if tensor.layout != torch.strided or tensor.is_nested:
            kind = "nested" if tensor.is_nested else tensor.layout
            raise TypeError(f"{name} is a {kind} tensor; pass a dense one")
    return bool(torch._C._len_torch_dispatch_stack()) or any(
        not _is_plain(tensor) or is_differentiated(tensor)
        for tensor in tensors.values()
    )


def call_dispatcher(
    op: Op, inputs: Mapping[str, Any], out: Any, backend: Any, options: Options
) -> Any:
    from codegen.runtime.pytorch.routing import call_operator, why_no_operator

    first = next(iter(inputs.values()), None) if out is None else out
    if reason := why_no_operator(op.name, first, backend):
        raise NotImplementedError(
            f"{reason}, so this call has no gradient and cannot be traced; pass plain"
            " tensors from .detach(), outside any transform"
        )
    op.checked_options(
        dict(options)
        if op.name not in ("tile", "strided_slice")
        else {**dict(options), "reps": ()}
    )
    tensors = []
    for declared, value in zip(op.declared_inputs, inputs.values(), strict=True):
        if op.for_number and isinstance(value, scalars.NUMBERS):
            value = value.item() if isinstance(value, np.generic) else value
        elif not isinstance(value, torch.Tensor):
            value = _as_tensor(declared, value, first)
        tensors.append(value)
    return call_operator(op.name, tensors, out, backend, options)


def _is_plain(tensor: Any) -> bool:
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and torch._C._has_storage(tensor)
        and not tensor.is_meta
        and bool(tensor.data_ptr() or not tensor.numel())
    )


def _as_tensor(declared: Input, value: Any, like: Any) -> Any:
    if isinstance(value, np.ndarray):
        return torch_library().upload(None, value)
    if not isinstance(value, scalars.PYTHON_VALUES):
        raise TypeError(
            f"{declared.name} is not a tensor, but PyTorch is recording this call;"
            " convert it with torch.from_dlpack"
        )
    updated = as_dtype(like.dtype, "dtype of x") if declared.typed_like else None
    values = scalars.as_operand(declared, value, updated)
    dtype = getattr(torch, as_dtype(values.dtype).name)
    if values.ndim:
        return torch.tensor(values.tolist(), dtype=dtype, device=like.device)
    return torch.full((), values.item(), dtype=dtype, device=like.device)
