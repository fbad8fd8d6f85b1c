"""Facts as plain values, and as aligned lines of text."""

import math
import operator
import textwrap
from collections.abc import Mapping
from typing import Any

from codegen.ir.scalar import Scalar
from codegen.ir.view import Pointer

Row = tuple[str, str]  # a label and its text


def plain(value: Any) -> Any:
    """The value of a field, as JSON can hold it. An open scalar gives its name."""
    if isinstance(value, Scalar):
        return value.name
    if isinstance(value, Pointer):
        return {"slot": value.slot, "offset": value.offset}
    if isinstance(value, Mapping):
        return {name: plain(inner) for name, inner in value.items()}
    if hasattr(value, "__len__"):
        return [plain(item) for item in value]
    if hasattr(value, "__index__"):
        return int(operator.index(value))
    return float(value) if math.isfinite(value) else str(value)


def listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}={str(v).replace(' ', '')}" for k, v in values.items())


def aligned(label: str, text: str) -> str:
    return textwrap.fill(
        text,
        width=100,
        initial_indent=f"{label:13} ",
        subsequent_indent=" " * 14,
        break_long_words=False,
        break_on_hyphens=False,
    )
