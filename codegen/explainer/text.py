"""Facts as aligned lines of text."""

import textwrap
from collections.abc import Mapping
from typing import Any

Row = tuple[str, str]  # a label and its text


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
