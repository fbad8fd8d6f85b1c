"""An operator's kernel side: one entry for all its keys, and the headers it needs."""

import re
from pathlib import PurePosixPath

from codegen.emit.cann.operator import Operator
from codegen.emit.source import structs_of
from codegen.emit.templates import files_in, include_dir, template
from codegen.targets.ascend.spec import AscendSpec

_OWN_INCLUDE = re.compile(r'#include "(stridegen/[\w/]+\.h)"')


def kernel_files(operator: Operator) -> dict[str, str]:
    """By name. They lie in one folder, since only op_kernel is packaged."""
    specs = list(operator.kernels.values())
    files = {}
    for name in dict.fromkeys(spec.template for spec in specs):
        family = [spec for spec in specs if spec.template == name]
        files[f"{PurePosixPath(name).stem}.h"] = template(
            "cann/op_kernel/algorithm.h.j2"
        ).render(
            operator=operator,
            origin=name,
            headers=family[0].headers,
            algorithms=dict.fromkeys(_part("algorithm", spec) for spec in family),
        )
    files[f"{operator.name}.cpp"] = template("cann/op_kernel/entry.cpp.j2").render(
        operator=operator,
        headers=sorted(files),
        calls={key: _call(operator, spec) for key, spec in operator.kernels.items()},
    )
    files[f"{operator.name}_tiling.h"] = template("cann/op_kernel/tiling.h.j2").render(
        operator=operator, structs=structs_of(specs)
    )
    return _with_own_headers(files)


def _part(part: str, spec: AscendSpec) -> str:
    text = template(spec.template).render(
        spec=spec, params=spec.params, first=part == "algorithm", part=part
    )
    return text.strip("\n")


def _call(operator: Operator, spec: AscendSpec) -> str:
    spellings = operator.spellings
    return re.sub(r"\w+", lambda it: spellings.get(it[0], it[0]), _part("call", spec))


def _with_own_headers(files: dict[str, str]) -> dict[str, str]:
    """With each header that they reach, and every include by its bare name."""
    headers, unread, flat = files_in(include_dir()), list(files.items()), {}
    while unread:
        name, text = unread.pop()
        for path in _OWN_INCLUDE.findall(text):
            header = PurePosixPath(path).name
            if header not in flat:
                unread.append((header, headers[path].decode()))
            text = text.replace(f'"{path}"', f'"{header}"')
        flat[name] = text
    return flat
