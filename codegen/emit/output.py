"""The output folder: what belongs in it, writing it safely, and checking it."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from codegen.emit import manifest
from codegen.emit.files import write_file
from codegen.emit.host import host_files
from codegen.emit.source import kernel_files
from codegen.emit.templates import include_dir
from codegen.ops.registry import Kernel

_INCLUDE = re.compile(r'^\s*#\s*include "(stridegen/[\w/]+\.h)"', re.MULTILINE)


def files_of(kernels: Sequence[Kernel]) -> dict[str, str]:
    """The text of every file, by its path in the folder."""
    files = kernel_files([kernel.spec for kernel in kernels])
    files |= host_files(kernels)
    files |= _headers_of(files.values())
    files[manifest.NAME] = manifest.text_of(
        [manifest.entry_of(k) for k in kernels], files
    )
    return files


def _headers_of(sources: Iterable[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    unread = list(sources)
    while unread:
        for name in _INCLUDE.findall(unread.pop()):
            if f"include/{name}" not in headers and (include_dir() / name).exists():
                unread.append((include_dir() / name).read_text(encoding="utf-8"))
                headers[f"include/{name}"] = unread[-1]
    return headers


def stale_files(folder: Path, files: Mapping[str, str]) -> list[str]:
    """A line for each file that is missing, changed or left over."""
    problems = [
        f"{'changed' if (folder / name).exists() else 'missing'}: {name}"
        for name, text in files.items()
        if not _holds(folder / name, text)
    ]
    # Elsewhere in the folder, users may keep files of their own.
    ours = {folder / name for name in manifest.read(folder)[1]}
    for parent in {(folder / name).parent for name in files} - {folder}:
        ours.update(parent.glob("*"))
    ours.update(
        path for suffix in ("cu", "cpp", "h") for path in folder.glob(f"*.{suffix}")
    )
    present = {path.relative_to(folder).as_posix() for path in ours if path.is_file()}
    return sorted(problems + [f"extra: {name}" for name in present - files.keys()])


def write(folder: Path, files: Mapping[str, str]) -> int:
    """Bring our own files up to date, and count the changes."""
    old_kernels, ours = manifest.read(folder)
    changed = [name for name, text in files.items() if not _holds(folder / name, text)]
    obsolete = [name for name in ours - files.keys() if (folder / name).is_file()]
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
        return 0

    # New files are claimed before they exist, so a killed build can be run again.
    claimed = (ours | files.keys()) - {manifest.NAME}
    write_file(folder / manifest.NAME, manifest.text_of(old_kernels, claimed))
    for name in changed:
        if name != manifest.NAME:
            write_file(folder / name, files[name])
    for name in obsolete:
        (folder / name).unlink()
        with contextlib.suppress(OSError):
            (folder / name).parent.rmdir()
    write_file(folder / manifest.NAME, files[manifest.NAME])
    return len(changed) + len(obsolete)


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
