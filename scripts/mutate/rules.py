"""The ways to break one line of C++. Binary operators are known by their spaces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SWAPS = {
    "operator": {
        "+": "-",
        "-": "+",
        "*": "+",
        "/": "*",
        "%": "/",
        "<<": ">>",
        ">>": "<<",
        "&": "|",
        "|": "&",
        "^": "|",
        "&&": "||",
        "||": "&&",
        "==": "!=",
        "!=": "==",
        "+=": "-=",
        "-=": "+=",
        "|=": "&=",
        "&=": "|=",
    },
    "bound": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
}
_BARRIER = re.compile(r"__sync(threads|warp)\(\);")
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|\d+)(?=(u|ull)?\b(?!\.))")
_CALL_OR_ASSIGNMENT = re.compile(
    r"\s+(?!return|if|else|for|while)"
    r"(?P<statement>[\w.>\[\]*-]+(<[^=]*>)?(\(| [-+|&]?= ).*;)\s*"
)


class Edit(NamedTuple):
    kind: str
    start: int
    end: int
    new: str


def edits(line: str, code: str) -> Iterator[Edit]:
    """`code` is `line` with all that must not change blanked."""
    if barrier := _BARRIER.search(code):
        yield Edit("barrier", *barrier.span(), ";")
    elif statement := _CALL_OR_ASSIGNMENT.fullmatch(code):
        yield Edit("statement", *statement.span("statement"), ";")
    for token in re.finditer(r"(?<= )\S+(?= )", code):
        for kind, swaps in _SWAPS.items():
            if token[0] in swaps:
                yield Edit(kind, *token.span(), swaps[token[0]])
    for negation in re.finditer(r"!(?!=)", code):
        yield Edit("operator", *negation.span(), "")
    yield from _constants(code)
    yield from _guards(code)
    yield from _clamps(line, code)


def _constants(code: str) -> Iterator[Edit]:
    for number in _NUMBER.finditer(code):
        spell = hex if number[0].startswith("0x") else str
        value = int(number[0], 0)
        for near in (value - 1, value + 1):
            if near >= 0:
                yield Edit("constant", *number.span(), spell(near))
    for truth in re.finditer(r"\b(true|false)\b", code):
        yield Edit("constant", *truth.span(), "false" if truth[0] == "true" else "true")


def _guards(code: str) -> Iterator[Edit]:
    """An `if` that is always taken, or never."""
    for opening in re.finditer(r"\bif \(", code):
        if ends := _argument_ends(code, opening.end()):
            for truth in ("true", "false"):
                yield Edit("guard", opening.end(), ends[-1], truth)


def _clamps(line: str, code: str) -> Iterator[Edit]:
    """Tails are cut by `lesser` and `greater`. This keeps the first argument."""
    for call in re.finditer(r"(?<!T )\b(lesser|greater)(<\w+>)?\(", code):
        if len(ends := _argument_ends(code, call.end())) == 2:
            yield Edit("tail", call.start(), ends[1], f"({line[call.end() : ends[0]]}")


def _argument_ends(code: str, start: int) -> list[int]:
    """Where each argument of a call ends; nothing if it goes on in the next line."""
    ends, depth = [], 0
    for at in range(start, len(code)):
        if depth == 0 and code[at] in ",)":
            ends.append(at)
        depth += (code[at] == "(") - (code[at] == ")")
        if depth < 0:
            return ends
    return []
