"""Translates what some entry points reach: a header for each Python module."""

import ast
import contextlib
import dataclasses
import inspect
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from types import ModuleType, NoneType
from typing import Any, TypeVar

from codegen.emit.rules.expressions import Signature, quoted
from codegen.emit.rules.source import assignment_in, docstring_of, origin_of, source_of
from codegen.emit.rules.statements import Body
from codegen.emit.rules.values import (
    ATOM,
    UNARY,
    Code,
    ListOf,
    Maybe,
    RuleError,
    Static,
    TableOf,
    Unsupported,
    constant_name,
    type_of,
)
from codegen.ir.dtypes import DType

_SPELLINGS = {int: "Int", bool: "bool", str: "const char*", NoneType: "void"}


@dataclass(frozen=True)
class Support:
    """What C++ has already, and what the caller adds to records."""

    types: Collection[type] = ()
    functions: Collection[Any] = ()
    # By class and name: the members of those types, with a type for any that need one.
    members: Mapping[tuple[type, str], Any] = field(default_factory=dict)
    is_field: Callable[[type, str], bool] = lambda record, name: True
    extra_members: Callable[[type], list[str]] = lambda record: []


@dataclass(eq=False)
class Definition:
    """A constant, an enum, a record with its methods, or a function."""

    name: str
    module: str
    lines: list[str] = field(default_factory=list)
    members: dict[tuple[int, str], list[str]] = field(default_factory=dict)  # by line
    uses: dict["Definition", None] = field(default_factory=dict)
    declaration: str = ""  # of a function, for recursion


