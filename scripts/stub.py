"""Writes codegen/__init__.pyi, so that editors see the derived functions' signatures.

Run `python -m scripts.stub` after changing what an op declares.
"""

import inspect
import textwrap
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import black
from black.mode import TargetVersion

import codegen
from codegen.backends.base import Backend
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.runtime.api import FUNCTIONS

STUB = Path(codegen.__file__).with_suffix(".pyi")

_TYPES = {
    OptionKind.INTEGER: "SupportsIndex",
    OptionKind.FLOAT: "float",
    OptionKind.SCALAR: "complex",
    OptionKind.ITEM: "complex",
    OptionKind.FLAG: "bool",
    OptionKind.SIZES: "SupportsIndex | Iterable[SupportsIndex]",
}


def stub_text() -> str:
    homes = defaultdict(list, {Backend.__module__: ["Backend"]})
    for name in sorted({*codegen.__all__} - FUNCTIONS.keys()):
        home = getattr(getattr(codegen, name), "__module__", "codegen._version")
        homes[home].append(name)
    lines = [
        "# Written by `python -m scripts.stub`. Do not edit.",
        "from collections.abc import Iterable",
        "from typing import Any, Literal, SupportsIndex",
        "",
        *(f"from {home} import {', '.join(homes[home])}" for home in sorted(homes)),
        "",
        f"__all__ = {sorted(codegen.__all__)}",
        *map(_definition, FUNCTIONS.values()),
    ]
    mode = black.Mode({TargetVersion.PY311}, is_pyi=True)
    return black.format_str("\n".join(lines), mode=mode)


def _definition(function: Callable[..., Any]) -> str:
    op: Op = function.op  # type: ignore[attr-defined]
    parameters: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        text = f"{parameter.name}: {_type_of(op, parameter.name, parameter.default)}"
        has_default = parameter.default is not parameter.empty
        parameters.append(f"{text} = {parameter.default!r}" if has_default else text)
    about = inspect.getdoc(function) or ""
    ending = "\n" if "\n" in about else ""
    body = textwrap.indent(f'"""{about}{ending}"""', "    ")
    result = "Any" if op.has_result else "None"
    return f"def {op.name}({', '.join(parameters)}) -> {result}:\n{body}"


def _type_of(op: Op, name: str, default: Any) -> str:
    options = {option.name: option for option in op.options or ()}
    if name == "backend":
        spelled = "str | Backend"
    elif name in options:
        spelled = _option_type(options[name])
    elif name in (op.destination, *op.input_names):
        spelled = "Any"
    else:  # a part of a subscript
        spelled = "SupportsIndex" if default == 0 else "Iterable[SupportsIndex]"
    may_be_none = default is None or (name in options and options[name].may_be_none)
    return f"{spelled} | None" if may_be_none and spelled != "Any" else spelled


def _option_type(option: Option) -> str:
    if option.choices:
        return f"Literal{[choice.value for choice in option.choices]}"
    return _TYPES.get(option.kind, "Any")


if __name__ == "__main__":
    STUB.write_text(stub_text())
