"""Numbers and lists as tensors, for a call that PyTorch records.

They get the values and dtypes that `scalars` gives them in any other call.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from codegen.frameworks.pytorch.inputs import is_list
from codegen.frameworks.pytorch.routing import call_operator
from codegen.frameworks.pytorch.schemas import torch_dtype
from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ops import contiguous
from codegen.runtime import scalars

# What stands for each kind of symbol while its dtype is chosen.
_STAND_INS = {torch.SymFloat: 0.0, torch.SymInt: 0, torch.SymBool: False}


def as_tensors(op: Op, inputs: Sequence[Any], first: Any) -> list[Any]:
    """`first` is the destination or the first input. torch.compile traces this."""
    named: dict[str, Any] = {}
    into = first.dtype if op.serves_number(inputs) else None

    def convert(name: str, declared: Input, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) and not (into and _is_scalar(value)):
            like = named[declared.typed_like].dtype if declared.typed_like else None
            if op.for_number is not None and into is None and _is_scalar(value):
                # As scalars.dtype_of_scaled, which torch.compile cannot trace.
                like = first.dtype if first.dtype == torch.float64 else torch.float32
            indices = declared.holds_indices
            value = as_tensor(name, value, indices, like, into, first.device)
        named[name] = value
        return value

    return op.map_arrays(convert, inputs)


def as_tensor(
    name: str, value: Any, holds_indices: bool, like: Any, into: Any, device: Any
) -> Any:
    """`like` and `into` are as in `scalars.as_operand`."""
    if isinstance(value, torch.Tensor):
        return value.to(device)
    if is_list(value) and _is_traced(value):
        rows = [
            as_tensor(name, row, holds_indices, like, into, device) for row in value
        ]
        if any(row.shape != rows[0].shape for row in rows):
            shapes = [tuple(row.shape) for row in rows]
            raise ValueError(f"{name} has rows of shapes {shapes}; give them one shape")
        return torch.stack(rows)
    model, stored = (None if t is None else as_dtype(t) for t in (like, into))
    if stored and isinstance(value, scalars.NUMBERS):
        values = np.frombuffer(scalars.item_of(value, stored), stored.numpy).reshape(())
    else:
        declared = Input(name, holds_indices=holds_indices)
        known = _stand_in(value, model) if type(value) in _STAND_INS else value
        values = scalars.as_operand(declared, known, model, stored)
    dtype = torch_dtype(as_dtype(values.dtype))
    if type(value) in _STAND_INS:
        # Held exactly, then rounded once. PyTorch's casts to 16 bits round twice.
        wide = torch_dtype(as_dtype(type(known)))
        if isinstance(value, torch.SymFloat):  # torch.full would fix it in the graph
            exact = torch.ones((), dtype=wide, device=device) * value
        else:
            exact = torch.full((), value, dtype=wide, device=device)
        if wide == dtype:
            return exact
        return call_operator(contiguous.OP, [exact], None, None, (("dtype", dtype),))
    return _constant(values, device)


def _constant(values: NDArray[Any], device: Any) -> Any:
    dtype = as_dtype(values.dtype)
    if dtype.kind in ("uint", "float8"):  # Inductor has no constants of these
        bits = _constant(values.view(f"i{dtype.itemsize}"), device)
        if dtype.kind == "float8":  # nor may it fold the view into one
            bits = call_operator(contiguous.OP, [bits], None, None, (("dtype", None),))
        return bits.view(torch_dtype(dtype))
    if values.ndim:
        items = torch.tensor(values.tolist(), dtype=torch_dtype(dtype), device=device)
        return items.reshape(values.shape)
    # Unlike an upload, a fill does not wait, and a CUDA graph can capture it.
    return torch.full((), values.item(), dtype=torch_dtype(dtype), device=device)


def _is_scalar(value: Any) -> bool:
    """Whether an operator takes it as a number."""
    if isinstance(value, int):
        return -(1 << 63) <= value < 1 << 63
    return isinstance(value, (float, complex))


def _is_traced(value: Any) -> bool:
    """Whether it is or holds a tensor or a symbol."""
    if is_list(value):
        return any(map(_is_traced, value))
    return isinstance(value, torch.Tensor) or type(value) in _STAND_INS


def _stand_in(symbol: Any, model: DType | None) -> Any:
    """A number that gives the symbol's dtype and any error, and leaves it free."""
    if isinstance(symbol, torch.SymInt) and model and model.is_integer:
        limits = torch.iinfo(torch_dtype(model))
        if not limits.min <= symbol <= min(limits.max, (1 << 63) - 1):
            return int(symbol)
    return _STAND_INS[type(symbol)]
