"""From a call to its registered operator. torch.compile traces all of this."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.inputs import tensors_in
from codegen.frameworks.pytorch.schemas import to_arguments, uses_additions
from codegen.ir.op import Op
from codegen.ops import copy
from codegen.runtime.options import Options

OPS = torch.ops.stridegen
# By the id of an op, which its operators keep alive.
NAMES: dict[int, str] = {}


def name_of(op_id: int) -> str:
    return NAMES[op_id]


def call_operator(
    op: Op, inputs: Sequence[Any], out: Any, backend: str | None, options: Options
) -> Any:
    """`dispatch` for tensors, and for the numbers that an op takes as they are."""
    extended = uses_additions(op, inputs, options)
    arguments = to_arguments(op, inputs, options, backend, extended)
    if not op.has_result:
        _write(op, list(inputs[0]), arguments[1:])
        return None
    if op.needs_destination:
        if op.for_number is not None and not isinstance(inputs[0], torch.Tensor):
            return _write(op.for_number, out, (inputs[0], backend))
        return _write(op, out, arguments)
    if op.in_place and out is not None and out is inputs[0]:
        return _write(op, out, arguments[1:])
    result = getattr(OPS, name_of(id(op)))(*arguments)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError(
            f"out has shape {tuple(out.shape)};"
            f" pass an array of shape {tuple(result.shape)}"
        )
    if out.dtype != result.dtype:
        raise TypeError(f"out has dtype {out.dtype}; pass an array of {result.dtype}")
    return _write(copy.OP, out, (result, backend))


def write_by_copy(name: str, out: Any, *arguments: Any) -> None:
    """The operator's twin writes to a copy of `out`, which PyTorch copies back."""
    copies = getattr(OPS, f"{name}_functional")(out, *arguments)
    for tensor, written in zip(tensors_in([out]), tensors_in([copies]), strict=True):
        tensor.copy_(written)


def _write(op: Op, out: Any, arguments: Sequence[Any]) -> Any:
    """torch.compile fails on another library's writes to some tensors.

    It rebuilds a view in the dtype of its base, and Inductor takes no complex tensors
    there, nor some 8-bit floats. Lazy views are caught later, by their dispatch keys.
    """
    if any(_is_retyped(x) for x in tensors_in([out])) or any(
        x.dtype.is_complex or (x.dtype.is_floating_point and x.element_size() == 1)
        for x in tensors_in([out, *arguments])
    ):
        write_by_copy(name_of(id(op)), out, *arguments)
    else:
        getattr(OPS, f"{name_of(id(op))}_")(out, *arguments)
    return out


def _is_retyped(tensor: Any) -> bool:
    base = private.base_of(tensor)
    return base is not None and base.dtype != tensor.dtype
