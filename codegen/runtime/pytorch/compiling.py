"""What torch.compile traces in place of a call."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from codegen.ir.op import Op
from codegen.runtime.options import Options
from codegen.runtime.pytorch.routing import call_operator, why_no_operator

_NUMBERS = (bool, int, float, complex)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(dispatch: Callable[..., Any], *call: Any) -> Any:
    """Only built-in stridegen ops on tensors can be traced."""
    return dispatch(*call)


def call_compiled(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Callable[..., Any],
) -> Any:
    first = arrays[0] if out is None else out
    traceable = (torch.Tensor, np.ndarray, list, tuple, *_NUMBERS)
    if why_no_operator(op.name, first, backend) or not all(
        isinstance(array, traceable) for array in arrays
    ):
        return _outside_graph(dispatch, op, arrays, out, backend, options)
    tensors = [
        (
            value
            if op.for_number and isinstance(value, _NUMBERS)
            else _as_tensor(name, value, first)
        )
        for name, value in zip(op.input_names, arrays, strict=True)
    ]
    return call_operator(op.name, tensors, out, backend, options)


def _as_tensor(name: str, value: Any, like: Any) -> Any:
    """Python numbers take the dtype that `scalars` gives them in an eager call."""
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, np.ndarray):
        return torch.as_tensor(value)
    tensor = torch.tensor(value, device=like.device)
    if name == "indices" and not tensor.numel():
        return tensor.long()
    if tensor.is_complex():
        return torch.tensor(value, dtype=torch.complex128, device=like.device)
    if tensor.is_floating_point():
        return torch.tensor(value, dtype=torch.float64, device=like.device)
    if name == "updates" and like.dtype != torch.bool:
        return torch.tensor(value, dtype=like.dtype, device=like.device)
    return tensor
