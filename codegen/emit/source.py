"""From specs to the text of one source file."""

import itertools
import re
import traceback
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from codegen.emit.templates import include_dir, template
from codegen.ir.spec import Spec
from codegen.ir.struct import Struct

STRUCT_HEADER = "stridegen/params.h"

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

    It declares its own structs, and so needs only templates/include.
    """
    return _render_unit(specs, structs_of(specs), struct_header=None)


def kernel_files(specs: Sequence[Spec]) -> dict[str, str]:
    """A folder's kernels by path: the text of `render`, less the structs they share."""
    units = by_file(specs)
    sharing = _able_to_share_structs(units)
    files = {
        file: _render_unit(unit, [], STRUCT_HEADER) if file in sharing else render(unit)
        for file, unit in units.items()
    }
    if sharing:
        structs = structs_of(spec for file in sharing for spec in units[file])
        header = template("cuda/params.j2").render(structs=structs)
        files[f"include/{STRUCT_HEADER}"] = header
    return files


def _able_to_share_structs(units: Mapping[str, Sequence[Spec]]) -> list[str]:
    """The CUDA files, but for those that give one name to different structs."""
    structs = {
        file: structs_of(unit)
        for file, unit in units.items()
        if unit[0].target == "cuda"
    }
    meanings = Counter(struct.name for struct in set().union(*structs.values()))
    return [
        file
        for file, own in structs.items()
        if all(meanings[struct.name] == 1 for struct in own)
    ]


def _render_unit(
    specs: Sequence[Spec], structs: Sequence[Struct], struct_header: str | None
) -> str:
    families: dict[str | Path, list[Spec]] = {}
    for spec in specs:
        families.setdefault(spec.template, []).append(spec)
    return template(f"{specs[0].target}/file.j2").render(
        templates=[*map(_public_name, families)],
        headers=sorted({header for spec in specs for header in spec.headers}),
        struct_header=struct_header,
        structs=structs,
        kernels=[_render_kernel(spec, families[spec.template]) for spec in specs],
    )


def _render_kernel(spec: Spec, family: Sequence[Spec]) -> str:
    """`family` is the unit's kernels of this template. The `first` of them also
    spells what they share: their comment and their body.
    """
    import jinja2

    try:
        text = template(spec.template).render(
            spec=spec, params=spec.params, family=family, first=spec is family[0]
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
