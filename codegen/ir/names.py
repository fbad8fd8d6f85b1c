"""Checks on the names that users supply."""

import difflib
import re
from collections.abc import Iterable

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,119}")


def check_identifier(what: str, name: object) -> None:
    """Refuse a name that is unsafe in source text, a path or a command line."""
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise ValueError(
            f"{what} {name!r} is not a plain name; use at most 120 letters, digits"
            " and underscores, starting with a letter"
        )


def unknown_choice(what: str, value: object, choices: Iterable[str]) -> str:
    """An error message that offers the nearest valid choice."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(value).lower(), choices, n=1)
    guess = f" did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {what} {value!r};{guess} choose from {', '.join(choices)}"
