"""A parameter struct, declared once: its C text and its packing both come from here."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from codegen.ir.dtypes import DType
from codegen.ir.names import check_identifier


@dataclass(frozen=True)
class Field:
    name: str
    type: "DType | Struct"  # an integer dtype, or a nested struct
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

    def pack(self, values: Mapping[str, Any]) -> bytes:
        """The struct's bytes. A value that its field cannot hold is an error."""
        if values.keys() != {field.name for field in self.fields}:
            names = [field.name for field in self.fields]
            raise ValueError(f"{self.name} needs the fields {names}, not {[*values]}")
        packed = bytearray(self.itemsize)
        for field, start in zip(self.fields, self.offsets, strict=False):
            value = values[field.name]
            data = self._pack_field(field, [value] if field.count is None else value)
            packed[start : start + len(data)] = data
        return bytes(packed)

    def _pack_field(self, field: Field, items: Sequence[Any]) -> bytes:
        if len(items) > (field.count or 1):
            raise ValueError(
                f"{self.name}.{field.name} holds {field.count} values, not {len(items)}"
            )
        if isinstance(field.type, Struct):
            return b"".join(map(field.type.pack, items))
        code = {1: "b", 2: "h", 4: "i", 8: "q"}[field.type.itemsize]
        code = code if field.type.kind == "int" else code.upper()
        try:
            return struct.pack(f"<{len(items)}{code}", *items)
        except struct.error:
            raise ValueError(
                f"{self.name}.{field.name} is {field.type} and cannot hold {items}"
            ) from None
