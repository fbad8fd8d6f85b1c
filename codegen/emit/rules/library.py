"""Translates whatever some entry points reach, each definition once."""

import ast
import contextlib
import dataclasses
import functools
import inspect
import json
import re
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field
from enum import Enum, EnumType
from types import ModuleType, NoneType
from typing import Any, TypeVar

from codegen.emit.rules import source as python
from codegen.emit.rules import values
from codegen.emit.rules.expressions import Expressions
from codegen.emit.rules.statements import Body
from codegen.emit.rules.values import Code, ListOf, Maybe, Signature, Unsupported
from codegen.ir.dtypes import DType

_SPELLINGS = {
    int: "Int",
    float: "double",
    bool: "bool",
    str: "const char*",
    NoneType: "void",
}


@dataclass(eq=False)
class Definition:
    """A constant, an enum, a record with its methods, or a function."""

    name: str
    module: str
    lines: list[str] = field(default_factory=list)
    members: dict[tuple[int, str], list[str]] = field(default_factory=dict)  # by line
    uses: dict["Definition", None] = field(default_factory=dict)
    declaration: str = ""  # of a function, for recursion


@dataclass
class Library:
    # What C++ has already: types, functions, and members by their class and name.
    # A member's value is its type, where its annotation does not give that.
    given: Collection[Any] = ()
    given_members: Mapping[tuple[type, str], Any] = field(default_factory=dict)
    is_field: Callable[[type, str], bool] = lambda record, name: True

    def __post_init__(self) -> None:
        self.definitions: dict[Any, Definition] = {}
        self._known: dict[Any, Any] = {}  # signatures, and how constants are read
        self._users: list[Definition] = []
        self.fields = functools.cache(self._fields)

    @contextlib.contextmanager
    def _using(self, key: Any, name: str, module: str) -> Iterator[Definition]:
        """Whatever is named inside counts as a need of this definition."""
        definition = self.definitions.setdefault(key, Definition(name, module))
        for other in () if definition.lines else self.definitions.values():
            if other.name == name and other is not definition:
                raise Unsupported(f"{module} and {other.module} both define {name}")
        for user in self._users[-1:]:
            user.uses[definition] = None
        self._users.append(definition)
        yield definition
        self._users.pop()

    def spell(self, kind: Any) -> str:
        if isinstance(kind, ListOf):
            return f"{'Many' if kind.is_many else 'List'}<{self.spell(kind.item)}>"
        if isinstance(kind, Maybe):
            return f"std::optional<{self.spell(kind.value)}>"
        if not isinstance(kind, type | TypeVar):
            raise Unsupported("this value has no C++ type; annotate an empty list")
        if isinstance(kind, type) and kind not in (*_SPELLINGS, *self.given):
            with self._using(kind, kind.__name__, kind.__module__) as definition:
                definition.lines = definition.lines or self._declaration(kind)
        return _SPELLINGS.get(kind) or str(kind.__name__)

    def parameter(self, name: str, kind: Any) -> str:
        if kind in _SPELLINGS or kind is DType or isinstance(kind, EnumType):
            return f"{self.spell(kind)} {name}"
        return f"{'const ' * (kind not in self.given)}{self.spell(kind)}& {name}"

    def _declaration(self, kind: Any) -> list[str]:
        if isinstance(kind, EnumType):
            texts = {
                name: f"{values.constant_name(name)}," for name in kind.__members__
            }
        else:
            hints, texts = typing.get_type_hints(kind, include_extras=True), {}
            for name, (type_, default) in self.fields(kind).items():
                start = "" if default is MISSING else f" = {self.literal(default).text}"
                marks = getattr(hints[name], "__metadata__", ())
                comment = "".join(f"  // {mark}" for mark in marks if type(mark) is str)
                texts[name] = f"{self.spell(type_)} {name}{start};{comment}"
        word = "enum class" if isinstance(kind, EnumType) else "struct"
        lines = (
            line for n, text in texts.items() for line in python.member(kind, n, text)
        )
        head = python.docstring_of(python.definition_of(kind))
        return [*head, f"{word} {kind.__name__} {{", *(f"  {line}" for line in lines)]

    def _fields(self, record: Any) -> dict[str, tuple[Any, Any]]:
        """Each one's type and default."""
        defaults = dict.fromkeys(getattr(record, "_fields", ()), MISSING)
        defaults |= getattr(record, "_field_defaults", {})
        if dataclasses.is_dataclass(record):
            defaults = {f.name: f.default for f in dataclasses.fields(record)}
        hints = typing.get_type_hints(record) if defaults else {}
        names = (name for name in defaults if self.is_field(record, name))
        return {name: (values.type_of(hints[name]), defaults[name]) for name in names}

    def literal(self, value: Any) -> Code:
        kind = type(value)
        if isinstance(value, Enum | DType):
            return Code(f"{self.spell(kind)}::{values.constant_name(value.name)}", kind)
        if kind not in _SPELLINGS:
            raise Unsupported(f"{value!r} has no C++ form")
        return Code("std::nullopt" if value is None else json.dumps(value), kind)

    def constant(self, module: ModuleType, name: str) -> Any:
        value = getattr(module, name)
        if isinstance(value, ModuleType) or callable(value):
            return Code(name, values.Static(value))
        if isinstance(value, Enum | DType):
            return self.literal(value)
        if isinstance(value, Iterable) and all(map(inspect.isfunction, value)):
            names = ", ".join(self.function(each, None).name for each in value)
            return Code(f"{{{names}}}", ListOf(values.Static(next(iter(value)))))
        source, node = python.origin_of(module.__name__, name)
        name = values.constant_name(name)
        with self._using(node, name, source.module.__name__) as definition:
            scope = Expressions(self, source.module)
            text, self._known[node] = self._constant(scope, name, node.value)
            definition.lines = source.commented(f"constexpr {text};", node.lineno)
        return self._known[node]

    def _constant(self, scope: Expressions, name: str, node: Any) -> tuple[str, Code]:
        """Its declaration, and how it is read."""
        if isinstance(node, ast.Dict):
            pairs = [[*map(scope.code, pair)] for pair in _items(node)]
            types = ", ".join(self.spell(code.type) for code in pairs[0])
            texts = ", ".join(f"{{{key.text}, {value.text}}}" for key, value in pairs)
            read = Code(name, values.TableOf(pairs[0][1].type))
            return f"Entry<{types}> {name}[] = {{{texts}}}", read
        text, kind, _ = scope.code(node)
        if not isinstance(kind, ListOf):
            return f"{self.spell(kind)} {name} = {text}", Code(name, kind)
        array = f"{self.spell(kind.item)} {name}[] = {text[text.index('{'):]}"
        return array, Code(f"{self.spell(kind)}({name})", kind)

    def attribute(self, owner: Any, name: str) -> Code:
        record = getattr(owner, "__bound__", owner)  # of a TypeVar, only the fields
        member = inspect.getattr_static(record, name, None)
        if record is DType or (record, name) in self.given_members:
            hints = typing.get_type_hints(getattr(member, "fget", record))
            kind = self.given_members.get((record, name))
            kind = kind or values.type_of(hints.get("return") or hints[name])
            return Code(f"info({{}}).{name}" if record is DType else name, kind)
        if name in (fields := self.fields(record)):
            return Code(name, fields[name][0])
        if isinstance(member, property) and record is owner:
            signature = self.function(member.fget, record)
            if not signature.may_raise:
                return Code(f"{signature.name}()", signature.result)
        if type(member) is not int or record is not owner:
            raise Unsupported(f"`.{name}` has no C++ form here")
        with self._using(record, self.spell(record), record.__module__) as definition:
            text = f"static constexpr Int {name} = {member};"
            definition.members[0, name] = python.member(record, name, text)
        return Code(name, int)

    def function(self, function: Any, owner: Any) -> Signature:
        function = getattr(function, "__func__", function)
        if not inspect.isfunction(function):
            raise Unsupported("only a plain function or method can be called")
        name, hints = function.__name__.lstrip("_"), typing.get_type_hints(function)
        is_given = function in self.given or (owner, name) in self.given_members
        is_member = bool(owner) and (is_given or owner not in self.given)
        parameters = {}
        for p in list(inspect.signature(function).parameters.values())[is_member:]:
            hint = owner if p.name == "self" else hints.get(p.name)
            if hint is None or str(p).startswith("*"):
                raise Unsupported(f"{name} needs a name and a type for each argument")
            parameters[p.name] = None if is_given else values.type_of(hint), p.default
        signature = Signature(name, parameters, values.type_of(hints["return"], owner))
        if is_given:
            return signature
        home, key = owner if is_member else function, (function, owner)
        title = self.spell(owner) if is_member else name
        with self._using(home, title, home.__module__) as definition:
            if self._known.setdefault(key, signature) is signature:  # for recursion
                self._known[key] = self._translate(
                    function, signature, home, definition
                )
        return Signature(*self._known[key])

    def _translate(
        self, function: Any, signature: Signature, home: Any, definition: Definition
    ) -> Signature:
        node, is_member = python.definition_of(function), home is not function
        body = Body(self, python.source_of(function.__module__), node)
        if is_member:
            body.variables = {"self": home, "cls": values.Static(home)}
            body.members = {*dir(home), *self.fields(home)}
        kinds = {name: kind for name, (kind, _) in signature.parameters.items()}
        lines = body.lines(kinds, signature.result)

        plain, listed = [], []
        for name, (kind, default) in signature.parameters.items():
            is_read = any(
                re.search(rf"(?<![\w.>]){name}\b", line.split("//")[0])
                for line in lines
            )
            text = self.parameter(name if is_read else f"/*{name}*/", kind)
            plain.append(
                f"{self.spell(kind)} {name}" if body.stores[name] > 1 else text
            )
            has_default = default is not inspect.Parameter.empty
            listed.append(
                plain[-1] + (f" = {self.literal(default).text}" if has_default else "")
            )
        result = self.spell(signature.result)
        head = f"Checked<{result.replace('void', '')}>" if body.may_raise else result
        head += f" {signature.name}"
        form = "{} const" if is_member else "inline {}"
        form = "static {}" if is_member and node.args.args[0].arg == "cls" else form
        types = [f"typename {k.__name__}" for k in kinds.values() if type(k) is TypeVar]
        text_lines = [
            *python.docstring_of(node),
            *[f"template <{', '.join(types)}>"] * bool(types),
            form.format(f"{head}({', '.join(listed)})") + " {",
            *lines,
            "}",
        ]
        if is_member:
            definition.members[node.lineno, signature.name] = text_lines
        else:
            definition.lines = text_lines
            definition.declaration = f"inline {head}({', '.join(plain)});"
        return signature._replace(may_raise=body.may_raise)


def _items(table: Any) -> Iterable[tuple[ast.expr, ast.expr]]:
    return zip(table.keys, table.values, strict=True)
