"""Records a call in autograd's graph."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.context import (
    RuleContext,
    Runner,
    refuse_gradient,
    refuse_unrecorded,
    refuse_write,
)
from codegen.frameworks.pytorch.inputs import (
    form_of,
    names_where,
    tensors_in,
)
from codegen.frameworks.pytorch.node import Recipe, Stridegen
from codegen.frameworks.pytorch.private import function_modes_enabled
from codegen.frameworks.pytorch.schemas import checked_options
from codegen.ir.op import Op
from codegen.ops.registry import is_built_in
from codegen.runtime.options import Options

make_node = private.bare_apply(Stridegen)
private.call_backward_directly(Stridegen)
# By `id`, for the ops whose calls all keep the same, and need no other preparation. The
# native path makes their nodes itself.
recipes: dict[int, Recipe] = {}


def call_with_gradient(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
    made: Any = None,
) -> Any:
    """An eager call on plain tensors, of which some need a gradient.

    No dispatch mode, transform, tracing or forward mode may be active. It stays clear
    of PyTorch's dispatcher, and every line is paid for on each call. `made` is the
    result, if the native path has it already.
    """
    if function_modes_enabled():
        with private.without_function_modes():
            return call_with_gradient(op, arrays, out, backend, options, dispatch, made)
    recipe = recipes.get(id(op))
    if not (recipe and recipe.forward is dispatch and out is None):
        return _prepare_and_call(op, arrays, out, backend, options, dispatch, made)
    required = op.required_inputs
    for optional in arrays[required:]:
        if optional is not None:
            return _prepare_and_call(op, arrays, out, backend, options, dispatch, made)
    result = make_node((recipe, backend, options, made), *arrays[:required])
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
    made: Any,
) -> Any:
    names = (op.destination, *op.input_names)
    needed = names_where(needs_backward, names, (out, *arrays))
    if out is not None:
        refuse_write(needed[0])
    inputs, kept = prepared(op, arrays, backend, options, needed, dispatch)
    form, usual = form_of(inputs), op.completed([...] * op.required_inputs)
    required = op.declared_inputs[: op.required_inputs]
    if tuple(form) != usual or any(x.optional or x.or_number for x in required):
        recipe = Recipe(op, kept, form, dispatch, dispatch)
    else:
        recipe = Recipe(op, kept, None, dispatch, dispatch)
        if op.before_gradient is None:
            _remember(recipe)
    result = make_node((recipe, backend, options, made), *tensors_in(inputs))
    if not result.requires_grad:
        refuse_result(needed, result)
    return result


def _remember(recipe: Recipe) -> None:
    """In place of that of any op which this one has replaced."""
    for key, known in list(recipes.items()):
        if known.op.name == recipe.op.name and not is_built_in(known.op):
            recipes.pop(key, None)
    recipes[id(recipe.op)] = recipe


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
    if not op.has_result:
        refuse_write(needed[0])
    if op.gradient is None:
        if op.options is None:
            refuse_unrecorded(f"{op.name} is not a PyTorch operator")
        refuse_unrecorded(f"{op.name} defines no `gradient`")
    if op.before_gradient is not None:
        inputs = op.before_gradient(context, *inputs, **checked_options(op, options))
    for_optional = (read for name, read in op.reads_for if name in needed)
    kept = (*op.gradient_reads, *for_optional, *context.kept)
    if unknown := set(kept) - {*op.input_names, "result"}:
        raise ValueError(
            f"gradient_reads of {op.name} has {sorted(unknown)};"
            f" name its inputs {op.input_names}, or 'result'"
        )
    return inputs, kept


def needs_backward(tensor: Any) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled())


def refuse_result(needed: Sequence[str], result: Any) -> None:
    refuse_gradient(needed[0], f"a result of {result.dtype}")
