"""A folder of prebuilt kernels, which `build --binaries` writes and calls load.

It has a folder for each architecture, such as sm_90. That holds a cubin for each unit,
and for each kernel an entry: a small file that names its cubin and says what it was
made from. So builds add to a folder without a shared index, and it can be moved.
"""

import contextlib
import hashlib
import json
import os
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock

from codegen.backends import nvrtc
from codegen.backends.cache import path_in
from codegen.backends.includes import with_outside_headers
from codegen.backends.loaded import is_built_in
from codegen.backends.locks import rendering
from codegen.emit.digest import digest_of_sources
from codegen.emit.files import write_file
from codegen.emit.source import render
from codegen.ir.spec import Spec

VARIABLE = "CODEGEN_BINARIES"

_CUBIN = re.compile(r"\w+-[0-9a-f]{16}\.cubin")
_TEGRA = (87, 101)  # these run no cubin of a lower minor version

_cubins: dict[tuple[Path, int], bytes] = {}  # that were whole, by file and checksum
_warned_about: dict[Path, str] = {}


class Unusable(Exception):
    """A binary must not run. The message names its file and says why."""


class _Entry(NamedTuple):
    sources: str  # the digest of the package that built it
    kernel: str  # the digest of what else decides its code
    cubin: str
    crc32: int  # of the cubin; a cryptographic digest would take most of a first call


def directory() -> Path | None:
    return path_in(VARIABLE)


@contextlib.contextmanager
def ignored() -> Iterator[None]:
    """For a while, this process and its children compile whatever they run."""
    text = os.environ.pop(VARIABLE, None)
    try:
        yield
    finally:
        if text is not None:
            os.environ[VARIABLE] = text


def find(specs: Sequence[Spec], device_arch: int) -> bytes | None:
    """A prebuilt cubin for the device that holds all these kernels, if there is one."""
    root = directory()
    if root is None:
        return None
    archs = [a for a in _archs_run_by(device_arch) if os.path.isdir(root / f"sm_{a}")]
    if not archs:
        _warn_once(root, f"it has no readable folder sm_{device_arch}", device_arch)
    for arch in archs:
        try:
            cubins = [read(root, spec, arch) for spec in specs]
        except Unusable as error:
            _warn_once(root, str(error), device_arch)
            continue
        if cubins[0] and all(cubin is cubins[0] for cubin in cubins):
            return cubins[0]
    return None


def read(root: Path, spec: Spec, arch: int) -> bytes | None:
    """The kernel's cubin, or None if it was not built. Raises Unusable."""
    folder = root / f"sm_{arch}"
    path = folder / f"{spec.name}.json"
    if (entry := _read_entry(path)) is None:
        return None
    if (entry.sources, entry.kernel) != (digest_of_sources(), _digest(spec, arch)):
        raise Unusable(f"{_short(path)} is stale")
    return _cubin_of(folder, entry)


def write(root: Path, arch: int, cubin: bytes, specs: Sequence[Spec]) -> None:
    """Add a cubin as the one for these kernels, and remove those that it replaces."""
    folder = root / f"sm_{arch}"
    name = f"{specs[0].group}-{hashlib.sha256(cubin).hexdigest()[:16]}.cubin"
    checksum = zlib.crc32(cubin)
    entries = {
        folder
        / f"{spec.name}.json": _Entry(
            digest_of_sources(), _digest(spec, arch), name, checksum
        )
        for spec in specs
    }
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".lock"):
        replaced = {entry.cubin for entry in _sound(entries)} - {name}
        write_file(folder / name, cubin)
        for path, entry in entries.items():
            write_file(path, json.dumps(entry._asdict()) + "\n")
        if replaced:
            replaced -= {entry.cubin for entry in _sound(folder.glob("*.json"))}
        for old in replaced:
            (folder / old).unlink(missing_ok=True)


def census(root: Path) -> dict[str, tuple[int, int]]:
    """By architecture, the kernels, and how many are whole and of this package."""
    counts = {}
    for folder in sorted(root.glob("sm_*/")):
        paths, current = list(folder.glob("[!.]*.json")), 0
        for entry in _sound(paths):
            with contextlib.suppress(Unusable):
                _cubin_of(folder, entry)
                current += entry.sources == digest_of_sources()
        counts[folder.name] = len(paths), current
    return counts


def _cubin_of(folder: Path, entry: _Entry) -> bytes:
    path = folder / entry.cubin
    if (path, entry.crc32) not in _cubins:
        cubin = _read_file(path)
        if cubin is None or zlib.crc32(cubin) != entry.crc32:
            problem = "missing" if cubin is None else "damaged"
            raise Unusable(f"{_short(path)} is {problem}")
        _cubins.setdefault((path, entry.crc32), cubin)
    return _cubins[path, entry.crc32]


def _archs_run_by(device_arch: int) -> range:
    """A cubin also runs on the later GPUs of its major version. The best is first."""
    oldest = device_arch if device_arch in _TEGRA else device_arch - device_arch % 10
    return range(device_arch, oldest - 1, -1)


def _digest(spec: Spec, arch: int) -> str:
    if is_built_in(spec):
        origin = repr(spec)
    else:  # its class and template may read anything, so only the text will do
        with rendering:
            origin = with_outside_headers(render([spec]))
    parts = spec.name, origin, arch, nvrtc.OPTIONS
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _read_file(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unusable(f"{_short(path)} is unreadable: {error.strerror}") from None


def _read_entry(path: Path) -> _Entry | None:
    if (data := _read_file(path)) is None:
        return None
    with contextlib.suppress(ValueError, TypeError):
        entry = _Entry(**json.loads(data))
        if _CUBIN.fullmatch(entry.cubin) and isinstance(entry.crc32, int):
            return entry
    raise Unusable(f"{_short(path)} is damaged")


def _sound(paths: Iterable[Path]) -> Iterator[_Entry]:
    for path in paths:
        with contextlib.suppress(Unusable):
            if entry := _read_entry(path):
                yield entry


def _short(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _warn_once(root: Path, problem: str, arch: int) -> None:
    if _warned_about.setdefault(root, problem) is problem:
        warnings.warn(
            f"{VARIABLE} is {root}, but {problem}, so kernels are compiled instead;"
            f" run `stridegen build --arch sm_{arch} --binaries {root}`",
            RuntimeWarning,
            stacklevel=2,
        )
