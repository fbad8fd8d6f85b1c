"""An op's two functions in stridegen.h, from what the op declares."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from codegen.emit.host.planner import is_public_choice
from codegen.emit.rules.values import constant_name
from codegen.ir.indexing import Bounds
from codegen.ir.op import Op
from codegen.ir.options import REQUIRED, Input, Option, OptionKind
from codegen.ops.registry import BUILT_IN

_NUMBERS = {OptionKind.INTEGER: "int", OptionKind.FLAG: "bool"}
_WORKSPACE = ("void* workspace", "std::size_t& workspace_bytes")


class Parameter(NamedTuple):
    type: str
    name: str
    is_late: bool = False  # the released function has no room for it


@dataclass
class EntryPoint:
    """The caller gives the destination, which has the result's dtype and order."""

    op: Op
    declared: list[Parameter] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    readings: dict[str, str] = field(default_factory=dict)  # that may be refused
    arguments: list[str] = field(default_factory=list)  # of its function in calls.h

    @property
    def struct(self) -> str | None:
        return _struct_of(self.op)

    @property
    def members(self) -> list[tuple[str, Option, str]]:
        """Of its struct, which ops may share: each one's type, option and default."""
        ops = [op for op in BUILT_IN if _struct_of(op) == self.struct]
        options = {o.name: o for op in ops for o in op.options or () if _is_member(o)}
        late = dict.fromkeys(name for op in ops for name in op.added_later)
        names = [n for n in options if n not in late] + [
            n for n in late if n in options
        ]
        return [
            (_type_of(o), o, _default_of(o)) for o in map(options.__getitem__, names)
        ]

    def parameters(self, with_late: bool) -> list[str]:
        return [
            f"{p.type} {p.name}" for p in self.declared if with_late or not p.is_late
        ]

    def passed_on(self, with_late: bool) -> list[str]:
        return [p.name if with_late or not p.is_late else "{}" for p in self.declared]

    def declaration(self, with_workspace: bool, scope: str = "") -> str:
        first = _WORKSPACE if with_workspace else ()
        parameters = ", ".join([*first, *self.parameters(with_workspace)])
        return f"Status {scope}{self.op.name}({parameters}) noexcept"

    @property
    def signatures(self) -> list[str]:
        """Of the definitions."""
        return [self.declaration(False), self.declaration(True, "with_workspace::")]

    def declare(self, type_: str, name: str) -> None:
        self.declared.append(Parameter(type_, name, name in self.op.added_later))

    def read(self, name: str, reading: str) -> None:
        self.readings[name] = reading
        self.arguments.append(name)


def entry_point_of(op: Op) -> EntryPoint:
    entry = EntryPoint(op)
    written = op.input_names[0] if op.in_place else op.destination
    if op.has_result:
        entry.declare("View", written)
        reading = (
            f'host::read_view(program, "{written}", {written}, /*is_destination=*/true)'
        )
        entry.read("destination", reading)
    else:
        entry.arguments.append("std::nullopt")
    for declared in op.declared_inputs:
        _add_input(entry, declared, is_declared=declared.name == written)
    for option in op.options or ():
        _add_option(entry, option)
    if entry.struct:
        entry.declare(f"const {entry.struct}&", "options")
        entry.checks += _checks_of_unused_members(entry)
    entry.declare("Stream", "stream")
    return entry


def _struct_of(op: Op) -> str | None:
    """An op that follows indices takes its bounds and its lesser options in one."""
    if all(option.choices is not Bounds for option in op.options or ()):
        return None
    return op.cxx_options or f"{constant_name(op.name)[1:]}Options"


def _is_member(option: Option) -> bool:
    return option.kind in _NUMBERS or (is_public_choice(option) and option.by_name_only)


def _type_of(option: Option) -> str:
    return option.choices.__name__ if option.choices else _NUMBERS[option.kind]


def _default_of(option: Option) -> str:
    if option.choices:
        member = option.choices(option.default)
        return f"{option.choices.__name__}::{constant_name(member.name)}"
    if option.default is None:
        return "kNoAxis"
    return "0" if option.default is REQUIRED else str(option.default).lower()


def _checks_of_unused_members(entry: EntryPoint) -> Iterable[str]:
    for _, option, default in entry.members:
        if option.name not in entry.op.default_options:
            name = f"options.{option.name}"
            yield f'host::check_unset(program.op, "{name}", {name} == {default})'


def _add_input(entry: EntryPoint, declared: Input, is_declared: bool) -> None:
    name = declared.name
    if declared.many:
        entry.declare("const View*" if declared.written else "const ConstView*", name)
        entry.declare("int", f"{name}_count")
        reading = f'read_views(program, "{name}", {name}, {name}_count)'
    elif declared.is_factor:
        entry.declare("const ArrayOrNumber&", name)
        reading = f'read_factor(program, "{name}", {name})'
    elif declared.optional:
        entry.declare("const ConstView*", name)
        reading = f'read_optional(program, "{name}", {name})'
    else:
        if not is_declared:
            entry.declare("ConstView", name)
        reading = f'read_view(program, "{name}", {name})'
    entry.read(f"{name}_view", f"host::{reading}")


def _add_option(entry: EntryPoint, option: Option) -> None:
    name, kind = option.name, option.kind
    if kind in _NUMBERS or is_public_choice(option):
        _add_value(entry, option)
    elif kind in (OptionKind.SIZES, OptionKind.PAIRS):
        entry.declare("const std::int64_t*", name)
        entry.declare("int", f"{name}_count")
        listed = f"{name}_list"
        entry.readings[listed] = f'host::read_numbers("{name}", {name}, {name}_count)'
        optional = f"{name} ? std::optional({listed}) : std::nullopt"
        entry.arguments.append(optional if option.may_be_none else listed)
    elif kind is OptionKind.SUBSCRIPT:
        entry.declare("const Slice&", "slice")
        entry.read(name, "host::read_subscript(slice)")
    elif kind is OptionKind.ITEM:
        entry.declare("const void*", name)
        # Null stands for a default of 0.
        item = f"{name} ? {name} : host::kZeroItem" if option.default == 0 else name
        entry.read("item", f'host::read_item("{name}", {item}, destination.dtype)')
    elif kind is OptionKind.DTYPE:
        entry.arguments.append("destination.dtype")
    elif option.choices is Bounds:
        entry.read(
            name, "host::read_bounds(program, options.on_bad_index, options.fault)"
        )
    else:
        entry.arguments.append("host::Order::kC")


def _add_value(entry: EntryPoint, option: Option) -> None:
    """An integer, a flag or a choice."""
    name = given = option.name
    if entry.struct and _is_member(option):
        given = f"options.{name}"
    else:
        entry.declare(_type_of(option), name)
    if option.choices:
        count = len(option.choices)
        entry.read(f"{name}_choice", f'host::read_choice("{name}", {given}, {count})')
    elif option.may_be_none:
        entry.arguments.append(f"host::read_axis({given})")
    else:
        entry.arguments.append(given)
