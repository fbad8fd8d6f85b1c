"""From specs to the text of one source file."""

import itertools
import re
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from codegen.emit.templates import include_dir, template
from codegen.ir.spec import Spec
from codegen.ir.struct import Struct

_SUFFIXES = {"cuda": ".cu", "ascend": ".cpp"}
_OWN_INCLUDE = re.compile(r'^#include "(stridegen/[\w/]+\.h)"\n', re.MULTILINE)
_OPENING = re.compile(r'\A((?://.*\n)+)\n((?:#include ".*\n)+)')


def file_of(spec: Spec) -> str:
    """The file that holds the kernel, relative to the output folder."""
    return f"{spec.target}/{spec.group}{_SUFFIXES[spec.target]}"


def by_file(specs: Sequence[Spec]) -> dict[str, list[Spec]]:
    ordered = sorted(specs, key=file_of)
    return {file: list(group) for file, group in itertools.groupby(ordered, file_of)}


def render(specs: Sequence[Spec]) -> str:
    """One translation unit with these kernels, which share a target.

    A kernel's template sees `spec`, `params` and `first`. The last is true for the
    template's first kernel in the file, whose comment explains them all.
    """
    names: dict[str | Path, str] = {}
    kernels = []
    for spec in specs:
        first = spec.template not in names
        names[spec.template] = _public_name(spec.template)
        kernels.append(_render_kernel(spec, first))
    return template(f"{specs[0].target}/file.j2").render(
        templates=list(names.values()),
        headers=sorted({header for spec in specs for header in spec.headers}),
        structs=structs_of(specs),
        kernels=kernels,
    )


def _render_kernel(spec: Spec, first: bool) -> str:
    import jinja2

    try:
        text = template(spec.template).render(
            spec=spec, params=spec.params, first=first
        )
    except jinja2.TemplateNotFound as error:
        raise ValueError(
            f"{spec.name} needs the template {error.name!r}, which is not built in;"
            " give a template of your own as a Path"
        ) from None
    except jinja2.TemplateError as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f for f in frames if not f.filename.endswith(".py")] or frames
        raise ValueError(
            f"{places[-1].filename}:{places[-1].lineno}: {error.message}"
        ) from None
    return text.strip("\n")


def structs_of(specs: Iterable[Spec]) -> list[Struct]:
    """Each struct that the kernels use, once, in the order to declare them."""
    by_name: dict[str, Struct] = {}
    for params in dict.fromkeys(spec.params for spec in specs):
        for struct in params.with_nested():
            if by_name.setdefault(struct.name, struct) != struct:
                raise ValueError(f"two structs are named {struct.name}; rename one")
    return list(by_name.values())


def with_headers_inlined(source: str, keep: Iterable[str] = ()) -> str:
    """The source with the project's headers pasted in, apart from those in `keep`."""
    kept, seen = set(keep), set()

    def paste(match: re.Match[str]) -> str:
        header = match[1]
        if header in kept:
            return match[0]
        if header in seen:
            return ""
        seen.add(header)
        text = (include_dir() / header).read_text(encoding="utf-8")
        # Its includes go before its opening comment, which so stays by its code.
        text = _OPENING.sub(r"\2\1", text.replace("#pragma once\n", ""))
        return _OWN_INCLUDE.sub(paste, text) + "\n"

    return _OWN_INCLUDE.sub(paste, source)


def _public_name(name: str | Path) -> str:
    return name.name if isinstance(name, Path) else f"templates/{name}"
