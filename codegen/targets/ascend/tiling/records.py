"""Rules give a kernel's values as a record. This matches it to the kernel's struct."""

import dataclasses
import re
from typing import Any

from codegen.ir.struct import Struct


def attribute_for(field: str) -> str:
    """A struct's `loop1SrcStride` is a record's `loop1_src_stride`."""
    return re.sub("([A-Z])", r"_\1", field).lower()


def values_for(struct: Struct, record: Any) -> dict[str, Any]:
    """The struct's fields that the record, or a record within it, has a value for."""
    known, values = _leaves(record), {}
    for field in struct.fields:
        if isinstance(field.type, Struct):
            values[field.name] = values_for(field.type, record)
        elif attribute_for(field.name) in known:
            values[field.name] = known[attribute_for(field.name)]
    return values


def _leaves(record: Any) -> dict[str, Any]:
    leaves: dict[str, Any] = {}
    for name, value in vars(record).items():
        leaves |= _leaves(value) if dataclasses.is_dataclass(value) else {name: value}
    return leaves
