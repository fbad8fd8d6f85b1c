"""manifest.json: which kernels and files a build emitted."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from codegen.emit.namespace import DEFAULT, renamed, symbol_of
from codegen.emit.source import file_of
from codegen.ops.registry import Kernel

NAME = "manifest.json"
FORMAT = 1
_GENERATOR = "stridegen"


class Contents(NamedTuple):
    kernels: list[dict[str, Any]]
    files: set[str]
    namespace: str


def entry_of(kernel: Kernel, namespace: str = DEFAULT) -> dict[str, Any]:
    spec = kernel.spec
    return {
        "name": symbol_of(spec.name, namespace),
        "op": spec.op if spec.op in kernel.ops else kernel.ops[0],
        "ops": kernel.ops,
        "target": spec.target,
        "file": renamed(file_of(spec), namespace),
        "rank": spec.rank,
        "vec_size": max(kernel.points.values()),
        "word_bytes": spec.word_bytes,
        "dtypes": [dtype.name for dtype in kernel.points],
        "index_type": spec.index_type and spec.index_type.name,
        "offset_bits": spec.offset_bits,
        "tiling_key": spec.tiling_key,
        "strategy": spec.strategy,
    }


def text_of(
    entries: Sequence[dict[str, Any]], files: Iterable[str], namespace: str
) -> str:
    """One line for each file and kernel, so that a diff shows what changed."""

    def lines(values: Iterable[Any]) -> str:
        return ",".join(f"\n  {json.dumps(value)}" for value in values)

    named = f' "namespace": {json.dumps(namespace)},' * (namespace != DEFAULT)
    return (
        f'{{"format": {FORMAT}, "generator": "{_GENERATOR}",{named}\n'
        f' "files": [{lines(sorted(files))}\n ],\n'
        f' "kernels": [{lines(entries)}\n ]}}\n'
    )


def read(folder: Path) -> Contents:
    """What the folder's manifest lists, if it has one."""
    path = folder / NAME
    if not path.exists():
        return Contents([], set(), DEFAULT)
    try:
        manifest = json.loads(path.read_bytes())
        if (manifest["generator"], manifest["format"]) != (_GENERATOR, FORMAT):
            raise ValueError
        files = {*manifest["files"], *(entry["file"] for entry in manifest["kernels"])}
        outside = [
            f
            for f in files
            if PurePosixPath(f).is_absolute() or ".." in PurePosixPath(f).parts
        ]
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{path} is not JSON ({error}); restore it, or choose another --out"
        ) from None
    except (ValueError, KeyError, TypeError):
        raise ValueError(
            f"{path} is not a stridegen manifest of format {FORMAT};"
            " move it away, or choose another --out"
        ) from None
    if outside:
        raise ValueError(
            f"{path} lists {outside[0]}, which is outside its folder; remove that entry"
        )
    return Contents(manifest["kernels"], files, manifest.get("namespace", DEFAULT))


def kernels_beyond(folder: Path, kernels: Sequence[Kernel]) -> int:
    """How many of the folder's kernels, or some dtype of them, are not among these."""
    entries, _, namespace = read(folder)
    dtypes = {
        symbol_of(kernel.spec.name, namespace): [dtype.name for dtype in kernel.points]
        for kernel in kernels
    }
    return sum(
        entry.get("name") not in dtypes
        or any(name not in dtypes[entry["name"]] for name in entry.get("dtypes", ()))
        for entry in entries
    )
