"""The types that rules may use, and a translated expression."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, NamedTuple, Self

from codegen.ir.many import Many

# How tightly C++ binds an expression, from the loosest.
CHOICE, OR, AND, COMPARE, BITS, SUM, PRODUCT, UNARY, ATOM = range(9)


class Unsupported(Exception):
    """Python that is outside the subset. Its statement adds the place."""


@dataclass(frozen=True)
class ListOf:
    item: Any  # None in an empty list
    is_many: bool = False


@dataclass(frozen=True)
class Maybe:
    value: Any


@dataclass(frozen=True)
class TableOf:
    value: Any


@dataclass(frozen=True)
class Static:
    thing: Any  # known while translating: a module, a class or a function


class Code(NamedTuple):
    text: str
    type: Any
    binding: int = ATOM

    def at(self, binding: int = ATOM) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Signature(NamedTuple):
    name: str
    parameters: dict[str, tuple[Any, Any]]  # each one's type and default
    result: Any
    may_raise: bool = False


def type_of(hint: Any, owner: type | None = None) -> Any:
    """The type that an annotation names. `owner` is what Self stands for."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (list, Many, Sequence) or (origin is tuple and parts[1:] == (...,)):
        return ListOf(type_of(parts[0], owner), origin is Many)
    if origin in (typing.Union, UnionType) and parts[1:] == (NoneType,):
        return Maybe(type_of(parts[0], owner))
    if origin is UnionType and parts[1:] == (str,) and issubclass(parts[0], str):
        return parts[0]  # an enum, or its value
    if origin in (tuple, dict, set, typing.Union, UnionType):
        raise Unsupported(f"the type {hint} has no C++ form")
    return ListOf(int) if hint is bytes else owner if hint is Self else origin or hint


def present(kind: Any) -> Any:
    return kind.value if isinstance(kind, Maybe) else kind


def constant_name(name: str) -> str:
    return "k" + "".join(part.capitalize() for part in name.split("_"))
