"""Names and values as C++ spells them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.struct import Field, Struct

_LONGEST_LITERAL = 66
# The host function's own names, then the keywords of C++ that Python lacks.
_TAKEN = """arguments at error fault found params pointers repeat scratch stream dim3
size_t alignas alignof asm auto bitand bitor bool case catch char compl concept const
consteval constexpr constinit decltype default delete do double enum explicit export
extern false float friend goto inline int long mutable namespace new noexcept nullptr
operator private protected public register requires short signed sizeof static struct
switch template this throw true typedef typeid typename union unsigned using virtual
void volatile xor"""


def parameter_name(name: str) -> str:
    """It keeps a subscript, as in `arrays[2]`."""
    stem, bracket, rest = name.partition("[")
    return f"{stem}_{bracket}{rest}" if stem in _TAKEN.split() else name


def plain_type(dtype: DType) -> str:
    """A field's type, for a caller who has none of our headers."""
    if dtype.is_integer:
        size = {1: "char", 2: "short", 4: "int", 8: "long long"}[dtype.itemsize]
        sign = "unsigned " if dtype.kind == "uint" else "signed " * (size == "char")
        return sign + size
    return {dtypes.BOOL: "bool", dtypes.FLOAT32: "float", dtypes.FLOAT64: "double"}[
        dtype
    ]


def initializer_lines(struct: Struct, values: Mapping[str, Any]) -> list[str]:
    """A line for each field, or several if it is long. A string is an expression."""
    lines = []
    for field in struct.fields:
        value = values[field.name]
        text = _field_literal(field, value)
        if len(text) <= _LONGEST_LITERAL or isinstance(field.type, DType):
            lines.append(f"{text},  // {field.name}")
            continue
        inner = (
            initializer_lines(field.type, value)
            if field.count is None
            else [f"{_literal(field.type, item)}," for item in value]
        )
        lines += [f"{{  // {field.name}", *(f"  {line}" for line in inner), "},"]
    return lines


def _field_literal(field: Field, value: Any) -> str:
    if field.count is None or isinstance(value, str):
        return _literal(field.type, value)
    return _braced(_literal(field.type, item) for item in value)


def _literal(kind: DType | Struct, value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(kind, Struct):
        return _braced(_field_literal(f, value[f.name]) for f in kind.fields)
    if kind.kind == "float":
        return _float_literal(kind, float(value))
    # A plain literal cannot hold either end of 64 bits.
    if value == -(1 << 63):
        return f"{value + 1} - 1"
    return f"{int(value)}{'u' if value >= 1 << 63 else ''}"


def _float_literal(dtype: DType, value: float) -> str:
    if not math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        return sign + ("NAN" if math.isnan(value) else "INFINITY")
    return f"{np.float32(value)!s}f" if dtype == dtypes.FLOAT32 else repr(value)


def _braced(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"
