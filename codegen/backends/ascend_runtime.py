"""Builds the C++ side of the Ascend model, and calls it."""

import ctypes
import enum
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegen.backends.ascend_source import EXPORT_PREFIX, HostSource
from codegen.backends.base import CompileError, KernelTrap, Region
from codegen.backends.cxx import build_library, find_compiler
from codegen.emit.templates import include_dir, templates_dir


class TrapKind(enum.IntEnum):
    """The classes of rule that the model enforces, numbered as in runtime/trap.h."""

    ALIGNMENT = 1
    RANGE = 2
    BOUNDS = 3
    UNDEFINED_DATA = 4
    CAPACITY = 5
    QUEUE = 6
    PIPE_RACE = 7
    FLAG = 8
    OVERLAP = 9
    MODE = 10
    SIMT = 11
    GM_RACE = 12
    UNSUPPORTED = 13


class AscendTrap(KernelTrap):
    """A kernel broke a rule of the hardware; `kind` says of which class."""

    def __init__(self, kind: TrapKind, detail: str) -> None:
        super().__init__(kind, detail)
        self.kind = kind

    def __str__(self) -> str:
        return f"[{self.kind.name}] {self.args[1]}"


_KERNEL_FLAGS = (
    "-O0",  # an optimizer would drop or move the very accesses that should trap
    "-g0",
    # A trap is an exception that unwinds the kernel without running its destructors.
    "-fno-exceptions",
    "-fasynchronous-unwind-tables",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fvisibility=hidden",
    "-Werror=narrowing",
    "-Werror=return-type",
    "-Werror=vla",
)
# These plant the calls that api/hooks.h answers, and link no sanitizer's runtime.
_CHECKS = "integer-divide-by-zero,signed-integer-overflow,shift-exponent"
_GCC_HOOK_FLAGS = (
    f"-fsanitize=thread,{_CHECKS},bounds-strict",
    "--param=tsan-instrument-func-entry-exit=0",
    "-nodefaultlibs",
)
_CLANG_HOOK_FLAGS = (
    "-fno-sanitize=undefined",  # zig turns all of it on at -O0
    "-nostdlib++",
    *("-Xclang", f"-fsanitize=thread,{_CHECKS},array-bounds"),
    *("-Xclang", f"-fsanitize-recover={_CHECKS},array-bounds"),
    *("-mllvm", "-tsan-instrument-func-entry-exit=0"),
)
_FAST_FLAGS = ("-O2", "-g0")
# A preloaded ASan intercepts `throw`, and aborts if the process began without C++;
# a private copy of the C++ library is not intercepted.
_SANITIZED_FLAGS = ("-Og", "-g1", "-static-libstdc++", "-Wl,-Bsymbolic")

_WRONG_ARGUMENT_COUNT, _OUT_OF_MEMORY = -1, -2
_MESSAGE_BYTES = 2048


class _Region(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("begin", ctypes.c_size_t),
        ("end", ctypes.c_size_t),
        ("writable", ctypes.c_bool),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        ("entry", ctypes.c_void_p),
        ("arguments", ctypes.POINTER(ctypes.c_void_p)),
        ("regions", ctypes.POINTER(_Region)),
        ("argument_count", ctypes.c_int32),
        ("region_count", ctypes.c_int32),
        ("blocks", ctypes.c_int32),
        ("ub_bytes", ctypes.c_uint64),
        ("tiling_key", ctypes.c_uint64),
        ("has_tiling_key", ctypes.c_bool),
    )


@dataclass(frozen=True)
class Kernel:
    """A compiled entry function. It holds no state, so threads may share it."""

    name: str
    address: int

    def run(
        self,
        arguments: Sequence[int],
        regions: Sequence[tuple[str, Region]],
        blocks: int,
        ub_bytes: int,
        tiling_key: int | None,
    ) -> None:
        """Run every block. `regions` is all of GM, with the names that messages use."""
        named = [_Region(name.encode(), *region) for name, region in regions]
        launch = _Launch(
            entry=self.address,
            arguments=(ctypes.c_void_p * len(arguments))(*arguments),
            regions=(_Region * len(named))(*named),
            argument_count=len(arguments),
            region_count=len(named),
            blocks=blocks,
            ub_bytes=ub_bytes,
            tiling_key=tiling_key or 0,
            has_tiling_key=tiling_key is not None,
        )
        message = ctypes.create_string_buffer(_MESSAGE_BYTES)
        status = _launcher()(launch, message, _MESSAGE_BYTES)
        detail = message.value.decode(errors="replace")
        if status == _WRONG_ARGUMENT_COUNT:
            raise TypeError(
                f"{self.name} takes {detail} arguments but got {len(arguments)}; pass"
                " an array for each, or `tiling` if they end in workspace and tiling"
            )
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"no memory left to track what {self.name} touches")
        if status:
            raise AscendTrap(TrapKind(status), f"{self.name}: {detail}")


@functools.cache
def compile_kernels(source: HostSource) -> dict[str, Kernel]:
    """The entry functions of a source, less any that the preprocessor removed."""
    hooks = _CLANG_HOOK_FLAGS if find_compiler().is_clang else _GCC_HOOK_FLAGS
    flags = [*_KERNEL_FLAGS, *hooks]
    try:
        library = build_library(source.text, [_model_dir(), include_dir()], flags)
    except OSError as error:
        _, undefined, symbol = str(error).partition("undefined symbol: ")
        if not undefined:
            raise
        raise CompileError(f"the kernel uses {symbol}, which nothing defines") from None
    exports = {n: getattr(library, EXPORT_PREFIX + n, None) for n in source.entries}
    return {
        name: Kernel(name, ctypes.cast(export, ctypes.c_void_p).value or 0)
        for name, export in exports.items()
        if export is not None
    }


def _model_dir() -> Path:
    return templates_dir() / "ascend_model"


@functools.cache
def _launcher() -> Any:
    # ASan cannot share a unit with the hooks, so only the runtime is built with it.
    sanitize = os.environ.get("CODEGEN_SANITIZE") == "1"
    flags = ["-fvisibility=hidden", *(_SANITIZED_FLAGS if sanitize else _FAST_FLAGS)]
    source = '#include "runtime/launch.cpp"\n'
    library = build_library(source, [_model_dir()], flags, sanitize=sanitize)
    launcher = library.ascend_model_launch
    launcher.argtypes = (ctypes.POINTER(_Launch), ctypes.c_char_p, ctypes.c_size_t)
    return launcher
