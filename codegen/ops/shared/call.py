"""Plans a whole call. templates/host/calls.h.j2 takes the same rules in this order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from codegen.ir.op import Op
from codegen.ir.program import Folder, Program
from codegen.ir.scalar import Scalar
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ops.shared import operands
from codegen.ops.shared.open_program import OpenProgram, with_values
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
    inputs, options, numbers = _without_numbers(op, inputs, op.checked_options(options))
    arrays = op.named_arrays(inputs)
    for name, view in arrays.items():
        operands.check_limits(name, view)
    if out is not None and op.needs_destination:
        options = {"shape": out.shape, "dtype": out.dtype, **options}
    result = op.result(*inputs, **options)
    operands.check_limits("the result", result)
    if out is not None:
        operands.check_destination(op.destination, out, result)
        result = replace(out, slot=0)

    program = OpenProgram(target, 1 + len(arrays), out is None, op.name, folder)
    views = [
        operands.safe_input(
            program,
            name,
            replace(view, slot=1 + number),
            sharing[number] if sharing else Sharing.NONE,
            in_place=op.in_place and number == 0,
        )
        for number, (name, view) in enumerate(arrays.items())
    ]
    written = operands.safe_destination(program, op.destination, result)
    op.plan(program, written, *op.with_arrays(inputs, views), **options)
    operands.deliver(program, result, written)
    return result, with_values(program, numbers)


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
        left_open(declared.name, value) if declared.has_no_array(value) else value
        for declared, value in zip(op.declared_inputs, inputs, strict=True)
    ]
    options |= {name: left_open(name, options[name]) for name in op.scalar_names}
    return op.map_arrays(lambda _, __, view: view, inputs), options, numbers
