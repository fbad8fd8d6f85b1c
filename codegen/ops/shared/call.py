"""Plans a whole call. templates/host/calls.h.j2 takes the same rules in this order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from codegen.ir.op import Op
from codegen.ir.program import Folder, Program
from codegen.ir.scalar import Scalar
from codegen.ir.scaling import Factor
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ops.shared import operands
from codegen.ops.shared.open_program import OpenProgram, as_item_of, with_values
from codegen.ops.shared.operands import Sharing


def plan_call(
    op: Op,
    inputs: Sequence[Any],
    options: Mapping[str, Any],
    target: Target,
    out: View | None = None,
    sharing: Sequence[Sharing] = (),
    folder: Folder | None = None,
) -> tuple[View, Program]:
    """The result's view and the steps that fill it. `sharing` is for each array.

    The steps hold the run-time scalars' values, unless those are given as Scalars.
    """
    inputs = op.completed(inputs)
    inputs, options, numbers = _without_numbers(op, inputs, op.checked_options(options))
    arrays = op.named_arrays(inputs)
    written = 0 if op.has_result else len(inputs[0])
    for number, (name, view) in enumerate(arrays.items()):
        (operands.check_written if number < written else operands.check_limits)(
            name, view
        )
    if out is not None and op.needs_destination:
        options = {"shape": out.shape, "dtype": out.dtype, **options}
    result = op.result(*with_factors(op, inputs), **options)
    operands.check_limits("the result", result)
    if out is not None:
        operands.check_destination(op.destination, out, result)
        result = replace(out, slot=0)
    options |= {name: as_item_of(options[name], result.dtype) for name in op.item_names}

    is_new = out is None and op.has_result
    program = OpenProgram(target, 1 + len(arrays), is_new, op.name, folder, written)
    given = [replace(view, slot=slot) for slot, view in enumerate(arrays.values(), 1)]
    safe = [
        (
            operands.safe_destination(program, name, view)
            if number < written
            else operands.safe_input(
                program,
                name,
                view,
                sharing[number] if sharing else Sharing.NONE,
                in_place=op.in_place and number == 0,
            )
        )
        for number, (name, view) in enumerate(zip(arrays, given, strict=True))
    ]
    safe_out = operands.safe_destination(program, op.destination, result)
    op.plan(
        program, safe_out, *with_factors(op, op.with_arrays(inputs, safe)), **options
    )
    operands.deliver(program, result, safe_out)
    for number in range(written):
        operands.deliver(program, given[number], safe[number])
    return result, with_values(program, numbers)


def with_factors(op: Op, inputs: Sequence[Any]) -> list[Any]:
    """The inputs as `result` and `plan` take them, from Views and Scalars."""
    return [
        _factor(value) if declared.is_factor and value is not None else value
        for declared, value in zip(op.declared_inputs, inputs, strict=True)
    ]


def _factor(value: Any) -> Factor:
    return Factor(value, 0.0) if isinstance(value, View) else Factor(None, value)


def _without_numbers(
    op: Op, inputs: Sequence[Any], options: dict[str, Any]
) -> tuple[list[Any], dict[str, Any], dict[str, Any]]:
    """The inputs and options with Scalars for the run-time numbers, and those."""
    numbers = {}

    def left_open(name: str, value: Any) -> Any:
        if value is None or isinstance(value, Scalar):
            return value
        numbers[name] = value
        return Scalar(name)

    inputs = [
        (
            left_open(declared.name, declared.as_number(value))
            if value is not None and declared.has_no_array(value)
            else value
        )
        for declared, value in zip(op.declared_inputs, inputs, strict=True)
    ]
    options |= {name: left_open(name, options[name]) for name in op.scalar_names}
    return op.map_arrays(lambda _, __, view: view, inputs), options, numbers
