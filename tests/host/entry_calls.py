"""Calls any function of stridegen.h through ctypes, from what its op declares."""

import ctypes

from codegen.emit.host.entry_points import entry_point_of
from codegen.ir.options import OptionKind
from codegen.ops.registry import BUILT_IN
from scripts.benchmark.cxx_library import Status, View, integers, slice_of

ENTRIES = {op.name: entry_point_of(op) for op in BUILT_IN if op.cxx_summary}
ON_BAD_INDEX = ("defer", "drop", "clip", "trap")
NO_AXIS = -(2**31)

_pointer = ctypes.c_void_p


class ArrayOrNumber(ctypes.Structure):
    _fields_ = (
        ("is_number", ctypes.c_bool),
        ("is_array", ctypes.c_bool),
        ("number", ctypes.c_double),
        ("array", View),
    )


def wrappers():
    """A C function for each op, which takes the address of each argument."""
    lines = ["namespace stridegen {"]
    for name, entry in ENTRIES.items():
        values = {
            parameter: f"*static_cast<{parameter.type.rstrip('&')}*>(at[{number}])"
            for number, parameter in enumerate(entry.declared)
        }
        released = ", ".join(text for p, text in values.items() if not p.is_late)
        lines.append(
            f'extern "C" void any_{name}(Status* status, void* workspace,'
            f" std::size_t* bytes, void** at) {{ *status = bytes ? with_workspace::"
            f"{name}(workspace, *bytes, {', '.join(values.values())})"
            f" : {name}({released}); }}"
        )
    return "\n".join(
        [
            *lines,
            'extern "C" void stridegen_check_bounds(Status* status,'
            " const FaultRecord* record) { *status = check_bounds(*record); } }",
        ]
    )


def call(dll, name, out, inputs, options, fault, stream, workspace=None):
    """In place, `inputs` leave out x. `workspace` is an address and a c_size_t."""
    entry = ENTRIES[name]
    op = entry.op
    names = op.input_names[op.in_place :]
    given = {"stream": _pointer(stream)}
    if op.has_result:
        given[entry.declared[0].name] = out
    absent = [None] * (len(names) - len(inputs))
    for declared, value in zip(
        op.declared_inputs[op.in_place :], [*inputs, *absent], strict=True
    ):
        given |= _input(declared, value)
    options = op.default_options | {"bounds": "defer"} | options
    if "bounds" not in op.default_options or options["bounds"] == "raise":
        options["bounds"] = "defer"
    for option in op.options:
        given |= _option(option, options[option.name])
    if entry.struct:
        given["options"] = _options_struct(entry, options, fault)
    values = [given[parameter.name] for parameter in entry.declared]
    addresses = (_pointer * len(values))(*map(ctypes.addressof, values))
    status, (data, size) = Status(), workspace or (None, None)
    function = dll[f"any_{name}"]
    function.restype = None
    size = None if size is None else ctypes.byref(size)
    function(ctypes.byref(status), _pointer(data), size, addresses)
    return status


def _listed(name, array):
    at = ctypes.cast(array, _pointer) if array is not None else _pointer()
    count = 0 if array is None else len(array)
    return {name: at, f"{name}_count": ctypes.c_int(count)}


def _input(declared, value):
    name = declared.name
    if declared.many:
        return _listed(name, (View * len(value))(*value))
    if isinstance(value, View) and declared.is_factor:
        return {name: ArrayOrNumber(is_array=True, array=value)}
    if declared.is_factor:
        return {name: ArrayOrNumber(value is not None, number=value or 0)}
    if declared.optional:
        return {name: _pointer() if value is None else ctypes.pointer(value)}
    return {name: value}


def _option(option, value):
    name, kind = option.name, option.kind
    if kind in (OptionKind.SIZES, OptionKind.PAIRS):
        checked = option.checked(value)
        return _listed(name, None if checked is None else integers(checked))
    if kind is OptionKind.SUBSCRIPT:
        return {"slice": slice_of(*value)}
    if kind is OptionKind.ITEM:
        return {name: ctypes.c_char_p(value or None)}
    if kind is OptionKind.FLAG:
        return {name: ctypes.c_bool(value)}
    if kind is OptionKind.INTEGER or (option.choices and name != "bounds"):
        return {name: ctypes.c_int(_number(option, value))}
    return {}


def _number(option, value):
    if option.choices and isinstance(value, str):
        return list(option.choices).index(value)
    return NO_AXIS if value is None else value


def _options_struct(entry, options, fault):
    fields = [("on_bad_index", ctypes.c_int), ("fault", _pointer)]
    values = [ON_BAD_INDEX.index(options["bounds"]), fault]
    for type_, option, _ in entry.members:
        fields.append((option.name, ctypes.c_bool if type_ == "bool" else ctypes.c_int))
        values.append(_number(option, options.get(option.name, option.default)))
    return type("Options", (ctypes.Structure,), {"_fields_": fields})(*values)
