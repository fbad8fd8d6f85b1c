"""The host's C++ compiler: from source text to a loaded library."""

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
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from codegen.backends.base import CompileError, MissingToolError
from codegen.backends.cache import cached
from codegen.emit.templates import digest_of_folder

# Kernels reinterpret memory as words, and must round as the GPU does.
_FLAGS = ("-std=c++17", "-shared", "-fPIC", "-fno-strict-aliasing", "-ffp-contract=off")
_SANITIZE_FLAGS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    version: str


@functools.cache
def find_compiler() -> Compiler:
    """$CXX if it is set; else the system's compiler, or the ziglang wheel's."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["g++"], ["clang++"], ["c++"]]
    if not chosen and importlib.util.find_spec("ziglang"):
        candidates.append([sys.executable, "-m", "ziglang", "c++"])
    for command in candidates:
        if shutil.which(command[0]):
            asked = subprocess.run(
                [*command, "--version"], capture_output=True, text=True
            )
            if asked.returncode == 0:
                return Compiler(tuple(command), asked.stdout.partition("\n")[0])
    problem = f"CXX={chosen[0]} does not run" if chosen else "no C++ compiler was found"
    raise MissingToolError(
        f"{problem}; install one with `apt install g++` or `pip install ziglang`"
    )


def sanitizer_runtime() -> str:
    """The library to preload into a process that loads sanitized code."""
    compiler = find_compiler()
    for name in ("libasan.so", f"libclang_rt.asan-{platform.machine()}.so"):
        command = [*compiler.command, f"-print-file-name={name}"]
        path = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        if os.path.isabs(path) and os.path.exists(path):
            return path
    raise MissingToolError(
        f"{compiler.version} has no AddressSanitizer; get one with `apt install g++`"
    )


def build_library(
    source: str,
    include_dirs: Sequence[Path],
    flags: Sequence[str] = (),
    sanitize: bool = False,
) -> ctypes.CDLL:
    """Compile `source`, or find it in the cache, and load it."""
    compiler = find_compiler()
    options = [*_FLAGS, *flags, *(_SANITIZE_FLAGS if sanitize else ())]
    key = [source, compiler.version, platform.machine(), *compiler.command, *options]
    key += map(digest_of_folder, include_dirs)
    includes = [f"-I{folder}" for folder in include_dirs]
    command = [*compiler.command, *options, *includes]
    image = cached(key, lambda: _compile(command, source))
    # A private copy, so that trimming or damaging the cache cannot touch mapped code.
    with tempfile.NamedTemporaryFile(prefix="stridegen-", suffix=".so") as file:
        file.write(image)
        file.flush()
        return ctypes.CDLL(file.name)


def _compile(command: list[str], source: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="stridegen-") as folder:
        Path(folder, "unit.cpp").write_text(source, encoding="utf-8")
        # A sanitized process must not hand its preloaded runtime to the compiler.
        environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}
        result = subprocess.run(
            [*command, "unit.cpp", "-o", "unit.so"],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode != 0:
            raise CompileError(f"{command[0]} failed:\n{result.stderr[:6000]}")
        return Path(folder, "unit.so").read_bytes()
