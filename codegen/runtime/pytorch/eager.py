"""Sends an eager call through PyTorch's dispatcher, if it has to go that way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from codegen.ir.dtypes import as_dtype
from codegen.ops.registry import find_op
from codegen.runtime import scalars
from codegen.runtime.libraries import torch_library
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
    op: str, inputs: Mapping[str, Any], out: Any, backend: Any, options: Options
) -> Any:
    from codegen.runtime.pytorch.routing import call_operator, why_no_operator

    first = next(iter(inputs.values()), None) if out is None else out
    if reason := why_no_operator(op, first, backend):
        raise NotImplementedError(
            f"{reason}, so this call has no gradient and cannot be traced; pass plain"
            " tensors from .detach(), outside any transform"
        )
    find_op(op).checked_options(
        dict(options)
        if op not in ("tile", "strided_slice")
        else {**dict(options), "reps": ()}
    )
    tensors = []
    for name, value in inputs.items():
        if op == "copy" and isinstance(value, scalars.NUMBERS):
            value = value.item() if isinstance(value, np.generic) else value
        elif not isinstance(value, torch.Tensor):
            value = _as_tensor(name, value, first)
        tensors.append(value)
    return call_operator(op, tensors, out, backend, options)


def _is_plain(tensor: Any) -> bool:
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and torch._C._has_storage(tensor)
        and not tensor.is_meta
        and bool(tensor.data_ptr() or not tensor.numel())
    )


def _as_tensor(name: str, value: Any, like: Any) -> Any:
    if isinstance(value, np.ndarray):
        return torch_library().upload(None, value)
    if not isinstance(value, scalars.PYTHON_VALUES):
        raise TypeError(
            f"{name} is not a tensor, but PyTorch is recording this call;"
            " convert it with torch.from_dlpack"
        )
    updated = as_dtype(like.dtype, "dtype of x") if name == "updates" else None
    values = scalars.as_operand(name, value, updated)
    dtype = getattr(torch, as_dtype(values.dtype).name)
    if values.ndim:
        return torch.tensor(values.tolist(), dtype=dtype, device=like.device)
    return torch.full((), values.item(), dtype=dtype, device=like.device)
