"""The disk cache: whatever is wrong with it, a caller gets the right bytes."""

import errno
import os
import stat
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from codegen.backends import cache

pytestmark = pytest.mark.usefixtures("cold_cache")


class Builder:
    def __init__(self, payload=b"compiled code"):
        self.payload, self.calls = payload, 0

    def __call__(self):
        self.calls += 1
        return self.payload


def builds_for(*keys):
    build = Builder()
    assert all(cache.cached(key, build) == build.payload for key in keys)
    return build.calls


def test_entry_is_built_once_for_each_key():
    assert builds_for(["a", "b"], ["a", "b"], ["ab"], ["b", "a"], ["a", "b", ""]) == 4
    assert cache.usage()[0] == 4


DAMAGE = {
    "emptied": lambda data: b"",
    "cut in its checksum": lambda data: data[:10],
    "cut in its payload": lambda data: data[:-1],
    "one bit flipped": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "extended": lambda data: data + b"\0",
    "zeroed": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entry_is_rebuilt_once(cold_cache, damage):
    builds_for(["key"])
    (entry,) = cold_cache.iterdir()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert builds_for(["key"], ["key"]) == 1


def test_entry_under_another_name_is_not_trusted(cold_cache):
    cache.cached(["one"], Builder(b"one"))
    (first,) = cold_cache.iterdir()
    cache.cached(["two"], Builder(b"two"))
    (second,) = set(cold_cache.iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert cache.cached(["two"], Builder(b"two")) == b"two"


def test_failed_build_leaves_nothing_behind(cold_cache):
    with pytest.raises(ZeroDivisionError):
        cache.cached(["key"], lambda: bytes(1 // 0))
    assert list(cold_cache.iterdir()) == []
    assert builds_for(["key"]) == 1


def assert_works_with_one_warning(reason):
    with pytest.warns(RuntimeWarning, match=f"{reason}.*CODEGEN_CACHE_DIR") as warned:
        assert builds_for(["a"], ["b"], ["a"]) == 3
    assert len(warned) == 1


def failing_with(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def test_read_only_folder_still_serves_its_entries(monkeypatch):
    builds_for(["old"])
    # File modes would not stop root.
    monkeypatch.setattr(tempfile, "mkstemp", failing_with(errno.EROFS))
    monkeypatch.setattr(os, "utime", failing_with(errno.EROFS))
    monkeypatch.setattr(os, "open", failing_with(errno.EROFS))
    assert_works_with_one_warning("Read-only")
    assert builds_for(["old"]) == 0


def test_full_disk_leaves_no_partial_file(cold_cache, monkeypatch):
    monkeypatch.setattr(os, "replace", failing_with(errno.ENOSPC))
    assert_works_with_one_warning("No space")
    assert list(cold_cache.iterdir()) == []


def test_file_in_place_of_the_folder(cold_cache):
    cold_cache.parent.write_text("mine")
    assert_works_with_one_warning("exists")
    assert cold_cache.parent.read_text() == "mine"
    assert cache.usage() == (0, 0)


def test_folder_and_entries_are_private_under_any_umask(cold_cache):
    previous = os.umask(0)
    try:
        builds_for(["key"])
    finally:
        os.umask(previous)
    modes = [
        stat.S_IMODE(p.stat().st_mode) for p in (cold_cache, *cold_cache.iterdir())
    ]
    assert modes == [0o700, 0o600]


def test_folder_that_others_can_write_is_not_read(cold_cache):
    builds_for(["a"])
    cold_cache.chmod(0o777)
    assert_works_with_one_warning("other users")


def test_folder_of_another_user_is_not_used(monkeypatch):
    someone_else = os.getuid() + 1
    monkeypatch.setattr(os, "getuid", lambda: someone_else)
    assert_works_with_one_warning("another user")


def test_size_is_bounded_and_the_least_recently_used_go(cold_cache, monkeypatch):
    monkeypatch.setenv("CODEGEN_CACHE_BYTES", "20000")
    favourite = Builder(bytes(1000))
    for number in range(100):
        for entry in cold_cache.glob("*.bin"):  # file clocks are coarse
            os.utime(entry, (0, entry.stat().st_mtime - 10))
        cache.cached(["favourite"], favourite)
        cache.cached([str(number)], Builder(bytes(1000)))
        assert cache.usage()[1] <= 20000
    assert favourite.calls == 1
    assert cache.usage()[0] > 10


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("1G", 1 << 30),
        ("1 GB", 10**9),
        (" 512mib", 512 << 20),
        ("1.5k", 1536),
        ("2Gi", 2 << 30),
        ("1_000 B", 1000),
        ("0", 0),
    ],
)
def test_spellings_of_the_limit(monkeypatch, text, size):
    monkeypatch.setenv("CODEGEN_CACHE_BYTES", text)
    assert cache.limit_bytes() == size


@pytest.mark.parametrize("text", ["lots", "-1", "1,5G", "1.000"])
def test_limit_that_is_no_size_fails_whatever_is_cached(monkeypatch, text):
    builds_for(["old"])
    monkeypatch.setenv("CODEGEN_CACHE_BYTES", text)
    for key in ("old", "new", "new"):
        with pytest.raises(ValueError, match=f"CODEGEN_CACHE_BYTES is '{text}'"):
            builds_for([key])


@pytest.mark.parametrize("text", ["~/k", "$HOME/k"])
def test_folder_that_no_shell_expanded(monkeypatch, tmp_path, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEGEN_CACHE_DIR", text)
    assert cache.directory().parent == tmp_path / "k"


def test_clear_removes_only_entries(cold_cache):
    builds_for(["a"], ["b"])
    (cold_cache / "notes.bin").write_text("mine")
    cache.clear()
    assert [path.name for path in cold_cache.iterdir()] == ["notes.bin"]
    assert builds_for(["a"]) == 1


def test_threads_that_want_one_entry_build_it_once():
    build, start = Builder(), threading.Barrier(8)

    def ask(_):
        start.wait()
        return cache.cached(["key"], build)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(ask, range(8))) == {build.payload}
    assert build.calls == 1


def test_process_killed_while_writing_blocks_no_one(cold_cache):
    script = (
        "import os; from codegen.backends import cache;"
        "os.replace = lambda *_: os._exit(9);"
        "cache.cached(['key'], lambda: b'half')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert builds_for(["key"], ["key"]) == 1
    cache.clear()
    assert list(cold_cache.iterdir()) == []
