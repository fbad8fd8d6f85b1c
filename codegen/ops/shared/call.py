"""Plans a whole call. templates/host/calls.h.j2 takes the same rules in this order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from codegen.ir.op import Op
from codegen.ir.program import Folder, Program
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ops.shared import operands
from codegen.ops.shared.operands import Sharing


def plan_call(
    op: Op,
    inputs: Sequence[View],
    options: Mapping[str, Any],
    target: Target,
    out: View | None = None,
    sharing: Sequence[Sharing] = (),
    folder: Folder | None = None,
) -> tuple[View, Program]:
    """The result's view and the steps that fill it. `sharing` is for each input."""
    options = op.checked_options(options)
    for name, view in zip(op.input_names, inputs, strict=True):
        operands.check_limits(name, view)
    if out is not None and op.needs_destination:
        options = {"shape": out.shape, "dtype": out.dtype, **options}
    result = op.result(*inputs, **options)
    operands.check_limits("the result", result)
    if out is not None:
        operands.check_destination(op.destination, out, result)
        result = replace(out, slot=0)

    program = Program(target, 1 + len(inputs), out is None, op.name, folder)
    views = [
        operands.safe_input(
            program,
            op.input_names[number],
            replace(view, slot=1 + number),
            sharing[number] if sharing else Sharing.NONE,
            in_place=op.in_place and number == 0,
        )
        for number, view in enumerate(inputs)
    ]
    written = operands.safe_destination(program, op.destination, result)
    op.plan(program, written, *views, **options)
    operands.deliver(program, result, written)
    return result, program
