"""The host's C++ compiler: from source text to a loaded library."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from codegen.backends import cache
from codegen.backends.base import CompileError, MissingToolError
from codegen.emit.templates import digest_of_files, files_in

# Kernels reinterpret memory as words, and must round as the GPU does.
_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-ffp-contract=off")
_SANITIZE_FLAGS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version


@functools.cache
def find_compiler() -> Compiler:
    """$CXX if it is set; else the system's compiler, or the ziglang wheel's."""
    chosen = _words_of(os.environ.get("CXX", "").strip())
    candidates = [chosen] if chosen else [["g++"], ["clang++"], ["c++"]]
    if not chosen and importlib.util.find_spec("ziglang"):
        candidates.append([sys.executable, "-m", "ziglang", "c++"])
    for program, *arguments in candidates:
        if found := shutil.which(program):
            command = os.path.abspath(found), *arguments
            with contextlib.suppress(OSError, subprocess.CalledProcessError):
                said = subprocess.check_output(
                    [*command, "--version"], stderr=subprocess.DEVNULL, text=True
                )
                return Compiler(command, said.partition("\n")[0])
    problem = f"CXX={chosen[0]} does not run" if chosen else "no C++ compiler was found"
    raise MissingToolError(
        f"{problem}; install one with `apt install g++` or `pip install ziglang`"
    )


def _words_of(command: str) -> list[str]:
    """Paths become absolute, as the compiler runs in a folder of its own."""
    try:
        words = [command] if shutil.which(command) else shlex.split(command)
    except ValueError:
        raise MissingToolError(f"CXX is {command!r}; close its quotation") from None
    expanded = map(os.path.expanduser, words)
    return [
        os.path.abspath(word) if "/" in word and os.path.exists(word) else word
        for word in expanded
    ]


def sanitizer_runtime() -> str:
    """The library to preload into a process that loads sanitized code."""
    compiler = find_compiler()
    # Clang finds GCC's runtime too, which lacks some of what its code calls.
    names = (
        (f"libclang_rt.asan-{platform.machine()}.so", "libclang_rt.asan.so")
        if compiler.is_clang
        else ("libasan.so",)
    )
    for name in names:
        command = [*compiler.command, f"-print-file-name={name}"]
        path = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        if os.path.isabs(path) and os.path.exists(path):
            return path
    remedy = "`apt install libclang-rt-dev`, or " if compiler.is_clang else ""
    raise MissingToolError(
        f"{compiler.version} has no AddressSanitizer;"
        f" get one with {remedy}`apt install g++` and CXX=g++"
    )


def build_library(
    source: str,
    include_dirs: Sequence[Path],
    flags: Sequence[str] = (),
    sanitize: bool = False,
) -> ctypes.CDLL:
    """Compile `source`, or find it in the cache, and load it."""
    headers = {folder: files_in(folder) for folder in include_dirs}
    image = compile_library(source, headers, [*flags, *_SANITIZE_FLAGS * sanitize])
    # A private copy, so that trimming or damaging the cache cannot touch mapped code.
    with _scratch(_place_for_code()) as folder:
        (folder / "unit.so").write_bytes(image)
        return ctypes.CDLL(str(folder / "unit.so"))


def compile_library(
    source: str, headers: Mapping[Path, Mapping[str, bytes]], flags: Sequence[str]
) -> bytes:
    """`headers` holds each include folder's files, under the name to use in errors."""
    compiler = find_compiler()
    command = [*compiler.command, *_FLAGS, *flags]
    # The compiler gets copies of the very bytes that the key is made of.
    key = [source, compiler.version, platform.machine(), *command]
    key += map(digest_of_files, headers.values())
    return cache.cached(key, lambda: _compile(command, source, headers))


def check_source(name: str, files: Mapping[str, bytes], include_dir: str) -> None:
    """Raise CompileError unless `name` compiles. Paths are those within `files`."""
    compiler = find_compiler()
    # Zig's driver for Clang fails unless there is an object file.
    mode = "-c" if compiler.is_clang else "-fsyntax-only"
    command = [*compiler.command, "-std=c++17", mode, f"-I{include_dir}", name]
    key = [digest_of_files(files), compiler.version, platform.machine(), *command]
    cache.cached(key, lambda: _output(command, files)[:0])


def _place_for_code() -> Path:
    """The temporary folder; or the cache's, where that is mounted noexec."""
    temporary, cached = Path(tempfile.gettempdir()), cache.directory()
    if _allows_code(temporary):
        return temporary
    with contextlib.suppress(OSError):
        cache.make_private(cached)
        if _allows_code(cached) and os.access(cached, os.W_OK):
            return cached
    raise MissingToolError(
        f"compiled code cannot be loaded from {temporary}, which is mounted noexec, nor"
        f" from {cached}; set TMPDIR to a writable folder that allows programs"
    )


def _allows_code(folder: Path) -> bool:
    return not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)


@contextlib.contextmanager
def _scratch(parent: Path | None = None) -> Iterator[Path]:
    """Unlike a TemporaryDirectory, it is not removed when a forked child exits."""
    folder = tempfile.mkdtemp(prefix="stridegen-", dir=parent)
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _compile(
    command: list[str], source: str, headers: Mapping[Path, Mapping[str, bytes]]
) -> bytes:
    copies = {f"headers.{number}/": folder for number, folder in enumerate(headers)}
    files = {"unit.cpp": source.encode()} | {
        copy + name: data
        for copy, folder in copies.items()
        for name, data in headers[folder].items()
    }
    try:
        return _output([*command, *(f"-I{c}" for c in copies), "unit.cpp"], files)
    except CompileError as error:
        log = str(error)
    for copy, folder in copies.items():
        log = log.replace(copy, f"{folder}/")
    raise CompileError(log)


def _output(command: list[str], files: Mapping[str, bytes]) -> bytes:
    """What the compiler makes in a folder that holds only `files`."""
    with _scratch() as scratch:
        for name, data in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
        (scratch / "unit.so").touch()  # a syntax check makes nothing
        # A sanitized process must not hand its preloaded runtime to the compiler.
        environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
        result = subprocess.run(
            [*command, "-o", "unit.so"],
            cwd=scratch,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode:
            raise CompileError(f"{command[0]} failed:\n{result.stderr[:6000]}")
        return (scratch / "unit.so").read_bytes()
