"""How an operator spells what its op declares: the inputs, options, then backend."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.op import Op
from codegen.ir.options import Input, Option, OptionKind
from codegen.runtime.options import Options

_TYPES = {
    OptionKind.INTEGER: "int",
    OptionKind.FLOAT: "float",
    OptionKind.SCALAR: "Scalar",
    OptionKind.FLAG: "bool",
    OptionKind.SIZES: "SymInt[]",
    OptionKind.PAIRS: "SymInt[]",
    OptionKind.ITEM: "Scalar",
    OptionKind.CHOICE: "str",
    OptionKind.DTYPE: "ScalarType",
}
_SUBSCRIPT = ("SymInt[] begin", "SymInt[] end", "SymInt[] strides", "int[] masks")
_BACKEND = Option("backend", OptionKind.CHOICE, None)
# Beyond any extent, and within what an operator's integers hold.
_FAR = (1 << 62) - 1


def parameters_of(op: Op, extended: bool = False, number: bool = False) -> str:
    """Any destination comes first. With `number`, the first input is one."""
    parameters = [f"Tensor {op.destination}"] if op.needs_destination else []
    for declared in _in_order(op, extended):
        if number and declared is op.declared_inputs[0]:
            parameters.append(f"Scalar {declared.name}")
        else:
            # The first addition has no default, which tells the overloads apart.
            parameters += _parameters(declared, declared.name in op.added_later[1:])
    return ", ".join(parameters)


def uses_additions(op: Op, inputs: Sequence[Any], options: Options) -> bool:
    """Whether the call needs the overload `extended`."""
    for name, value in zip(op.input_names, inputs, strict=False):
        if name in op.added_later and value is not None:
            return True
    for name, value in options:
        if name in op.added_later and value != op.default_options[name]:
            return True
    return False


def to_arguments(
    op: Op, inputs: Sequence[Any], options: Options, backend: Any, extended: bool = True
) -> list[Any]:
    """The operator's arguments, after any destination."""
    given = dict(zip(op.input_names, op.completed(inputs), strict=True))
    given.update(options)
    given["backend"] = backend
    arguments: list[Any] = []
    for declared in _in_order(op, extended):
        if isinstance(declared, Option):
            arguments += _arguments(
                declared, given.get(declared.name, declared.default)
            )
        elif not declared.or_number:
            arguments.append(given[declared.name])
        elif isinstance(given[declared.name], torch.Tensor):
            arguments += [given[declared.name], None]
        else:
            arguments += [None, given[declared.name]]
    return arguments


def from_arguments(op: Op, arguments: Sequence[Any]) -> tuple[list[Any], Options, Any]:
    """The inputs, options and backend. PyTorch leaves out the last Nones."""
    rest = iter(arguments)
    given = {declared.name: _value(declared, rest) for declared in _in_order(op)}
    options = tuple((option.name, given[option.name]) for option in op.options or ())
    return [given[name] for name in op.input_names], options, given["backend"]


def checked_options(op: Op, options: Options) -> dict[str, Any]:
    """As the op's methods take them. Traced sizes stay symbols, which a check ends."""
    traced = {
        name: value
        for name, value in options
        if type(value) is tuple and torch.SymInt in map(type, value)
    }
    if not traced:
        return op.checked_options(dict(options))
    return op.checked_options(dict(options) | dict.fromkeys(traced, ())) | traced


def torch_dtype(dtype: DType) -> Any:
    return getattr(torch, dtype.name)


def _in_order(op: Op, extended: bool = True) -> list[Input | Option]:
    declared: list[Input | Option] = [
        *op.declared_inputs,
        *(op.options or ()),
        _BACKEND,
    ]
    first = [one for one in declared if one.name not in op.added_later]
    if not extended:
        return first
    return first + [
        one for name in op.added_later for one in declared if one.name == name
    ]


def _parameters(declared: Input | Option, has_default: bool) -> Sequence[str]:
    name = declared.name + ("=None" if has_default else "")
    if isinstance(declared, Input):
        if declared.or_number:
            return f"Tensor? {name}", f"Scalar? number_for_{name}"
        spelling, optional = (
            "Tensor[]" if declared.many else "Tensor"
        ), declared.optional
    elif declared.kind is OptionKind.SUBSCRIPT:
        return _SUBSCRIPT
    else:
        spelling = _TYPES[declared.kind]
        optional = declared.may_be_none or declared.kind is OptionKind.DTYPE
    return (f"{spelling}{'?' if optional or has_default else ''} {name}",)


def _arguments(option: Option, value: Any) -> list[Any]:
    if value is None and (option.may_be_none or option.kind is OptionKind.DTYPE):
        return [None]
    if option.kind is OptionKind.SUBSCRIPT:
        return [
            *([_within_reach(n) for n in part] for part in value[:3]),
            list(value[3]),
        ]
    if option.kind is OptionKind.FLAG:
        return [bool(value)]
    if option.kind is OptionKind.CHOICE:
        return [str(value)]
    if option.kind is OptionKind.DTYPE and not isinstance(value, torch.dtype):
        return [torch_dtype(as_dtype(value, option.name))]
    return [value]


def _value(declared: Input | Option, rest: Iterator[Any]) -> Any:
    value = next(rest, None)
    if isinstance(declared, Input):
        number = next(rest, None) if declared.or_number else None
        return number if value is None else value
    if declared.kind is OptionKind.SUBSCRIPT:
        return tuple(value or ()), *(tuple(next(rest) or ()) for _ in _SUBSCRIPT[1:])
    if value is None:
        is_none = declared.may_be_none or declared.kind is OptionKind.DTYPE
        return None if is_none else declared.default
    return tuple(value) if isinstance(value, list) else value


def _within_reach(n: int) -> int:
    return _FAR if n > _FAR else -_FAR if n < -_FAR else n
