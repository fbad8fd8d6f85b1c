"""The disk cache of compiled code. It only saves time: any fault means a rebuild."""

import contextlib
import hashlib
import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock

from codegen.backends.locks import fork_safe_lock

DEFAULT_LIMIT_BYTES = 512 << 20
_DIGEST_BYTES = hashlib.sha256().digest_size
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.(bin|lock|\w+\.tmp)")
_SIZE = re.compile(r"(\d{1,20}(?:\.\d+)?) *(?:([kmgt])(b|ib?)?|b)?")

_state_lock = fork_safe_lock()
_lock_files_in_use: list[Path] = []
_warned_about: set[Path] = set()
_room_before_trim: dict[Path, int] = {}


def path_in(variable: str) -> Path | None:
    """An environment variable's path. Dockerfiles and unit files leave `~` as it is."""
    text = os.environ.get(variable)
    return Path(os.path.expanduser(os.path.expandvars(text))) if text else None


def directory() -> Path:
    """The folder of entries. Each user has their own, even under a shared root."""
    caches = path_in("XDG_CACHE_HOME") or Path(os.path.expanduser("~/.cache"))
    root = path_in("CODEGEN_CACHE_DIR") or caches / "stridegen"
    return root / f"kernels-{os.getuid()}"


def limit_bytes() -> int:
    """As `du` reads sizes: 1G and 1GiB are 2^30 bytes, and 1GB is 10^9."""
    text = os.environ.get("CODEGEN_CACHE_BYTES") or str(DEFAULT_LIMIT_BYTES)
    match = _SIZE.fullmatch(text.strip().lower().replace("_", ""))
    if not match or ("." in match[1] and not match[2]):
        raise ValueError(
            f"CODEGEN_CACHE_BYTES is {text!r}; set it to a number of bytes,"
            " or a size such as 500M or 2G"
        )
    base = 1000 if match[3] == "b" else 1024
    return int(float(match[1]) * base ** " kmgt".index(match[2] or " "))


def cached(key_parts: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """What `build` returns. The key must hold everything that it depends on."""
    limit = limit_bytes()  # first, so that a bad value fails whatever the cache holds
    entry = _entry(key_parts)
    if entry is None:
        return build()
    if (payload := _read(entry)) is not None:
        return payload
    with _only_builder(entry):
        if (payload := _read(entry)) is not None:
            return payload
        payload = build()
        try:
            _write(entry, payload)
            _trim_if_due(entry.parent, len(payload), limit)
        except OSError as error:
            _warn_once(entry.parent, error)
    return payload


def find(key_parts: Sequence[str]) -> bytes | None:
    """What `cached` has stored under the key, if anything."""
    entry = _entry(key_parts)
    return None if entry is None else _read(entry)


def usage() -> tuple[int, int]:
    """The number of entries, and their bytes."""
    sizes = [s.st_size for path, s in _files(directory()) if path.suffix == ".bin"]
    return len(sizes), sum(sizes)


def clear() -> None:
    for path, _ in _files(directory()):
        path.unlink(missing_ok=True)


def _entry(key_parts: Sequence[str]) -> Path | None:
    """The key's file, or None if the folder cannot be used."""
    folder = directory()
    try:
        make_private(folder)
    except OSError as error:
        _warn_once(folder, error)
        return None
    key = hashlib.sha256(repr(list(key_parts)).encode()).hexdigest()
    return folder / f"{key}.bin"


def make_private(folder: Path) -> None:
    # Entries are code that this process will run, so no one else may write them.
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.getuid():
        raise PermissionError("it belongs to another user")
    if status.st_mode & 0o022:
        raise PermissionError("other users can write to it")


def _checksum(entry: Path, payload: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + payload).digest()


def _read(entry: Path) -> bytes | None:
    try:
        data = entry.read_bytes()
    except OSError:
        return None
    payload = data[_DIGEST_BYTES:]
    if data[:_DIGEST_BYTES] != _checksum(entry, payload):
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)  # the least recently used go first
    return payload


def _write(entry: Path, payload: bytes) -> None:
    handle, partial = tempfile.mkstemp(".tmp", f"{entry.stem}.", entry.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(_checksum(entry, payload) + payload)
        os.replace(partial, entry)
    finally:
        Path(partial).unlink(missing_ok=True)


@contextlib.contextmanager
def _only_builder(entry: Path) -> Iterator[None]:
    """Keep others from building the same entry. Failing to only wastes their time."""
    path = entry.with_suffix(".lock")
    with contextlib.ExitStack() as held:
        _lock_files_in_use.append(path)
        held.callback(_lock_files_in_use.remove, path)
        with contextlib.suppress(OSError, NotImplementedError):
            held.enter_context(filelock.FileLock(path, timeout=600, mode=0o600))
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                path.unlink()


def _drop_inherited_locks() -> None:
    """A child shares its parent's locked files, and would wait for itself."""
    while _lock_files_in_use:
        with contextlib.suppress(OSError):
            _lock_files_in_use.pop().unlink()


os.register_at_fork(after_in_child=_drop_inherited_locks)


def _files(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for path in folder.glob("*"):
        if _OUR_FILE.fullmatch(path.name):
            with contextlib.suppress(FileNotFoundError):
                yield path, path.stat()


def _trim_if_due(folder: Path, written: int, limit: int) -> None:
    """Listing the folder is slow, so trim a tenth below the limit and count writes."""
    with _state_lock:
        _room_before_trim[folder] = _room_before_trim.get(folder, 0) - written
        if _room_before_trim[folder] > 0:
            return
        _room_before_trim[folder] = limit // 10
    kept = 0
    for path, status in sorted(_files(folder), key=lambda file: -file[1].st_mtime):
        kept += status.st_size
        if kept > limit - limit // 10:
            path.unlink(missing_ok=True)


def _warn_once(folder: Path, error: OSError) -> None:
    with _state_lock:
        if folder in _warned_about:
            return
        _warned_about.add(folder)
    warnings.warn(
        f"cannot use the compile cache {folder} ({error.strerror or error}), so"
        " each process compiles anew; set CODEGEN_CACHE_DIR to a writable folder",
        RuntimeWarning,
        stacklevel=2,
    )
