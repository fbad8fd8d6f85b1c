"""An op's Python function, written out from what the op declares.

It is compiled from text, as a dataclass's methods are, so that it has a real signature,
costs no more than one written by hand, and can be traced by torch.compile.
"""

import linecache
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from codegen.ir.op import Op
from codegen.ir.options import (
    REQUIRED,
    Option,
    OptionKind,
    as_integer,
    flat_pairs,
    is_several,
    pairs_by_axis,
)
from codegen.ir.slicing import Masks
from codegen.runtime.call import dispatch as _dispatch

_MASKS = tuple(f"{name}_mask" for name in Masks._fields)


def function_of(op: Op, module: str) -> Callable[..., Any]:
    """The function. Its attribute `op` is the op."""
    function = _open_function(op) if op.options is None else _declared_function(op)
    function.__name__ = function.__qualname__ = op.name
    function.__module__, function.__doc__ = module, type(op).__doc__
    function.op = op
    return function  # type: ignore[no-any-return]


def _open_function(op: Op) -> Any:
    def function(
        *inputs: Any, out: Any = None, backend: Any = None, **options: Any
    ) -> Any:
        op.check_input_count(inputs)
        return _dispatch(op, inputs, out, backend, tuple(options.items()))

    return function


def _declared_function(op: Op) -> Any:
    source = _source_of(op)
    file = f"<stridegen function {op.name}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names: dict[str, Any] = {}
    exec(compile(source, file, "exec"), globals(), names)
    function = names["_make"](op, op.default_options)
    function.__code__ = function.__code__.replace(co_name=op.name, co_qualname=op.name)
    return function


def _source_of(op: Op) -> str:
    options = op.options or ()
    by_position = [x.name for x in op.declared_inputs if not x.optional]
    casts: list[str] = []  # they come before the factors, as in `contiguous`
    by_name = [f"{x.name}=None" for x in op.declared_inputs if x.optional]
    for option in options:
        named = casts if option.kind is OptionKind.DTYPE else by_name
        (named if option.by_name_only else by_position).extend(_parameters(option))
    if op.needs_destination:
        by_position.insert(0, op.destination)
        out = f"_no_destination() if {op.destination} is None else {op.destination}"
    elif op.has_result:
        by_name.append("out=None")
        out = "out"
    else:
        out = "None"
    parameters = ", ".join([*by_position, "*", *casts, *by_name, "backend=None"])
    inputs = "".join(f"{name}, " for name in op.input_names)
    first = (*op.input_names, op.destination)[0]
    pairs = "".join(f"({o.name!r}, {_hashable(o, first)}), " for o in options)
    return (
        "def _make(_op, _defaults):\n"
        f"    def function({parameters}):\n"
        f"        return _dispatch(_op, ({inputs}), {out}, backend, ({pairs}))\n"
        "    return function\n"
    )


def _parameters(option: Option) -> list[str]:
    if option.kind is OptionKind.SUBSCRIPT:
        return ["begin", "end", "strides=None", *(f"{mask}=0" for mask in _MASKS)]
    if option.default is REQUIRED:
        return [option.name]
    return [f"{option.name}=_defaults[{option.name!r}]"]


def _hashable(option: Option, array: str) -> str:
    """The value as a key of the plans: 1.0 must not find the plan of 1.

    `array` names the one whose axes the option counts.
    """
    name = option.name
    match option.kind:
        case OptionKind.INTEGER:
            value = f"_integer({name!r}, {name})"
        case OptionKind.SIZES:
            value = f"_sizes({name!r}, {name})"
        case OptionKind.PAIRS:
            value = f"_pairs({name!r}, {name}, {array})"
        case OptionKind.SUBSCRIPT:
            return f"_subscript(begin, end, strides, ({', '.join(_MASKS)}))"
        case _:
            return name
    return f"None if {name} is None else {value}" if option.may_be_none else value


def _no_destination() -> NoReturn:
    raise TypeError("dst is None; pass the array to write into")


def _integer(name: str, value: Any) -> int:
    return value if type(value) is int else as_integer(name, value)


def _sizes(name: str, value: Any) -> tuple[int, ...]:
    several = type(value) is tuple or is_several(value)
    return _integers(name, value if several else (value,))


def _pairs(name: str, value: Any, array: Any) -> tuple[int, ...]:
    if isinstance(value, dict):
        rank = array.ndim if hasattr(array, "ndim") else np.ndim(array)
        return _integers(name, pairs_by_axis(name, value, rank))
    return _integers(name, flat_pairs(name, value))


def _subscript(
    begin: Any, end: Any, strides: Any, masks: tuple[Any, ...]
) -> tuple[tuple[int, ...], ...]:
    begin, end = _integers("begin", begin), _integers("end", end)
    strides = (1,) * len(begin) if strides is None else _integers("strides", strides)
    return begin, end, strides, tuple(map(_integer, _MASKS, masks))


def _integers(name: str, values: Any) -> tuple[int, ...]:
    """Sizes that PyTorch is tracing stay symbolic, which `operator.index` would end."""
    try:
        given = tuple(values)
    except TypeError:
        raise TypeError(f"{name} is {values!r}; pass a sequence of integers") from None
    for value in given:
        if type(value) is not int:
            break
    else:
        return given
    return tuple(
        n if type(n).__name__ == "SymInt" else as_integer(f"{name}[{entry}]", n)
        for entry, n in enumerate(given)
    )
