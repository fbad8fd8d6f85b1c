"""Compiles the C++ library of an output folder. It is neither linked nor run."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from codegen.backends import cxx
from codegen.backends.base import CompileError
from codegen.emit.templates import files_in, templates_dir

_SOURCE = re.compile(r"(host|example)/\w+\.cpp")
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([\w./]+)[">]', re.MULTILINE)


@dataclass
class HostResult:
    """One entry of a report: a C++ file."""

    name: str
    compiled_with: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def check_host(files: Mapping[str, str], has_cxx: bool) -> list[HostResult]:
    """`files` holds the text of each file of the folder, by its path there."""
    results = [HostResult(name) for name in sorted(files) if _SOURCE.fullmatch(name)]
    stand_ins = files_in(templates_dir() / "host_check")
    files = {**files, **{f"include/{n}": d.decode() for n, d in stand_ins.items()}}
    for result in results if has_cxx else ():
        try:
            cxx.check_source(result.name, _read_by(result.name, files), "include")
            result.compiled_with.append("c++")
        except CompileError as error:
            result.errors.append(str(error))
    return results


def _read_by(source: str, files: Mapping[str, str]) -> dict[str, bytes]:
    """A source and its headers, and no more, so that filters share cache entries."""
    found, unread = {}, [source]
    while unread:
        name = unread.pop()
        if name in files and name not in found:
            found[name] = files[name].encode()
            unread += (
                posixpath.normpath(posixpath.join(folder, header))
                for header in _INCLUDE.findall(files[name])
                for folder in (posixpath.dirname(name), "include")
            )
    return found