class Library:
    def __init__(self, support: Support) -> None:
        self.support = support
        self.definitions: dict[Any, Definition] = {}
        self._signatures: dict[Any, Signature] = {}
        self._constants: dict[Any, Code] = {}
        self._users: list[Definition] = []

    @contextlib.contextmanager
    def _using(self, key: Any, name: str, module: str) -> Iterator[Definition]:
        """Whatever is named inside counts as a need of this definition."""
        if key not in self.definitions:
            for other in self.definitions.values():
                if other.name == name:
                    raise RuleError(f"{module} and {other.module} both define {name}")
            self.definitions[key] = Definition(name, module)
        definition = self.definitions[key]
        if self._users:
            self._users[-1].uses[definition] = None
        self._users.append(definition)
        try:
            yield definition
        finally:
            self._users.pop()

    def spell(self, kind: Any) -> str:
        if isinstance(kind, ListOf):
            return f"List<{self.spell(kind.item)}>"
        if isinstance(kind, Maybe):
            return f"std::optional<{self.spell(kind.value)}>"
        if kind in _SPELLINGS:
            return _SPELLINGS[kind]
        if not isinstance(kind, type | TypeVar):
            raise Unsupported("this value has no C++ type; annotate an empty list")
        if isinstance(kind, type) and kind not in self.support.types:
            with self._using(kind, kind.__name__, kind.__module__) as definition:
                if not definition.lines:
                    write = self._enum if issubclass(kind, Enum) else self._record
                    write(kind, definition)
        return kind.__name__

    def parameter(self, name: str, kind: Any) -> str:
        spelling = self.spell(kind)
        if spelling == "Program":
            return f"Program& {name}"
        plain = kind.value if isinstance(kind, Maybe) else kind
        is_small = spelling in ("Int", "bool", "const char*") or (
            inspect.isclass(plain) and (issubclass(plain, Enum) or spelling == "DType")
        )
        return f"{spelling} {name}" if is_small else f"const {spelling}& {name}"

    def _enum(self, kind: Any, definition: Definition) -> None:
        source = source_of(kind.__module__)
        node = source.definition(kind)
        definition.lines = [*docstring_of(node), f"enum class {kind.__name__} {{"]
        for member in kind:
            line = assignment_in(node.body, member.name).lineno
            texts = source.commented(f"{constant_name(member.name)},", line)
            definition.lines += [f"  {text}" for text in texts]

    def _record(self, kind: type, definition: Definition) -> None:
        node = source_of(kind.__module__).definition(kind)
        definition.lines = [*docstring_of(node), f"struct {kind.__name__} {{"]
        marked = typing.get_type_hints(kind, include_extras=True)
        for name, (type_, default) in self.fields(kind).items():
            text = f"{self.spell(type_)} {name}"
            if default is not dataclasses.MISSING:
                text += f" = {self.literal(default).text}"
            marks = getattr(marked[name], "__metadata__", ())
            text += ";" + "".join(f"  // {m}" for m in marks if type(m) is str)
            definition.lines += [f"  {line}" for line in _commented(kind, name, text)]
        if extra := self.support.extra_members(kind):
            definition.members[1 << 30, ""] = extra

    def fields(self, record: Any) -> dict[str, tuple[Any, Any]]:
        """Each one's type and default."""
        if dataclasses.is_dataclass(record):
            defaults = {f.name: f.default for f in dataclasses.fields(record)}
        else:
            given = getattr(record, "_field_defaults", {})
            names = getattr(record, "_fields", ())
            defaults = {name: given.get(name, dataclasses.MISSING) for name in names}
        hints = typing.get_type_hints(record) if defaults else {}
        return {
            name: (type_of(hints[name]), default)
            for name, default in defaults.items()
            if self.support.is_field(record, name)
        }

    def constructor(self, record: type) -> Signature:
        if not record.__module__.startswith(("codegen.", "tests.")):
            raise Unsupported(f"{record.__name__} has no C++ form")
        return Signature(self.spell(record), self.fields(record), record)

    def literal(self, value: Any) -> Code:
        if isinstance(value, Enum | DType):
            text = f"{self.spell(type(value))}::{constant_name(value.name)}"
            return Code(text, type(value))
        if isinstance(value, bool):
            return Code(str(value).lower(), bool)
        if isinstance(value, int):
            return Code(str(value), int, UNARY if value < 0 else ATOM)
        if isinstance(value, str):
            return Code(quoted(value), str)
        if value is None:
            return Code("std::nullopt", NoneType)
        raise Unsupported(f"{value!r} has no C++ form")

    def constant(self, module: str, name: str) -> Code:
        value = getattr(
            source_of(module).module if module != "math" else __import__("math"), name
        )
        if isinstance(value, ModuleType) or callable(value):
            return Code(name, Static(value))
        if isinstance(value, Enum | DType):
            return self.literal(value)
        if isinstance(value, Iterable) and all(map(inspect.isfunction, value)):
            names = [self.function(function, None).name for function in value]
            return Code(f"{{{', '.join(names)}}}", ListOf(Static(next(iter(value)))))
        source, node = origin_of(module, name)
        key = source.module.__name__, name
        with self._using(key, constant_name(name), key[0]) as definition:
            if key not in self._constants:
                scope = Body(self, source, ast.parse("def _(): 0").body[0])  # type: ignore[arg-type]
                text, self._constants[key] = self._constant(
                    scope, definition.name, node.value
                )
                definition.lines = source.commented(f"constexpr {text};", node.lineno)
        return self._constants[key]

    def _constant(self, scope: Body, name: str, node: Any) -> tuple[str, Code]:
        """Its declaration, and how it is read."""
        if isinstance(node, ast.Dict):
            keys, items = (
                [*map(scope.code, part)] for part in (node.keys, node.values)
            )
            table = TableOf(keys[0].type, items[0].type)
            entry = f"Entry<{self.spell(table.key)}, {self.spell(table.value)}>"
            pairs = (
                f"{{{k.text}, {v.text}}}" for k, v in zip(keys, items, strict=True)
            )
            return f"{entry} {name}[] = {{{', '.join(pairs)}}}", Code(name, table)
        code = scope.code(node)
        spelling = self.spell(code.type)
        if not isinstance(code.type, ListOf):
            return f"{spelling} {name} = {code.text}", Code(name, code.type)
        array = f"{self.spell(code.type.item)} {name}[] = {code.text.removeprefix(spelling)}"
        return array, Code(f"{spelling}({name})", code.type)

    def attribute(self, owner: Any, name: str) -> Code:
        record = owner.__bound__ if isinstance(owner, TypeVar) else owner
        if not inspect.isclass(record) or record in _SPELLINGS:
            raise Unsupported(f"`.{name}` has no C++ form here")
        member = inspect.getattr_static(record, name, None)
        if stand_in := self.support.members.get((record, name)):
            return Code(name, stand_in)
        if record is DType or (record, name) in self.support.members:
            is_property = isinstance(member, property)
            hints = typing.get_type_hints(member.fget if is_property else record)
            kind = type_of(hints["return" if is_property else name])
            return Code(f"info({{}}).{name}" if record is DType else name, kind)
        if name in (fields := self.fields(record)):
            return Code(name, fields[name][0])
        if isinstance(member, property) and record is owner:
            signature = self.function(member.fget, record)
            if not signature.may_refuse:
                return Code(f"{signature.name}()", signature.result)
        elif type(member) is int and record is owner:
            with self._using(
                record, self.spell(record), record.__module__
            ) as definition:
                text = f"static constexpr Int {name} = {member};"
                definition.members[0, name] = _commented(record, name, text)
            return Code(name, int)
        raise Unsupported(f"{record.__name__}.{name} has no C++ form")

    def allow_comparison(self, kind: Any) -> None:
        while isinstance(kind, ListOf):
            kind = kind.item
        if kind in self.definitions and not issubclass(kind, Enum):
            name, fields = kind.__name__, self.fields(kind)
            same = " && ".join(f"{field} == other.{field}" for field in fields)
            self.definitions[kind].members[1 << 29, ""] = [
                f"bool operator==(const {name}& other) const {{",
                f"  return {same};",
                "}",
                f"bool operator!=(const {name}& other) const {{ return !(*this == other); }}",
            ]
            for type_, _ in fields.values():
                self.allow_comparison(type_)

    def function(self, function: Any, owner: type | None) -> Signature:
        if inspect.isclass(function):
            return self._name_of(function)
        function = getattr(function, "__func__", function)
        if not inspect.isfunction(function):
            raise Unsupported(f"{getattr(function, '__name__', 'it')} is not a rule")
        name = function.__name__.lstrip("_")
        is_given = function in self.support.functions
        is_given |= (owner, name) in self.support.members
        is_member = bool(owner) and (is_given or owner not in self.support.types)
        hints = typing.get_type_hints(function)
        listed = list(inspect.signature(function).parameters.values())
        if any(p.name not in hints or "*" in str(p)[:1] for p in listed[bool(owner) :]):
            raise Unsupported(f"{name} needs a name and a type for each argument")
        parameters = {
            p.name: (
                None if is_given else type_of(hints.get(p.name, owner), owner),
                p.default,
            )
            for p in listed[is_member:]
        }
        signature = Signature(name, parameters, type_of(hints["return"], owner))
        if is_given:
            return signature
        home: Any = owner if is_member else function
        title = self.spell(owner) if is_member else name
        with self._using(home, title, home.__module__) as definition:
            if (function, owner) not in self._signatures:
                self._signatures[function, owner] = signature  # for recursion
                self._translate(function, owner, is_member, definition)
        return self._signatures[function, owner]

    def _translate(
        self, function: Any, owner: Any, is_member: bool, definition: Definition
    ) -> None:
        source, signature = (
            source_of(function.__module__),
            self._signatures[function, owner],
        )
        node = source.definition(function)
        body = Body(self, source, node)
        is_static = is_member and node.args.args[0].arg == "cls"
        if is_member:
            body.variables[node.args.args[0].arg] = (
                Static(owner) if is_static else owner
            )
            body.hidden |= {*dir(owner), *self.fields(owner)}
        kinds = {name: kind for name, (kind, _) in signature.parameters.items()}
        lines = body.lines(kinds, signature.result)
        self._signatures[function, owner] = signature._replace(
            may_refuse=body.may_refuse
        )

        result = self.spell(signature.result)
        if body.may_refuse:
            result = "Checked<>" if result == "void" else f"Checked<{result}>"
        plain, listed = [], []
        for name, (kind, default) in signature.parameters.items():
            plain.append(body.declared_parameter(name, kind))
            has_default = default is not inspect.Parameter.empty
            listed.append(
                plain[-1] + (f" = {self.literal(default).text}" if has_default else "")
            )
        generic = [
            f"typename {k.__name__}" for k in kinds.values() if isinstance(k, TypeVar)
        ]
        start = "static " if is_static else "" if is_member or generic else "inline "
        head = f"{start}{result} {signature.name}({', '.join(listed)})"
        head += " const" * (is_member and not is_static)
        text = [f"{head} {{", *lines, "}"]
        if len(lines) == 1 and len(head + lines[0]) < 112 and "//" not in lines[0]:
            text = [f"{head} {{ {lines[0].strip()} }}"]
        text = [f"template <{', '.join(generic)}>"] * bool(generic) + text
        text = docstring_of(node) + [line.replace("\0", "") for line in text]
        if is_member:
            definition.members[node.lineno, signature.name] = text
        else:
            definition.lines = text
            definition.declaration = (
                f"inline {result} {signature.name}({', '.join(plain)});"
            )

    def _name_of(self, kind: Any) -> Signature:
        """A function from an enum's member to its value, for messages."""
        name = f"{kind.__name__.lower()}_name"
        with self._using((kind, "name"), name, kind.__module__) as definition:
            values = ", ".join(quoted(member.value) for member in kind)
            definition.lines = [
                f"inline const char* {name}({self.spell(kind)} member) {{",
                f"  constexpr const char* kNames[] = {{{values}}};",
                "  return kNames[int(member)];",
                "}",
            ]
        return Signature(name, {}, str)


def _commented(record: type, name: str, text: str) -> list[str]:
    """A member's line, with the comments of the nearest class that declares it."""
    for base in record.__mro__:
        source = source_of(base.__module__)
        if node := assignment_in(source.definition(base).body, name):
            return source.commented(text, node.lineno)
    return [text]
