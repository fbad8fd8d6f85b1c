"""Prepares Ascend C text for a host compiler. Every line keeps its file and number.

Three things cannot be done by a macro, so they are done here: exporting entry
functions, carrying a launch bound into its function, and dropping `<<<...>>>`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.backends.includes import NOT_CODE, blank, with_headers
from codegen.ir.names import check_identifier

EXPORT_PREFIX = "ascend_model_entry_"  # as ASCEND_MODEL_EXPORT spells it
_DEFAULT_LAUNCH_BOUND = "1024"

_ENTRY = re.compile(r"\b__global__\b[^;{}()#]*?\bvoid\s+(\w+)\s*\([^;{}]*\{")
_SIMT_FUNCTION = re.compile(r"\b__simt_vf__\b[^;{}]*\{")
_LAUNCH_BOUND = re.compile(r"\b(?:__launch_bounds__|LAUNCH_BOUND)\s*\(")
_DIRECT_LAUNCH = re.compile(r"<<<[^;]*?>>>")


class HostSource(NamedTuple):
    text: str
    entries: tuple[str, ...]  # the names of its __global__ functions


def for_host(
    text: str, file: Path, folders: Sequence[Path], defines: Mapping[str, object]
) -> HostSource:
    """One self-contained unit: headers found in `folders` are pasted in."""
    body = with_headers(text, file, folders)
    code = blank(NOT_CODE, body)
    edits = [*_exports(code), *_launch_bounds(code), *_direct_launches(code)]
    for start, end, replacement in sorted(edits, reverse=True):
        body = body[:start] + replacement + body[end:]
    prologue = "".join(_define(name, value) for name, value in defines.items())
    return HostSource(prologue + body, tuple(dict.fromkeys(_ENTRY.findall(code))))


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def _exports(code: str) -> Iterator[_Edit]:
    for entry in _ENTRY.finditer(code):
        end = _past_closing(code, entry.end(), "{}")
        yield _Edit(end, end, f" ASCEND_MODEL_EXPORT({entry[1]})")


def _launch_bounds(code: str) -> Iterator[_Edit]:
    for function in _SIMT_FUNCTION.finditer(code):
        start = max(code.rfind(mark, 0, function.start()) for mark in ";{}") + 1
        bound = _DEFAULT_LAUNCH_BOUND
        if found := _LAUNCH_BOUND.search(code, start, function.end()):
            bound = code[found.end() : _past_closing(code, found.end(), "()") - 1]
        check = f" ASCEND_MODEL_SIMT_FUNCTION({' '.join(bound.split())})"
        yield _Edit(function.end(), function.end(), check)


def _direct_launches(code: str) -> Iterator[_Edit]:
    # What remains is a plain call, so its arguments are still type-checked.
    for launch in _DIRECT_LAUNCH.finditer(code):
        yield _Edit(*launch.span(), blank(_DIRECT_LAUNCH, launch[0]))


def _past_closing(code: str, start: int, brackets: str) -> int:
    """Where the bracket that opens just before `start` ends."""
    depth = 1
    for bracket in re.compile(f"[{brackets}]").finditer(code, start):
        depth += 1 if bracket[0] == brackets[0] else -1
        if depth == 0:
            return bracket.end()
    return len(code)  # the compiler will say what is missing


def _define(name: str, value: object) -> str:
    check_identifier("macro name", name)
    if re.search(r"[\r\n\\]", str(value)):
        raise ValueError(f"defines[{name!r}] is {value!r}; give one line of C++")
    return f"#define {name} {value}\n"
