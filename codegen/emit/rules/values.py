"""The types that rules may use, and a translated expression."""

import inspect
import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


class Unsupported(Exception):
    """Python that is outside the subset. A statement adds its place."""


class RuleError(ValueError):
    """The same, with the file and line."""


@dataclass(frozen=True)
class ListOf:
    item: Any  # None in an empty list


@dataclass(frozen=True)
class Maybe:
    value: Any


@dataclass(frozen=True)
class TableOf:
    key: Any
    value: Any


@dataclass(frozen=True)
class Static:
    """Known while translating: a module, a class or a function."""

    thing: Any


# How tightly C++ binds an expression, from the loosest.
CHOICE, OR, AND, COMPARE, BITS, SUM, PRODUCT, UNARY, ATOM = range(9)


class Code(NamedTuple):
    text: str
    type: Any
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def type_of(hint: Any, owner: type | None = None) -> Any:
    """The type that an annotation names. `owner` is what Self stands for."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint is bytes:
        return ListOf(int)
    if hint is Self:
        return owner
    if origin in (list, Sequence) or (origin is tuple and arguments[1:] == (...,)):
        return ListOf(type_of(arguments[0], owner))
    if origin in (typing.Union, types.UnionType) and len(arguments) == 2:
        first = type_of(arguments[0], owner)
        if arguments[1] is types.NoneType:
            return Maybe(first)
        if arguments[1] is str and issubclass(first, str):  # an enum, or its value
            return first
    elif inspect.isclass(origin) and issubclass(origin, typing.Generic):  # type: ignore[arg-type]
        return origin
    elif origin is None and hint is not float:
        return hint
    raise Unsupported(f"the type {hint} has no C++ form")


def camel_case(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def constant_name(name: str) -> str:
    return "k" + camel_case(name)
