"""One node of autograd's graph for each call, which asks its op for the gradient."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.context import (
    RuleContext,
    Runner,
    ShapeOnly,
    refuse_gradient,
    refuse_unrecorded,
    refuse_write,
)
from codegen.frameworks.pytorch.inputs import (
    Form,
    filled,
    for_each_tensor,
    form_of,
    is_list,
    names_where,
    tensors_in,
)
from codegen.frameworks.pytorch.private import function_modes_enabled
from codegen.frameworks.pytorch.schemas import checked_options
from codegen.ir.op import Op
from codegen.runtime.options import Options

# By the op's name: the op, and the positions that it keeps if every call keeps the
# same and needs no other preparation.
_unprepared: dict[str, tuple[Op, Sequence[int]]] = {}


def call_with_gradient(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
) -> Any:
    """An eager call on plain tensors, of which some need a gradient.

    No dispatch mode, transform, tracing or forward mode may be active. It stays clear
    of PyTorch's dispatcher, and every line is paid for on each call.
    """
    if function_modes_enabled():
        with private.without_function_modes():
            return call_with_gradient(op, arrays, out, backend, options, dispatch)
    known, kept = _unprepared.get(op.name) or (None, ())
    if known is not op or out is not None:
        return _prepare_and_call(op, arrays, out, backend, options, dispatch)
    result = _apply((dispatch, dispatch, op, backend, options, kept, None), *arrays)
    if not result.requires_grad:
        refuse_result(names_where(needs_backward, op.input_names, arrays), result)
    return result


def _prepare_and_call(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
) -> Any:
    names = (op.destination, *op.input_names)
    needed = names_where(needs_backward, names, (out, *arrays))
    if out is not None:
        refuse_write(needed[0])
    inputs, kept = prepared(op, arrays, backend, options, needed, dispatch)
    if op.before_gradient is None and not any(
        x.many or x.optional or x.or_number for x in op.declared_inputs
    ):
        _unprepared[op.name] = op, _positions(op.input_names, kept)
    result = record(_apply, dispatch, dispatch, op, inputs, backend, options, kept)
    if not result.requires_grad:
        refuse_result(needed, result)
    return result


def prepared(
    op: Op,
    inputs: Sequence[Any],
    backend: Any,
    options: Options,
    needed: Sequence[str],
    runner: Runner,
) -> tuple[Sequence[Any], Sequence[str]]:
    """The inputs that a differentiated call runs on, and the names of what it keeps."""
    context = RuleContext(runner, backend, needed)
    if op.gradient is None:
        if op.options is None:
            refuse_unrecorded(f"{op.name} is not a PyTorch operator")
        refuse_unrecorded(f"{op.name} defines no `gradient`")
    if op.before_gradient is not None:
        inputs = op.before_gradient(context, *inputs, **checked_options(op, options))
    kept = (*op.gradient_reads, *context.kept)
    if unknown := set(kept) - {*op.input_names, "result"}:
        raise ValueError(
            f"gradient_reads of {op.name} has {sorted(unknown)};"
            f" name its inputs {op.input_names}, or 'result'"
        )
    return inputs, kept


def record(
    apply: Any,
    forward: Runner,
    backward: Runner,
    op: Op,
    inputs: Sequence[Any],
    backend: Any,
    options: Options,
    kept: Sequence[str],
) -> Any:
    """`forward` makes the call, and `backward` those of its gradient."""
    form = None if _are_tensors(inputs) else form_of(inputs)
    positions = _positions(_names(op, form), kept)
    call = forward, backward, op, backend, options, positions, form
    return apply(call, *tensors_in(inputs))


def needs_backward(tensor: Any) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled())


def refuse_result(needed: Sequence[str], result: Any) -> None:
    refuse_gradient(needed[0], f"a result of {result.dtype}")


class _Rules:
    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *tensors: Any) -> Any:
        forward, _, op, backend, options, kept, form = call
        inputs = filled(form, tensors) if form else tensors
        result = forward(op, inputs, None, backend, options)
        outlines = []
        for tensor in tensors:
            outlines.append((tensor.shape, tensor.dtype))
        ctx.call = call, outlines
        if kept:
            tensors += (result,)
            ctx.save_for_backward(*map(tensors.__getitem__, kept))
        return result

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        (_, runner, op, backend, options, kept, form), outlines = ctx.call
        names = _names(op, form)
        needs = ctx.needs_input_grad[1:]
        needed = {name: True for name, need in zip(names, needs, strict=True) if need}
        context = RuleContext(runner, backend, tuple(needed))
        values = [*(ShapeOnly(*outline) for outline in outlines), None]
        for position, tensor in zip(kept, ctx.saved_tensors, strict=True):
            values[position] = tensor
        context.result = values.pop()
        inputs = filled(form, values) if form else values
        given = op.gradient(context, grad, *inputs, **checked_options(op, options))
        grads = _one_for_each(op, given, form or [...] * len(values))
        return None, *(
            _fitted(op, names[n], grads[n], *outlines[n]) if need else None
            for n, need in enumerate(needs)
        )


class Stridegen(_Rules, torch.autograd.Function):  # type: ignore[misc]
    """For eager calls. Its name shows in a tensor's `grad_fn`."""


class StridegenOperator(_Rules, private.SingleLevelFunction):  # type: ignore[misc]
    """For an operator's kernel, which torch.func runs once for each level."""


_apply = private.bare_apply(Stridegen)


def _are_tensors(inputs: Sequence[Any]) -> bool:
    return all(isinstance(one, torch.Tensor) for one in inputs)


def _names(op: Op, form: Form | None) -> Sequence[str]:
    """For each tensor, the input that it belongs to."""
    return for_each_tensor(form, op.input_names) if form else op.input_names


def _positions(names: Sequence[str], kept: Sequence[str]) -> list[int]:
    return [n for n, name in enumerate((*names, "result")) if name in kept]


def _one_for_each(op: Op, given: Any, form: Form) -> Sequence[Any]:
    """What `op.gradient` returned, as a gradient for each tensor."""
    if len(form) == 1 and (is_list(form[0]) or not is_list(given)):
        given = (given,)
    if is_list(given):
        try:
            return for_each_tensor(form, given)
        except ValueError:
            pass
    raise TypeError(
        f"the gradient of {op.name} does not match its inputs {op.input_names};"
        " return a tensor or None for each, and a list of those for a list"
    )


def _fitted(op: Op, name: str, grad: Any, shape: Any, dtype: Any) -> Any:
    """Undoes the broadcast and the cast of an input."""
    if grad is None:
        raise NotImplementedError(
            f"{name} requires a gradient, and {op.name} gives None for it; detach it"
        )
    if grad.shape != shape:
        wide = grad.to(torch.promote_types(grad.dtype, dtype))
        grad = wide[(None,) * (len(shape) - grad.ndim)].sum_to_size(shape)
    if grad.dtype == dtype:
        return grad
    return (grad.real if grad.is_complex() and not dtype.is_complex else grad).to(dtype)
