"""An op's Python function, written out from what the op declares.

It is compiled from text, as a dataclass's methods are, so that it has a real signature,
costs no more than one written by hand, and can be traced by torch.compile.
"""

import linecache
from collections.abc import Callable
from typing import Any

from codegen.ir.op import Op
from codegen.ir.options import REQUIRED, Option, OptionKind, as_integer
from codegen.ir.slicing import Masks
from codegen.runtime.call import dispatch as _dispatch  # noqa: F401

_MASKS = tuple(f"{name}_mask" for name in Masks._fields)


def function_of(op: Op, module: str) -> Callable[..., Any]:
    source = _source_of(op)
    file = f"<stridegen function {op.name}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)
    names: dict[str, Any] = {}
    exec(compile(source, file, "exec"), globals(), names)
    function: Any = names["_make"](op, {o.name: o.default for o in op.options or ()})
    function.__qualname__ = op.name
    function.__module__ = module
    function.__doc__ = type(op).__doc__
    return function  # type: ignore[no-any-return]


def _source_of(op: Op) -> str:
    options = op.options or ()
    by_position = [*op.input_names]
    by_name = []
    for option in options:
        (by_name if option.by_name_only else by_position).extend(_parameters(option))
    if op.needs_destination:
        by_position.insert(0, op.destination)
        out = f"_required({op.destination!r}, {op.destination})"
    else:
        by_name.append("out=None")
        out = "out"
    parameters = ", ".join([*by_position, "*", *by_name, "backend=None"])
    inputs = "".join(f"{name}, " for name in op.input_names)
    pairs = "".join(f"({option.name!r}, {_hashable(option)}), " for option in options)
    return (
        "def _make(_op, _defaults):\n"
        f"    def {op.name}({parameters}):\n"
        f"        return _dispatch(_op, ({inputs}), {out}, backend, ({pairs}))\n"
        f"    return {op.name}\n"
    )


def _parameters(option: Option) -> list[str]:
    if option.kind is OptionKind.SUBSCRIPT:
        return ["begin", "end", "strides=None", *(f"{mask}=0" for mask in _MASKS)]
    if option.default is REQUIRED:
        return [option.name]
    return [f"{option.name}=_defaults[{option.name!r}]"]


def _hashable(option: Option) -> str:
    """The value as a key of the plans: 1.0 must not find the plan of 1."""
    match option.kind:
        case OptionKind.INTEGER:
            return f"_integer({option.name!r}, {option.name})"
        case OptionKind.SIZES:
            return f"_sizes({option.name!r}, {option.name})"
        case OptionKind.SUBSCRIPT:
            return f"_subscript(begin, end, strides, ({', '.join(_MASKS)}))"
    return option.name


def _required(name: str, array: Any) -> Any:
    if array is None:
        raise TypeError(f"{name} is None; pass the array to write into")
    return array


def _integer(name: str, value: Any) -> int:
    return value if type(value) is int else as_integer(name, value)


def _sizes(name: str, value: Any) -> tuple[int, ...]:
    is_one = not isinstance(value, tuple | list) and (
        not hasattr(value, "__iter__") or getattr(value, "ndim", 1) == 0
    )
    return _integers(name, (value,) if is_one else value)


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
