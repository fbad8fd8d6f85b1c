"""torch.vmap: one call for the whole batch, which becomes axis 0 of every tensor."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch.context import RuleContext
from codegen.frameworks.pytorch.inputs import (
    filled,
    for_each_tensor,
    form_of,
    tensors_in,
)
from codegen.frameworks.pytorch.routing import call_operator
from codegen.frameworks.pytorch.schemas import checked_options, from_arguments
from codegen.ir.op import Op


def run_batch(
    op: Op, info: Any, axes: Sequence[Any], *arguments: Any
) -> tuple[Any, int]:
    inputs, options, backend = from_arguments(op, arguments)
    form = form_of(inputs)
    pairs = zip(
        tensors_in(inputs),
        for_each_tensor(form, from_arguments(op, axes)[0]),
        strict=True,
    )
    tensors = [
        x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
        for x, axis in pairs
    ]
    if op.batched is None:  # PyTorch's own loop takes no list of tensors
        calls = (filled(form, one) for one in zip(*tensors, strict=True))
        return (
            torch.stack([call_operator(op, x, None, backend, options) for x in calls]),
            0,
        )
    context, checked = RuleContext(call_operator, backend), checked_options(op, options)
    return op.batched(context, *filled(form, tensors), **checked), 0
