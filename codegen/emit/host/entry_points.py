"""An op's function in stridegen.h, from what the op declares."""

from dataclasses import dataclass, field

from codegen.emit.host.planner import is_public_choice
from codegen.emit.rules.values import constant_name
from codegen.ir.indexing import Bounds
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind

_NUMBERS = {OptionKind.INTEGER: "int", OptionKind.FLAG: "bool"}


@dataclass
class EntryPoint:
    """The caller gives the destination, which has the result's dtype and order."""

    op: Op
    parameters: list[str] = field(default_factory=list)
    readings: dict[str, str] = field(default_factory=dict)  # that may be refused
    arguments: list[str] = field(default_factory=list)  # of its function in calls.h
    members: list[tuple[str, Option]] = field(default_factory=list)  # of its struct

    @property
    def struct(self) -> str | None:
        """An op that follows indices takes its bounds, integers and flags in one."""
        if all(option.choices is not Bounds for option in self.op.options or ()):
            return None
        return self.op.cxx_options or f"{constant_name(self.op.name)[1:]}Options"

    @property
    def signature(self) -> str:
        options = [f"const {self.struct}& options"] if self.struct else []
        parameters = ", ".join([*self.parameters, *options, "Stream stream"])
        return f"Status {self.op.name}({parameters}) noexcept"

    def read(self, name: str, reading: str) -> None:
        self.readings[name] = reading
        self.arguments.append(name)


def entry_point_of(op: Op) -> EntryPoint:
    entry = EntryPoint(op)
    written = op.input_names[0] if op.in_place else op.destination
    entry.parameters.append(f"View {written}")
    entry.read("destination", f'program.read_view(0, "{written}", {written})')
    for slot, name in enumerate(op.input_names, start=1):
        entry.parameters += [f"ConstView {name}"] if name != written else []
        entry.read(f"{name}_view", f'program.read_view({slot}, "{name}", {name})')
    for option in op.options or ():
        _add_option(entry, option)
    return entry


def _add_option(entry: EntryPoint, option: Option) -> None:
    name, kind = option.name, option.kind
    if kind in _NUMBERS and entry.struct:
        entry.members.append((_NUMBERS[kind], option))
        entry.arguments.append(f"options.{name}")
    elif kind in _NUMBERS:
        entry.parameters.append(f"{_NUMBERS[kind]} {name}")
        entry.arguments.append(name)
    elif kind is OptionKind.SIZES:
        entry.parameters += [f"const std::int64_t* {name}", f"int {name}_count"]
        entry.read(
            f"{name}_list", f'host::read_numbers("{name}", {name}, {name}_count)'
        )
    elif kind is OptionKind.SUBSCRIPT:
        entry.parameters.append("const Slice& slice")
        entry.read(name, "host::read_subscript(slice)")
    elif kind is OptionKind.ITEM:
        entry.parameters.append(f"const void* {name}")
        entry.read("item", f'host::read_item("{name}", {name}, destination.dtype)')
    elif kind is OptionKind.DTYPE:
        entry.arguments.append("destination.dtype")
    elif option.choices and is_public_choice(option):
        entry.parameters.append(f"{option.choices.__name__} {name}")
        count = len(option.choices)
        entry.read(f"{name}_choice", f'host::read_choice("{name}", {name}, {count})')
    elif option.choices is Bounds:
        entry.read(name, "program.read_bounds(options.on_bad_index, options.fault)")
    else:
        entry.arguments.append("host::Order::kC")
