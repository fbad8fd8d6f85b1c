"""Finds the way of an eager call on tensors that are more than their memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from codegen.frameworks.pytorch import literals, operators, private, reverse_mode
from codegen.frameworks.pytorch.autograd_kernels import is_differentiated
from codegen.frameworks.pytorch.context import Runner, refuse_unrecorded, refuse_write
from codegen.frameworks.pytorch.forward_mode import (
    has_tangent,
    keeps_a_tangent,
    make_dual,
    push_forward,
)
from codegen.frameworks.pytorch.inputs import form_of, is_list, names_where, tensors_in
from codegen.frameworks.pytorch.node import Recipe, Stridegen
from codegen.frameworks.pytorch.routing import call_operator
from codegen.frameworks.pytorch.schemas import checked_options
from codegen.frameworks.pytorch.tensors import check_storage, torch_library
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.runtime import scalars
from codegen.runtime.options import Options


def with_lists_stacked(op: Op, inputs: Sequence[Any], out: Any) -> list[Any]:
    """A list that holds tensors becomes one, as NumPy would drop their derivatives."""
    named = op.named_arrays(inputs)
    whole = [x for x in (out, *named.values()) if isinstance(x, torch.Tensor)]

    def stacked(name: str, declared: Input, value: Any) -> Any:
        held = tensors_in(value) if is_list(value) else []
        if not held or not (whole or is_recorded({name: held})):
            return value
        like = getattr(named.get(declared.typed_like or ""), "dtype", None)
        device = (whole or held)[0].device
        return literals.as_tensor(
            name, value, declared.holds_indices, like, None, device
        )

    return op.map_arrays(stacked, inputs)


def is_recorded(named: Mapping[str, Any]) -> bool:
    """Whether PyTorch has to know of a call on these tensors, or lists of them."""
    if private.is_tracing():
        raise RuntimeError("torch.jit.trace cannot record this call; use torch.export")
    for name, value in named.items():
        for tensor in tensors_in([value]):
            if tensor.layout != torch.strided or tensor.is_nested:
                kind = "nested" if tensor.is_nested else tensor.layout
                raise TypeError(f"{name} is a {kind} tensor; pass a dense one")
            if type(tensor) in (torch.Tensor, torch.nn.Parameter):
                check_storage(name, tensor)
    return bool(private.dispatch_modes()) or any(
        not torch_library().is_plain(tensor) or is_differentiated(tensor)
        for tensor in tensors_in(named.values())
    )


def call_recorded(
    op: Op,
    inputs: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
) -> Any:
    first = next(iter(op.named_arrays(inputs).values()), None) if out is None else out
    if not isinstance(first, torch.Tensor):
        refuse_unrecorded("the result would not be a tensor")
    checked_options(op, options)
    arrays = literals.as_tensors(op, op.map_arrays(_from_numpy, inputs), first)
    if not (private.dispatch_modes() or private.transforms_active()) and all(
        map(torch_library().is_plain, tensors_in([out, *arrays]))
    ):
        return _differentiate(op, arrays, out, backend, options, dispatch)
    if reason := operators.why_none(op, backend):
        refuse_unrecorded(reason)
    return call_operator(op, arrays, out, backend, options)


def _differentiate(
    op: Op,
    arrays: list[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
) -> Any:
    """Nothing but autograd watches, so the call needs no operator."""
    names, values = (op.destination, *op.input_names), (out, *arrays)
    if not (dual := names_where(has_tangent, names, values)):
        return reverse_mode.call_with_gradient(
            op, arrays, out, backend, options, dispatch
        )
    if out is not None:
        refuse_write(dual[0])
    needed = names_where(is_differentiated, names, values)
    inputs, kept = reverse_mode.prepared(op, arrays, backend, options, needed, dispatch)
    result, tangent = push_forward(op, inputs, backend, options, dual, dispatch)
    if not (result.requires_grad and keeps_a_tangent(kept, dual)):
        return make_dual(result, tangent)
    recipe = Recipe(op, kept, form_of(inputs), dispatch, dispatch)
    recipe.tangent = tangent
    call = recipe, backend, options, result.detach()
    return Stridegen.apply(call, *tensors_in(inputs))


def _from_numpy(name: str, _: Input, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return torch_library().upload(None, value)
    if not isinstance(value, (torch.Tensor, *scalars.PYTHON_VALUES)):
        raise TypeError(
            f"{name} is not a tensor, but PyTorch is recording this call;"
            " convert it with torch.from_dlpack"
        )
    return value
