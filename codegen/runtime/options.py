"""Options as callers spell them. They are checked once a plan, not once a call."""

from typing import Any

Options = tuple[tuple[str, Any], ...]


def check_hashable(options: Options) -> None:
    for name, value in options:
        try:
            hash(value)
        except TypeError:
            raise TypeError(
                f"{name} is {value!r}; pass a string, a number or a tuple"
            ) from None
