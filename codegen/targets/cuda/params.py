"""From a record of wire types to a kernel's parameter struct, and to its values.

Rules fill a record with plain numbers. How wide they are, and the constants of each
divisor, follow from the kernel that is launched.
"""

import functools
import struct
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.scalar import Scalar
from codegen.ir.struct import Field, Struct
from codegen.ir.wire import Wire

_WIDE = (Wire.COUNT, Wire.OFFSET, Wire.DIVISOR)
_LONG = {Wire.F64: dtypes.FLOAT64, Wire.ADDRESS: dtypes.UINT64}
_PATTERN = struct.Struct("<4I")


@dataclass(frozen=True)
class Room:
    """How many items an array has room for. Those left over are zeros."""

    least: int = 0
    by_rank: bool = True  # or as many as the kernel's rank, if that is more
    counted: bool = True  # its length comes first: `a_rank` for `a_axes`

    def items(self, rank: int) -> int:
        return max(self.least, rank if self.by_rank else 0)


class Member(NamedTuple):
    name: str
    type: Wire | type  # of each item, if it is an array
    room: Room | None
    comment: str

    @property
    def length_name(self) -> str:
        return self.name.removesuffix("axes") + "rank"


@functools.cache
def members_of(record: Any) -> list[Member]:
    members = []
    for name, hint in typing.get_type_hints(record, include_extras=True).items():
        kind, marks = _unwrapped(hint)
        if room := marks.get(Room):
            kind, inner = _unwrapped(typing.get_args(kind)[0])
            marks |= inner
        members.append(Member(name, marks.get(Wire, kind), room, marks.get(str, "")))
    return members


def _unwrapped(hint: Any) -> tuple[Any, dict[type, Any]]:
    is_marked = typing.get_origin(hint) is Annotated
    kind, *marks = typing.get_args(hint) if is_marked else (hint,)
    return kind, {type(mark): mark for mark in marks}


def is_wire_record(kind: Any) -> bool:
    return hasattr(kind, "_fields") and all(
        isinstance(member.type, Wire) or is_wire_record(member.type)
        for member in members_of(kind)
    )


def is_wide(kind: Wire | type) -> bool:
    """Whether it grows with the kernel's offsets."""
    if isinstance(kind, Wire):
        return kind in _WIDE
    return any(is_wide(member.type) for member in members_of(kind))


def has_long_fields(kind: Wire | type) -> bool:
    """Whether it holds 8-byte fields, whatever the kernel's offsets."""
    if isinstance(kind, Wire):
        return kind in _LONG
    return any(has_long_fields(member.type) for member in members_of(kind))


def _has_rank(kind: Wire | type) -> bool:
    return not isinstance(kind, Wire) and any(
        (member.room and member.room.by_rank) or _has_rank(member.type)
        for member in members_of(kind)
    )


@functools.cache
def struct_of(record: type, rank: int, bits: int) -> Struct:
    fields = []
    for member in members_of(record):
        if member.room and member.room.counted:
            fields.append(Field(member.length_name, dtypes.UINT32))
        kind = _field_type(member.type, rank, bits)
        items = member.room.items(rank) if member.room else None
        items = 4 if member.type is Wire.PATTERN else items
        fields.append(Field(member.name, kind, items, member.comment))
    suffix = f"_r{rank}_o{bits}" if _has_rank(record) else str(bits)
    return Struct(record.__name__.removesuffix("Fields") + suffix, tuple(fields))


def _field_type(kind: Wire | type, rank: int, bits: int) -> DType | Struct:
    if not isinstance(kind, Wire):
        return struct_of(kind, rank, bits)
    if kind in _LONG:
        return _LONG[kind]
    width = bits if is_wide(kind) else 32
    if kind in (Wire.OFFSET, Wire.I32):
        return dtypes.as_dtype(f"int{width}")
    count = dtypes.OF_SIZE[width // 8]
    if kind in (Wire.COUNT, Wire.U32, Wire.PATTERN):
        return count
    fields = (
        Field("value", count),
        Field("magic", count, comment="2^(bits + shift) / value + 1, less 2^bits"),
        Field("shift", dtypes.UINT32, comment="log2(value), rounded up"),
    )
    return Struct(f"Divisor{width}", fields)


def values_of(record: Any, bits: int) -> dict[str, Any]:
    """What the struct of the record's class packs."""
    values: dict[str, Any] = {}
    kind: Any = type(record)
    for member in members_of(kind):
        value = getattr(record, member.name)
        if member.room is None:
            values[member.name] = _value(member.type, value, bits)
            continue
        items: Sequence[Any] = value
        if member.room.counted:
            values[member.length_name] = len(items)
        values[member.name] = [_value(member.type, item, bits) for item in items]
    return values


def _value(kind: Wire | type, value: Any, bits: int) -> Any:
    if not isinstance(kind, Wire):
        return values_of(value, bits)
    if kind in (Wire.DIVISOR, Wire.DIVISOR32):
        return divisor(value, bits if is_wide(kind) else 32)
    if kind is Wire.PATTERN:
        return value.map(_pattern) if isinstance(value, Scalar) else _pattern(value)
    return value


def _pattern(item: bytes) -> list[int]:
    return list(_PATTERN.unpack(item * (_PATTERN.size // len(item))))


def divisor(value: int, bits: int) -> dict[str, int]:
    """Constants for `(multiply_high(n, magic) + n) >> shift`, which is `n // value`.

    This is the round-up method of Granlund and Montgomery. With m = 2^bits + magic,
    m * value exceeds 2^(bits + shift) by at most value <= 2^shift, so the estimate is
    less than 1 / value too high for any n < 2^bits, and its floor is exact. The sum
    fits in `bits` while n < 2^(bits - 1), which `offset_bits` ensures.
    """
    if not 1 <= value <= 2 ** (bits - 1):
        raise ValueError(f"cannot divide by {value} in {bits} bits")
    shift = (value - 1).bit_length()
    magic = (2 ** (bits + shift)) // value + 1 - 2**bits
    return {"value": value, "magic": magic, "shift": shift}
