"""Finds the mistakes in what a user's op declares, when it is registered."""

import keyword

from codegen.ir.names import check_identifier
from codegen.ir.op import Op
from codegen.ir.options import REQUIRED, Input, Option, OptionKind


def check_declarations(op: Op) -> None:
    if not isinstance(op, Op):
        raise TypeError(f"op is {op!r}; pass an instance of a subclass of Op")
    for member in ("name", "result", "plan", "reference"):
        if not hasattr(op, member):
            raise TypeError(f"{type(op).__name__} has no `{member}`; define it")
    check_identifier("op name", op.name)
    if op.name != op.name.lower():
        raise ValueError(f"op name {op.name!r} has capitals; use lower case")
    _check_inputs(op)
    if op.options is not None:
        _check_options(op, op.options)
        _check_parameters(op, op.options)


def _check_inputs(op: Op) -> None:
    if isinstance(op.inputs, Input) or not all(
        isinstance(declared, str | Input) for declared in op.inputs
    ):
        raise TypeError(f"inputs is {op.inputs!r}; give a tuple of names and Inputs")
    for name in (op.destination, *op.input_names):
        check_identifier("array name", name)
    single: list[str] = []
    for declared in op.declared_inputs:
        name = declared.name
        if declared.typed_like not in (None, *single):
            raise ValueError(
                f"{name} is typed_like {declared.typed_like!r}; name an earlier input"
                " that is always one array"
            )
        if declared.many and declared.or_number:
            raise ValueError(f"{name} is both `many` and `or_number`; choose one")
        if declared.written and not (declared.many and name == op.input_names[0]):
            raise ValueError(f"{name} is written; make it the first input, and `many`")
        if declared.optional and op.options is None:
            raise ValueError(f"{name} is optional; declare `options` too, if only ()")
        if not (declared.many or declared.optional or declared.or_number):
            single.append(name)


def _check_options(op: Op, options: object) -> None:
    if not isinstance(options, tuple | list) or not all(
        isinstance(option, Option) and isinstance(option.kind, OptionKind)
        for option in options
    ):
        raise TypeError(
            f"options is {options!r}; give a tuple of Option(name, OptionKind...)"
        )
    for option in options:
        check_identifier("option name", option.name)
        if option.kind is OptionKind.CHOICE and not option.choices:
            raise ValueError(f"{option.name} has no `choices`; give a StrEnum")
        if option.default is not REQUIRED:
            option.checked(option.default)


def _check_parameters(op: Op, options: tuple[Option, ...]) -> None:
    """They become the parameters of a Python function."""
    names = [op.destination, "backend", *op.input_names, *(o.name for o in options)]
    names += ["out"] if op.destination != "out" else []
    for name in names:
        if keyword.iskeyword(name) or names.count(name) > 1:
            raise ValueError(
                f"{name!r} is a keyword, or names two arguments of {op.name}; rename it"
            )
    has_default = False
    for option in options:
        if option.by_name_only:
            continue
        if has_default and option.default is REQUIRED:
            raise ValueError(
                f"{option.name} has no default but follows an option with one; move it"
                " forward, or give it by_name_only=True"
            )
        has_default = option.default is not REQUIRED
