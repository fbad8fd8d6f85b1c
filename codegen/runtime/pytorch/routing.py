"""From a call to its registered operator. torch.compile traces all of this."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.ir.dtypes import as_dtype
from codegen.runtime.options import Options
from codegen.runtime.pytorch.operators import OPS

_TRACEABLE = (
    "contiguous",
    "copy",
    "gather_nd",
    "scatter_nd",
    "scatter_nd_add",
    "strided_slice",
    "tile",
)
# Beyond any extent, and within what an operator's integers hold.
_FAR = (1 << 62) - 1


def why_no_operator(op: str, first: Any, backend: Any) -> str | None:
    """`first` is the destination if there is one, else the first input."""
    if op not in _TRACEABLE:
        return f"{op} is not a PyTorch operator"
    if not isinstance(first, torch.Tensor):
        return "the result would not be a tensor"
    if backend is not None and not isinstance(backend, str):
        return "backend is not a name"
    return None


def call_operator(
    op: str, inputs: Sequence[Any], out: Any, backend: str | None, options: Options
) -> Any:
    if op == "copy":
        write = OPS.copy_ if isinstance(inputs[0], torch.Tensor) else OPS.fill_
        write(out, inputs[0], backend)
        return out
    if op == "scatter_nd_add":
        op, options = "scatter_nd", (("reduce", "add"), *options)
    if op == "strided_slice":
        options = tuple(
            zip(("begin", "end", "strides", "masks"), options[0][1], strict=True)
        )
    arguments = {name: _argument(name, value) for name, value in options}
    if op == "scatter_nd" and out is inputs[0]:
        OPS.scatter_nd_(*inputs, **arguments, backend=backend)
        return out
    result = getattr(OPS, op)(*inputs, **arguments, backend=backend)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(
            f"out has shape {tuple(out.shape)};"
            f" pass an array of shape {tuple(result.shape)}"
        )
    if out.dtype != result.dtype:
        raise TypeError(f"out has dtype {out.dtype}; pass an array of {result.dtype}")
    OPS.copy_(out, result, backend)
    return out


def _argument(name: str, value: Any) -> Any:
    if name == "dtype" and value is not None and not isinstance(value, torch.dtype):
        return getattr(torch, as_dtype(value).name)
    if name in ("begin", "end", "strides"):
        return [_FAR if n > _FAR else -_FAR if n < -_FAR else n for n in value]
    return bool(value) if name == "deterministic" else value
