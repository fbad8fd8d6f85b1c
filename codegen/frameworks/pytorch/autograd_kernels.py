"""The operators' autograd kernels: reverse mode, forward mode, or a refusal.

`torch.library.register_autograd` is not used, as it drops forward-mode tangents without
a word and does not work under torch.func.
"""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch import private, reverse_mode
from codegen.frameworks.pytorch.context import refuse_write
from codegen.frameworks.pytorch.forward_mode import (
    has_tangent,
    keeps_a_tangent,
    make_dual,
    push_forward,
)
from codegen.frameworks.pytorch.inputs import form_of, names_where, tensors_in
from codegen.frameworks.pytorch.node import Recipe, StridegenOperator
from codegen.frameworks.pytorch.reverse_mode import needs_backward
from codegen.frameworks.pytorch.routing import call_operator
from codegen.frameworks.pytorch.schemas import from_arguments, to_arguments
from codegen.ir.op import Op


def is_differentiated(tensor: Any) -> bool:
    """For eager code, where Python knows whether forward mode is on."""
    return needs_backward(tensor) or (
        private.forward_ad_active() and has_tangent(tensor)
    )


def differentiate(op: Op, operator: Any, keys: Any, *arguments: Any) -> Any:
    given, options, backend = from_arguments(op, arguments)
    dual = names_where(has_tangent, op.input_names, given)
    needed = names_where(needs_backward, op.input_names, given)
    if not dual and not needed:
        return private.below_autograd(operator, keys, arguments)
    inputs, kept = reverse_mode.prepared(
        op, given, backend, options, dual + needed, call_operator
    )
    tangent = None
    if dual:
        result, tangent = push_forward(
            op, inputs, backend, options, dual, call_operator
        )
        if not (needed and keeps_a_tangent(kept, dual)):
            return make_dual(result, tangent)
    modes = torch.is_grad_enabled(), private.tangents_enabled()
    # The node keeps `forward`, which must not keep the arguments alive.
    count = len(arguments)

    def forward(_: Op, tensors: Sequence[Any], *_call: Any) -> Any:
        # PyTorch has turned both modes off, but torch.func's outer levels need them.
        with torch.set_grad_enabled(modes[0]), private.set_tangents_enabled(modes[1]):
            given = to_arguments(op, tensors, options, backend)[:count]
            return private.below_autograd(operator, keys, given)

    recipe = Recipe(op, kept, form_of(inputs), forward, call_operator)
    recipe.tangent = tangent
    with private.allow_single_level():
        result = StridegenOperator.apply(
            (recipe, backend, options, None), *tensors_in(inputs)
        )
    if not result.requires_grad:
        reverse_mode.refuse_result(needed, result)
    return result


def refuse_gradients(op: Op, operator: Any, keys: Any, *arguments: Any) -> Any:
    """For writes. torch.compile gets here while Python still knows of forward mode."""
    inputs, _, _ = from_arguments(op, arguments[op.needs_destination :])
    names, values = (*op.input_names, op.destination), (*inputs, arguments[0])
    if needed := names_where(is_differentiated, names, values):
        refuse_write(needed[0])
    return private.below_autograd(operator, keys, arguments)
