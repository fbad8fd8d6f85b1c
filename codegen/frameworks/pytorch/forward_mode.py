"""The tangent of a call's result.

A call that needs a gradient too gets a node that keeps its inputs with their tangents,
so that the gradient has a tangent as well.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from codegen.frameworks.pytorch.context import RuleContext, Runner
from codegen.frameworks.pytorch.inputs import each_tensor
from codegen.frameworks.pytorch.reverse_mode import refuse_result
from codegen.frameworks.pytorch.schemas import checked_options
from codegen.ir.op import Op
from codegen.runtime.options import Options

# Forward mode has one level, which a compiled graph enters without telling Python.
_LEVEL = 0


def has_tangent(tensor: Any) -> bool:
    return (
        is_inexact(tensor)
        and not (tensor.is_inference() or torch.is_inference_mode_enabled())
        and forward_ad.unpack_dual(tensor, level=_LEVEL).tangent is not None
    )


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def push_forward(
    op: Op,
    inputs: Sequence[Any],
    backend: Any,
    options: Options,
    dual: Sequence[str],
    runner: Runner,
) -> tuple[Any, Any]:
    """The result and its tangent. `dual` names the inputs that have one."""
    context = RuleContext(runner, backend, dual)
    if op.tangent is None and not op.is_linear:
        raise NotImplementedError(
            f"{dual[0]} has a tangent, and {op.name} has no forward-mode gradient;"
            " detach it, or give the op `tangent` or `is_linear`"
        )
    primals = each_tensor(_primal, inputs)
    tangents = [
        one if declared.holds_indices else each_tensor(_tangent, [one])[0]
        for declared, one in zip(op.declared_inputs, inputs, strict=True)
    ]
    result = context.result = runner(op, primals, None, backend, options)
    if not is_inexact(result):
        refuse_result(dual, result)
    if op.tangent is None:
        tangent = runner(op, tangents, None, backend, options)
    else:
        checked = checked_options(op, options)
        tangent = op.tangent(context, tangents, *primals, **checked)
    return result, tangent


def keeps_a_tangent(kept: Sequence[str], dual: Sequence[str]) -> bool:
    """Whether the gradient reads anything that has one."""
    return any(name in kept for name in (*dual, "result"))


def make_dual(result: Any, tangent: Any) -> Any:
    return forward_ad.make_dual(result, tangent, level=_LEVEL)


def _primal(tensor: Any) -> Any:
    if not has_tangent(tensor):
        return tensor
    return forward_ad.unpack_dual(tensor, level=_LEVEL).primal


def _tangent(tensor: Any) -> Any:
    if not has_tangent(tensor):
        return tensor.new_zeros(()).expand(tensor.shape)
    return forward_ad.unpack_dual(tensor, level=_LEVEL).tangent
