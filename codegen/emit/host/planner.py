"""The C++ planner: the rules that the built-in ops reach, translated."""

import functools
import sys
from dataclasses import dataclass
from typing import Any

from codegen.emit.host import arguments
from codegen.emit.host.headers import header_name, headers_of
from codegen.emit.rules.library import Library
from codegen.emit.rules.values import Static
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Factor
from codegen.ir.steps import check_blocks
from codegen.ir.view import Order, times
from codegen.ir.wire import Wire
from codegen.ops.registry import BUILT_IN
from codegen.ops.shared import operands
from codegen.targets.cuda import launch, params, primitives
from codegen.targets.cuda.spec import CudaSpec, key_fields
from codegen.targets.cuda.target import CudaTarget

# What templates/host/program.h gives a Program.
_PROGRAM = "op out_is_new has_scratch highest_rank has serves scratch"
_PROGRAM += " await_bounds mark rewind"
# What templates/host/calls.h.j2 calls.
_CALL_RULES = (
    operands.check_limits,
    operands.check_destination,
    operands.sharing_of,
    operands.safe_input,
    operands.safe_destination,
    operands.deliver,
    operands.check_written,
    operands.sharing_among,
    check_blocks,
)
# What templates/host/folder.h and folder.cpp call.
_ARGUMENT_RULES = (
    arguments.check_list,
    arguments.check_given_rank,
    arguments.check_unset,
    arguments.scratch_addresses,
    arguments.check_workspace,
    arguments.view_in_bytes,
)


@dataclass(frozen=True)
class Call:
    """An op's function in calls.h."""

    op: Op
    parameters: list[str]  # its inputs and options
    options: list[str]  # as the op's methods take them

    @property
    def record(self) -> str:
        return type(self.op).__name__


@dataclass(frozen=True)
class Planner:
    library: Library
    calls: list[Call]

    @functools.cached_property
    def headers(self) -> dict[str, str]:
        """By name within rules/."""
        return headers_of(self.library.definitions.values(), _support_for)

    @property
    def call_headers(self) -> list[str]:
        owners = (*_CALL_RULES, Factor, *(type(call.op) for call in self.calls))
        return sorted({header_name(owner.__module__) for owner in owners})


def is_public_choice(option: Option) -> bool:
    """Whether stridegen.h declares its enum. Strides give the order there."""
    return option.kind is OptionKind.CHOICE and option.choices not in (Order, Bounds)


def public_enums() -> list[Any]:
    options = (option for op in BUILT_IN for option in op.options or ())
    return list(dict.fromkeys(o.choices for o in options if is_public_choice(o)))


@functools.cache
def planner() -> Planner:
    members: dict[tuple[type, str], Any] = {
        (Program, n): None for n in _PROGRAM.split()
    }
    members[Program, "target"] = CudaTarget
    members[Program, "strategies"] = Static(primitives)
    given = DType, Kind, Program, *public_enums(), launch.enqueue, times
    library = Library(given, members, _is_field)
    for rule in (*_CALL_RULES, *_ARGUMENT_RULES):
        library.function(rule, None)
    library.spell(Factor)  # calls.h takes one apart
    calls = [_translate(library, op) for op in BUILT_IN]
    for record, definition in library.definitions.items():
        if isinstance(record, type) and (lines := _extra_members(record)):
            definition.members[sys.maxsize, ""] = lines
    return Planner(library, calls)


def _support_for(text: str) -> str:
    return "../program.h" if "Program&" in text else "../kernel.h"


def _translate(library: Library, op: Op) -> Call:
    kind = type(op)
    library.function(kind.plan, kind)
    supplied = (
        {"shape": "out->shape", "dtype": "out->dtype"} if op.needs_destination else {}
    )
    parameters, options = [], []
    for name, (type_, _) in library.function(kind.result, kind).parameters.items():
        if name in op.input_names:  # by value, as the call may put a copy in its place
            parameters.append(f"{library.spell(type_)} {name}")
        elif name not in supplied:
            parameters.append(library.parameter(name, type_))
        if name not in op.input_names:
            options.append(supplied.get(name, name))
    return Call(op, parameters, options)


def _is_field(record: type, name: str) -> bool:
    return not issubclass(record, CudaSpec) or name in key_fields(record)


def _extra_members(record: Any) -> list[str]:
    """What templates/host/kernel.h asks of a spec, and of a record of wire types."""
    if issubclass(record, CudaSpec):
        fields = ", ".join(key_fields(record))
        pool = "const P&) { return 0; }"
        if record.has_pool:
            pool = "const P& params) { return params.pool_bytes; }"
        return [
            f'static constexpr char kName[] = "{record.__module__}:{record.__name__}";',
            f"static constexpr Int kThreads = {record.threads};",
            f"template <typename P> static Int pool_bytes({pool}",
            f"Key key() const {{ return key_of(kName, {fields}); }}",
        ]
    if not params.is_wire_record(record):
        return []
    lines = [line for member in params.members_of(record) for line in _packing(member)]
    return [
        f"static constexpr Int kAlignedTo = {_alignment(record)};",
        "void pack(Packer& to) const {",
        *(f"  {line}" for line in lines),
        "}",
    ]


def _alignment(record: Any) -> str:
    if params.has_long_fields(record):
        return "8"
    return "Packer::kAsOffsets" if params.is_wide(record) else "4"


def _packing(member: params.Member) -> list[str]:
    name, kind, room, _ = member
    if room is None:
        return [f"to.{kind if isinstance(kind, Wire) else 'record'}({name});"]
    length = [f"to.u32({name}.size());"] if room.counted else []
    items = f"max(to.rank(), {room.least})" if room.least else "to.rank()"
    items = items if room.by_rank else str(room.least)
    each = f"to.{kind if isinstance(kind, Wire) else 'record'}(item);"
    return [*length, f"to.array({name}, {items}, [&](const auto& item) {{ {each} }});"]
