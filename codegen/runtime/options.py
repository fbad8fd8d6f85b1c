"""Options as callers spell them. They are checked once a plan, not once a call."""

from typing import Any

from codegen.ir.dtypes import as_dtype
from codegen.layout.slicing import Masks

Options = tuple[tuple[str, Any], ...]


def checked(op: str, options: Options) -> dict[str, Any]:
    """The options in the form that the op's methods take."""
    named = dict(options)
    if op in ("contiguous", "tile"):
        if named["order"] not in ("C", "F"):
            raise ValueError(f"order is {named['order']!r}; use 'C' or 'F'")
        if named["dtype"] is not None:
            named["dtype"] = as_dtype(named["dtype"])
    elif op == "strided_slice":
        named["masks"] = Masks(*named["masks"])
    return named


def check_hashable(options: Options) -> None:
    for name, value in options:
        try:
            hash(value)
        except TypeError:
            raise TypeError(
                f"{name} is {value!r}; pass a string, a number or a tuple"
            ) from None
