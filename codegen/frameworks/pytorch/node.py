"""One node of autograd's graph for each call, which asks its op for the gradient.

Every line here is paid for on each differentiated call.
"""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.context import RuleContext, Runner, ShapeOnly
from codegen.frameworks.pytorch.inputs import Form, filled, for_each_tensor, is_list
from codegen.frameworks.pytorch.schemas import checked_options
from codegen.ir.op import Op
from codegen.runtime.options import Options

# A node's backend, its options, and for each argument whether it needs a gradient.
Asked = tuple[Any, Options, tuple[bool, ...]]


class Recipe:
    """What a node knows besides its tensors, options and backend. Calls may share it.

    `forward` makes the call, and `backward` those of its gradient. `form` is None when
    each required input is one tensor, and the optional ones are left out.
    """

    def __init__(
        self,
        op: Op,
        kept: Sequence[str],
        form: Form | None,
        forward: Runner,
        backward: Runner,
    ) -> None:
        self.op, self.form, self.forward, self.backward = op, form, forward, backward
        # For each tensor, the input that it belongs to.
        required = op.input_names[: op.required_inputs]
        self.names = for_each_tensor(form, op.input_names) if form else required
        self.absent = (None,) * (len(op.inputs) - len(required))
        self.kept = [n for n, name in enumerate(self.names) if name in kept]
        self.outlined = [n for n, name in enumerate(self.names) if name not in kept]
        self.keeps_result = "result" in kept
        self.tangent: Any = None  # of the result, while forward mode makes the node
        # What the last gradient was asked, and what `prepare` made of that.
        self.last: tuple[Any, Any, Any, Any] = None, None, None, None

    def prepare(self, asked: Asked) -> tuple[Asked, RuleContext, dict[str, Any], Any]:
        """With the gradient's context, its options and the tensors that need it."""
        backend, options, needs = asked
        needed = [n for n, need in enumerate(needs[1:]) if need]
        context = RuleContext(self.backward, backend, [self.names[n] for n in needed])
        prepared = asked, context, checked_options(self.op, options), needed
        if self.op.has_exact_options and not self.keeps_result:
            self.last = prepared
        return prepared


class _Rules:
    @staticmethod
    def forward(ctx: Any, call: tuple[Recipe, Any, Options, Any], *tensors: Any) -> Any:
        recipe, backend, options, result = call
        if result is None:
            inputs = (
                filled(recipe.form, tensors) if recipe.form else tensors + recipe.absent
            )
            result = recipe.forward(recipe.op, inputs, None, backend, options)
        values: list[Any] = [None] * len(tensors)
        for n in recipe.outlined:
            outline = values[n] = ShapeOnly()
            outline.shape, outline.dtype = tensors[n].shape, tensors[n].dtype
        ctx.remembered = recipe, backend, options, values
        saved: tuple[Any, ...] = (result,) if recipe.keeps_result else ()
        for n in recipe.kept:
            saved += (tensors[n],)
        if saved:
            ctx.save_for_backward(*saved)
        return result

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> Any:
        recipe = ctx.remembered[0]
        tangent, recipe.tangent = recipe.tangent, None
        return tangent

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        recipe, backend, options, values = ctx.remembered
        op, form = recipe.op, recipe.form
        asked, prepared = (backend, options, ctx.needs_input_grad), recipe.last
        if prepared[0] != asked:
            prepared = recipe.prepare(asked)
        _, context, checked, needed = prepared
        if recipe.kept or recipe.keeps_result:
            values, saved, at = values.copy(), ctx.saved_tensors, recipe.keeps_result
            if recipe.keeps_result:
                context.result = saved[0]
            for n in recipe.kept:
                values[n] = saved[at]
                at += 1

        inputs = filled(form, values) if form else (*values, *recipe.absent)
        given = op.gradient(context, grad, *inputs, **checked)
        if form or type(given) is not tuple or len(given) != len(inputs):
            given = _one_for_each(
                op, given, form or (*[...] * len(values), *recipe.absent)
            )
        grads: list[Any] = [None] * (1 + len(values))
        for n in needed:
            one, like = given[n], values[n]
            if one is None or one.dtype is not like.dtype or one.shape != like.shape:
                one = _fitted(op, recipe.names[n], one, like)
            grads[1 + n] = one
        return tuple(grads)


class Stridegen(_Rules, torch.autograd.Function):  # type: ignore[misc]
    """For eager calls. Its name shows in a tensor's `grad_fn`."""


class StridegenOperator(_Rules, private.SingleLevelFunction):  # type: ignore[misc]
    """For an operator's kernel, which torch.func runs once for each level."""


def _one_for_each(op: Op, given: Any, form: Form) -> Sequence[Any]:
    """What `op.gradient` returned, as a gradient for each tensor."""
    if len(form) == 1 and (is_list(form[0]) or not is_list(given)):
        given = (given,)
    elif op.required_inputs == 1 and isinstance(given, torch.Tensor):
        given = op.completed([given])
    if is_list(given):
        with contextlib.suppress(ValueError):
            return for_each_tensor(form, given)
    raise TypeError(
        f"the gradient of {op.name} does not match its inputs {op.input_names};"
        " return a tensor or None for each, and a list of those for a list"
    )


def _fitted(op: Op, name: str, grad: Any, like: Any) -> Any:
    """Undoes the broadcast and the cast of an input."""
    if grad is None:
        raise NotImplementedError(
            f"{name} requires a gradient, and {op.name} gives None for it; detach it"
        )
    shape, dtype = like.shape, like.dtype
    if grad.shape != shape:
        wide = grad.to(torch.promote_types(grad.dtype, dtype))
        grad = wide[(None,) * (len(shape) - grad.ndim)].sum_to_size(shape)
    if grad.dtype is dtype:
        return grad
    return (grad.real if grad.is_complex() and not dtype.is_complex else grad).to(dtype)
