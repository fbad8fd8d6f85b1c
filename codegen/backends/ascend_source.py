"""Prepares Ascend C text for a host compiler. Every line keeps its file and number.

What no macro can do is done here: exporting entry functions, carrying a launch bound or
a signature into its function's body, and turning `<<<...>>>` into a plain call.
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
_DIRECT_LAUNCH = re.compile(r"((?:\w*::)*(\w+))(\s*)<<<([^;]*?)>>>")
_CALLEE = re.compile(r"\b__simt_callee__\b([^;{}()#]*?)\b\w+\s*\(([^;{}]*)\)\s*\{")
_SPECIFIERS = re.compile(r"\b(?:inline|static|constexpr|__aicore__)\b")
_PLAIN_RESULT = re.compile(r"(?!.*\b(?:auto|operator)\b).*[\w>*&]")


class HostSource(NamedTuple):
    text: str
    entries: tuple[str, ...]  # the names of its __global__ functions


def for_host(
    text: str, file: Path, folders: Sequence[Path], defines: Mapping[str, object]
) -> HostSource:
    """One self-contained unit: headers found in `folders` are pasted in."""
    body = with_headers(text, file, folders)
    code = blank(NOT_CODE, body)
    finders = (_exports, _launch_bounds, _callees, _direct_launches)
    edits = [edit for find in finders for edit in find(code)]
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


def _callees(code: str) -> Iterator[_Edit]:
    for callee in _CALLEE.finditer(code):
        result = " ".join(_SPECIFIERS.sub("", callee[1]).split())
        result = result if _PLAIN_RESULT.fullmatch(result) else "void"
        signature = f"{result} call({' '.join(callee[2].split())})"
        check = f" ASCEND_MODEL_SIMT_CALLEE({signature})"
        yield _Edit(callee.end(), callee.end(), check)


def _direct_launches(code: str) -> Iterator[_Edit]:
    for launch in _DIRECT_LAUNCH.finditer(code):
        kernel, name, gap, shape = launch.groups()
        marked = re.search(rf"\b__vector__\b[^;{{}}]*\b{name}\s*\(", code) is not None
        call = f"ASCEND_MODEL_LAUNCH({kernel},{gap} {int(marked)}, {shape}, 0)"
        yield _Edit(*launch.span(), call)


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
