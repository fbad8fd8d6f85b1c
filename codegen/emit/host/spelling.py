"""How the C++ side spells Python's values."""

from codegen.ir.dtypes import DType


def enumerator(name: str) -> str:
    return "k" + "".join(part.capitalize() for part in name.split("_"))


def literal(ctype: str, value: DType | str | int) -> str:
    """A number, or the member of the enum `ctype` that has the value's name."""
    if isinstance(value, int):
        return str(value).lower()
    return f"{ctype}::{enumerator(value if isinstance(value, str) else value.name)}"
