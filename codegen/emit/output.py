"""The output folder: what belongs in it, writing it safely, and checking it."""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.emit import manifest
from codegen.emit.files import write_file
from codegen.emit.host import host_files
from codegen.emit.host.project import KERNEL_TABLE, is_launchable
from codegen.emit.namespace import DEFAULT, renamed
from codegen.emit.source import by_file, kernel_files
from codegen.emit.templates import include_dir
from codegen.ops.registry import Kernel

_INCLUDE = re.compile(r'^\s*#\s*include "(stridegen/[\w/]+\.h)"', re.MULTILINE)
# What file managers and editors leave in any folder.
_LITTER = re.compile(r"\..*|.*~|#.*#|thumbs\.db|desktop\.ini", re.IGNORECASE)


class Differences(NamedTuple):
    """Between a folder and what a build would emit, as paths within the folder."""

    missing: list[str]
    changed: list[str]
    obsolete: list[str]  # of an earlier build, so the next removes them
    foreign: list[str]  # among the sources, but not ours to remove


def files_of(kernels: Sequence[Kernel], namespace: str = DEFAULT) -> dict[str, str]:
    """The text of every file, by its path in the folder."""
    specs = [kernel.spec for kernel in kernels]
    files = kernel_files(specs)
    if any(map(is_launchable, specs)):
        files |= host_files(kernels)
    files |= _headers_of(files.values())
    if namespace != DEFAULT:
        units = by_file(specs) | {KERNEL_TABLE: [*filter(is_launchable, specs)]}
        files = {
            renamed(file, namespace): renamed(
                text, namespace, [spec.name for spec in units.get(file, ())]
            )
            for file, text in files.items()
        }
    entries = [manifest.entry_of(kernel, namespace) for kernel in kernels]
    return files | {manifest.NAME: manifest.text_of(entries, files, namespace)}


def _headers_of(sources: Iterable[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    unread = list(sources)
    while unread:
        for name in _INCLUDE.findall(unread.pop()):
            if f"include/{name}" not in headers and (include_dir() / name).exists():
                unread.append((include_dir() / name).read_text(encoding="utf-8"))
                headers[f"include/{name}"] = unread[-1]
    return headers


def differences(folder: Path, files: Mapping[str, str]) -> Differences:
    ours = manifest.read(folder).files
    unlike = sorted(n for n, text in files.items() if not _holds(folder / n, text))
    if manifest.NAME in unlike and (folder / manifest.NAME).exists():
        saved = json.loads((folder / manifest.NAME).read_bytes())
        if saved == json.loads(files[manifest.NAME]):  # however an editor saved it
            unlike.remove(manifest.NAME)
    # Elsewhere in the folder, users may keep files of their own.
    among = [path for end in ("cu", "cpp", "h") for path in folder.glob(f"*.{end}")]
    for parent in {(folder / name).parent for name in files} - {folder}:
        among += parent.glob("*")
    present = {
        path.relative_to(folder).as_posix()
        for path in among
        if path.is_file() and not _LITTER.fullmatch(path.name)
    }
    return Differences(
        missing=[name for name in unlike if not (folder / name).exists()],
        changed=[name for name in unlike if (folder / name).exists()],
        obsolete=sorted(n for n in ours - files.keys() if (folder / n).is_file()),
        foreign=sorted(present - ours - files.keys()),
    )


def write(folder: Path, files: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Bring our own files up to date. Returns those written, and those removed."""
    old_kernels, ours, old_namespace = manifest.read(folder)
    changed = [name for name, text in files.items() if not _holds(folder / name, text)]
    obsolete = sorted(n for n in ours - files.keys() if (folder / n).is_file())
    for name in changed + obsolete:
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()) or path.is_symlink():
            raise ValueError(
                f"{path} is behind a symbolic link;"
                " remove the link, or choose another --out"
            )
        is_ours = path.is_file() and name in {*ours, manifest.NAME}
        blocked = any(p.exists() and not p.is_dir() for p in path.parents)
        if blocked or (path.exists() and not is_ours):
            raise ValueError(
                f"something that stridegen did not write is in the way of {path};"
                " move it away, or choose another --out"
            )
    if not changed and not obsolete:
        return [], []

    # New files are claimed before they exist, so a killed build can be run again.
    claimed = (ours | files.keys()) - {manifest.NAME}
    write_file(
        folder / manifest.NAME, manifest.text_of(old_kernels, claimed, old_namespace)
    )
    for name in changed:
        if name != manifest.NAME:
            write_file(folder / name, files[name])
    for name in obsolete:
        (folder / name).unlink()
        with contextlib.suppress(OSError):  # at the first folder that is not empty
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    write_file(folder / manifest.NAME, files[manifest.NAME])
    return changed, obsolete


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
