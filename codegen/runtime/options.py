"""Options as callers spell them. They are checked once a plan, not once a call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from codegen.ir.op import Op
from codegen.ir.scalar import NUMBERS, Numbers, Scalar, as_number

Options = tuple[tuple[str, Any], ...]

# What was given for an input, if not a list of that many arrays.
ARRAY, NUMBER, NOTHING = -1, -2, -3


class Particulars(NamedTuple):
    """What a plan depends on besides layouts, for an op that is not `is_plain`."""

    options: Options  # without the run-time scalars
    spelling: str  # tells options that compare equal apart, as 1 from 1.0
    forms: tuple[int, ...]  # for each input
    scalars: tuple[str, ...]  # the names of the numbers


def take_apart(
    op: Op, inputs: Sequence[Any], options: Options
) -> tuple[list[Any], Particulars, Numbers]:
    """The arrays in the order of their slots, the plan's key, and the numbers."""
    arrays: list[Any] = []
    forms, numbers, fixed = [], {}, []
    for declared, value in zip(op.declared_inputs, inputs, strict=True):
        if declared.optional and value is None:
            forms.append(NOTHING)
        elif declared.many:
            forms.append(len(declared.as_list(value)))
            arrays += value
        elif declared.or_number and isinstance(value, NUMBERS):
            forms.append(NUMBER)
            numbers[declared.name] = declared.as_number(value)
        else:
            forms.append(ARRAY)
            arrays.append(value)
    for name, value in options:
        if name in op.scalar_names and value is not None:
            numbers[name] = as_number(name, value)
        else:
            fixed.append((name, value))
    spelling = "" if op.has_exact_options else repr(fixed)
    key = Particulars(tuple(fixed), spelling, tuple(forms), tuple(numbers))
    return arrays, key, numbers


def unpacked(
    op: Op, particulars: Options | Particulars
) -> tuple[list[Any], dict[str, Any]]:
    """The inputs, with `...` for each array, and the options, as a plan takes them."""
    if not isinstance(particulars, Particulars):
        return [...] * len(op.inputs), dict(particulars)
    scalars = {name: Scalar(name) for name in particulars.scalars}
    inputs: list[Any] = []
    for name, form in zip(op.input_names, particulars.forms, strict=True):
        if form >= 0:
            inputs.append((...,) * form)
        else:
            inputs.append(... if form == ARRAY else scalars.pop(name, None))
    return inputs, dict(particulars.options) | scalars


def check_hashable(options: Options) -> None:
    for name, value in options:
        try:
            hash(value)
        except TypeError:
            raise TypeError(
                f"{name} is {value!r}; pass a string, a number or a tuple"
            ) from None
