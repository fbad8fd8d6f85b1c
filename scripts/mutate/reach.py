"""Which lines each kernel is compiled from, by the compiler's line table."""

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from codegen.backends.ascend_source import for_host
from codegen.backends.cache import cached
from codegen.backends.cxx import find_compiler
from codegen.emit.source import render
from codegen.emit.templates import digest_of_folder, include_dir, templates_dir
from codegen.ir.spec import Spec

# Nothing is inlined or folded, so each function lists all its instantiated lines.
_FLAGS = ("-std=c++17", "-O0", "-g1", "-fno-exceptions", "-S", "-xc++", "-", "-o-")
_OWN_FILE = "<stdin>"
_FACT = re.compile(
    r'^\t\.file\s(?P<number>\d+) .*?"(?P<path>[^"]+)"(?: md5.*)?$'
    r"|^\t\.loc\s(?P<file>\d+) (?P<line>\d+)"
    r"|^(?P<function>\w+):"
    # The model is given a SIMT function by its address.
    r"|^\t(?:callq?\t|bl\t|leaq\t|adrp\t\w+, )(?P<callee>\w+)"
    r"|^\t\.set\s(?P<alias>\w+), ?(?P<original>\w+)",
    re.MULTILINE,
)


def lines_of_kernels(unit: Sequence[Spec]) -> dict[Spec, frozenset[str]]:
    """A header's line is spelled as "axes.h:15", and a template's by its bare text."""
    text, compiler, folders = render(unit), find_compiler(), [include_dir()]
    source = text
    if unit[0].target == "ascend":
        source = for_host(text, Path(_OWN_FILE), folders, {}).text
        folders.append(templates_dir() / "ascend_model")

    def trace() -> bytes:
        command = [*compiler.command, *(f"-I{f}" for f in folders), *_FLAGS]
        assembly = subprocess.check_output(command, input=source, text=True)
        lines = _follow_calls(assembly, text, [spec.name for spec in unit])
        return json.dumps(lines).encode()

    key = [source, compiler.version, *map(digest_of_folder, folders), *_FLAGS]
    lines = json.loads(cached(key, trace))
    return {spec: frozenset(lines[spec.name]) for spec in unit}


def _follow_calls(
    assembly: str, source: str, kernels: Sequence[str]
) -> dict[str, list[str]]:
    files, function, own_lines = {}, "", source.split("\n")
    lines, callees = defaultdict(set), defaultdict(set)
    for fact in _FACT.finditer(assembly):
        if fact["path"]:
            files[fact["number"]] = Path(fact["path"]).name
        elif fact["function"]:
            function = fact["function"]
        elif fact["callee"]:
            callees[function].add(fact["callee"])
        elif fact["alias"]:
            callees[fact["alias"]].add(fact["original"])
        elif files[fact["file"]] != _OWN_FILE:
            lines[function].add(f"{files[fact['file']]}:{fact['line']}")
        else:
            lines[function].add(own_lines[int(fact["line"]) - 1].strip())

    def reached_from(kernel: str) -> list[str]:
        seen, waiting = {kernel}, [kernel]
        while waiting:
            new = callees[waiting.pop()] - seen
            seen |= new
            waiting += new
        return sorted({line for function in seen for line in lines[function]})

    return {kernel: reached_from(kernel) for kernel in kernels}
