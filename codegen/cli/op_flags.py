"""The flags of `explain` and `export` that come from what the ops declare."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from codegen.ir.op import Op
from codegen.ir.options import REQUIRED, Input, Option, OptionKind
from codegen.ops.registry import find_op, op_names

# Every op takes this flag for its array. One with a subscript takes it as that.
SLICE = "slice"


class Flag(NamedTuple):
    name: str  # with underscores
    help: str
    is_switch: bool = False


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def flags_by_op(reserved: Collection[str]) -> dict[str, dict[str, Flag]]:
    """Each op's flags, under the names that they would like.

    Ops share flags. Where a name is reserved, or is an earlier op's with another form,
    the op's name goes before it.
    """
    is_switch: dict[str, bool] = {}
    found: dict[str, dict[str, Flag]] = {}
    for op in map(find_op, op_names()):
        found[op.name] = {}
        for flag in _flags_of(op):
            name = flag.name.lower()
            while name in reserved or (
                is_switch.setdefault(name, flag.is_switch) != flag.is_switch
            ):
                name = f"{op.name}_{name}"
            found[op.name][flag.name] = flag._replace(name=name)
    return found


def flag_of(option: Option) -> str:
    if option.kind is OptionKind.DTYPE and option.name == "dtype":
        return "cast"  # --dtype is the array's
    if option.kind is OptionKind.FLAG and option.default is True:
        return f"no_{option.name}"
    return option.name


def shape_flag_of(declared: Input) -> str:
    return f"{declared.name}_shape" if declared.or_number else declared.name


def dtype_flag_of(declared: Input) -> str:
    return "index_type" if declared.holds_indices else f"{declared.name}_dtype"


def _flags_of(op: Op) -> Iterator[Flag]:
    for declared in op.declared_inputs[1:]:
        name = declared.name
        if declared.or_number:
            yield Flag(name, f"The number {name}.")
        whose = f"each array of {name}; repeat it" if declared.many else name
        yield Flag(shape_flag_of(declared), f"The shape of {whose}.")
        yield Flag(dtype_flag_of(declared), _dtype_help(declared))
    if op.needs_destination and op.inputs:
        yield Flag("dst_shape", "The shape of dst. [default: the array's]")
        yield Flag("cast", "The result's dtype.")
    if op.in_place:
        yield Flag("in_place", "Update the array itself.", is_switch=True)
    for option in op.options or ():
        if option.kind is not OptionKind.SUBSCRIPT:
            yield Flag(flag_of(option), _help(option), option.kind is OptionKind.FLAG)


def _dtype_help(declared: Input) -> str:
    if declared.holds_indices:
        return "The dtype of the indices. [default: int64]"
    like = f"that of {declared.typed_like}" if declared.typed_like else "the array's"
    usual = "float32" if declared.is_factor else like
    return f"The dtype of {declared.name}. [default: {usual}]"


def _help(option: Option) -> str:
    if option.kind is OptionKind.FLAG:
        return f"{'Turn off: ' if option.default is True else ''}{option.help}"
    parts = [option.help]
    if option.choices:
        parts.append(f"One of {', '.join(option.choices)}.")
    if option.default is not REQUIRED and option.default is not None:
        parts.append(f"[default: {option.default}]")
    return " ".join(filter(None, parts))
