"""From a call to its registered operator. torch.compile traces all of this."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch.schemas import to_arguments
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
    arguments = to_arguments(op, inputs, options, backend)
    if op.needs_destination:
        if op.for_number is not None and not isinstance(inputs[0], torch.Tensor):
            return _write(op.for_number, out, arguments)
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


def _write(op: Op, out: Any, arguments: Sequence[Any]) -> Any:
    getattr(OPS, name_of(id(op)) + "_")(out, *arguments)
    return out
