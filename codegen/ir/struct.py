"""A parameter struct, declared once: its C text and its packing both come from here."""

import struct
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from codegen.ir.dtypes import DType
from codegen.ir.names import check_identifier
from codegen.ir.view import Pointer

_CODES = {
    "bool": "B",
    **dict(zip(("int8", "int16", "int32", "int64"), "bhiq", strict=True)),
    **dict(zip(("uint8", "uint16", "uint32", "uint64"), "BHIQ", strict=True)),
    "float32": "f",
    "float64": "d",
}


@dataclass(frozen=True)
class Field:
    name: str
    type: "DType | Struct"  # an integer dtype, float32, float64, or a nested struct
    count: int | None = None  # an array's length; a shorter value is padded with zeros
    comment: str = ""

    @property
    def alignment(self) -> int:
        return (
            self.type.itemsize if isinstance(self.type, DType) else self.type.alignment
        )


@dataclass(frozen=True)
class Struct:
    """Fields in order, with the natural alignment that C gives them."""

    name: str
    fields: tuple[Field, ...]

    def __post_init__(self) -> None:
        check_identifier("struct name", self.name)
        for field in self.fields:
            check_identifier("field name", field.name)
            if isinstance(field.type, DType) and field.type.name not in _CODES:
                raise TypeError(
                    f"{self.name}.{field.name} is {field.type}; use an integer dtype,"
                    " float32 or float64"
                )

    @property
    def ctype(self) -> str:
        return self.name

    @cached_property
    def alignment(self) -> int:
        return max(field.alignment for field in self.fields)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each field starts, followed by the size of the whole."""
        starts, end = [], 0
        for field in self.fields:
            starts.append(end + -end % field.alignment)
            end = starts[-1] + field.type.itemsize * (field.count or 1)
        return (*starts, end + -end % self.alignment)

    @property
    def itemsize(self) -> int:
        return self.offsets[-1]

    def with_nested(self) -> Iterator["Struct"]:
        """The structs that this one contains, then itself: the order to declare in."""
        for field in self.fields:
            if isinstance(field.type, Struct):
                yield from field.type.with_nested()
        yield self

    def pointers_in(self, values: Mapping[str, Any]) -> Iterator[tuple[int, Pointer]]:
        """The values that are Pointers, each with where it lies in the struct."""
        for field, start in zip(self.fields, self.offsets, strict=False):
            value = values[field.name]
            items = value if isinstance(value, list | tuple) else [value]
            for number, item in enumerate(items):
                at = start + number * field.type.itemsize
                if isinstance(item, Pointer):
                    yield at, item
                elif isinstance(field.type, Struct) and isinstance(item, Mapping):
                    inner = field.type.pointers_in(item)
                    yield from ((at + past, pointer) for past, pointer in inner)

    def pack(self, values: Mapping[str, Any], blank: Set[str] = frozenset()) -> bytes:
        """The struct's bytes. A value that its field cannot hold is an error.

        The fields named in `blank` have no value, and stay zero.
        """
        if values.keys() | blank != {field.name for field in self.fields}:
            names = [field.name for field in self.fields]
            raise ValueError(f"{self.name} needs the fields {names}, not {[*values]}")
        packed = bytearray(self.itemsize)
        for field, start in zip(self.fields, self.offsets, strict=False):
            if field.name in blank:
                continue
            data = self.pack_field(field, values[field.name])
            packed[start : start + len(data)] = data
        return bytes(packed)

    def pack_field(self, field: Field, value: Any) -> bytes:
        items: Sequence[Any] = [value] if field.count is None else value
        if len(items) > (field.count or 1):
            raise ValueError(
                f"{self.name}.{field.name} holds {field.count} values, not {len(items)}"
            )
        if isinstance(field.type, Struct):
            return b"".join(map(field.type.pack, items))
        # Whoever launches adds the address of a Pointer's buffer.
        items = [x.offset % 2**64 if isinstance(x, Pointer) else x for x in items]
        code = _CODES[field.type.name]
        try:
            return struct.pack(f"<{len(items)}{code}", *items)
        except (struct.error, OverflowError):
            raise ValueError(
                f"{self.name}.{field.name} is {field.type} and cannot hold {items}"
            ) from None
