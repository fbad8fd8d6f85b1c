"""NVRTC through CuPy. It needs neither a GPU nor a driver."""

import functools
import re
import warnings
from typing import Any

from codegen.backends.base import CompileError, MissingToolError
from codegen.backends.cache import cached
from codegen.backends.includes import with_outside_headers
from codegen.emit.templates import digest_of_files, files_in, include_dir
from codegen.ir.names import unknown_choice

OLDEST_ARCH = 75
DEFAULT_ARCH = "sm_90"
INSTALL = "pip install 'stridegen[cuda13]' (or [cuda12] for a CUDA 12 driver)"
OPTIONS = (
    "--std=c++17",
    "--fmad=false",  # fused, a complex product would round differently from the CPU's
    "--no-source-include",  # the current folder is in no cache key
)


@functools.cache
def cupy_module() -> Any:
    try:
        with warnings.catch_warnings():
            # The toolkit is not needed: no kernel includes its headers.
            warnings.filterwarnings("ignore", "CUDA path could not be detected")
            import cupy
    except ImportError as error:
        reason = (
            "is not installed" if error.name == "cupy" else f"does not load ({error})"
        )
        raise MissingToolError(f"CuPy {reason}; run {INSTALL}") from None
    return cupy


@functools.cache
def version() -> tuple[int, int]:
    cupy = cupy_module()
    try:
        major, minor = cupy.cuda.nvrtc.getVersion()
    except Exception as error:  # each CuPy reports a missing library in its own way
        raise MissingToolError(
            f"NVRTC does not load ({error}); run {INSTALL}"
        ) from None
    return major, minor


def supported_archs() -> list[int]:
    version()
    known = cupy_module().cuda.nvrtc.getSupportedArchs()
    return [arch for arch in known if arch >= OLDEST_ARCH]


def parse_arch(text: str) -> int:
    """90 for "sm_90", "compute_90", "90" or "9.0".

    Also for "sm_90a": no kernel needs what a suffix adds, and the GPUs are the same.
    """
    pattern = r"(?:sm[_-]?|compute_)?(\d{1,2})\.?(\d)[af]?"
    match = re.fullmatch(pattern, text.strip().lower())
    if not match or int(match[1] + match[2]) < OLDEST_ARCH:
        problem = "which is too old" if match else "which names no architecture"
        raise ValueError(
            f"arch is {text!r}, {problem};"
            f" use sm_{OLDEST_ARCH} or later, such as sm_90"
        )
    return int(match[1] + match[2])


def check_arch(arch: int) -> None:
    if arch not in supported_archs():
        known = (f"sm_{number}" for number in supported_archs())
        raise ValueError(unknown_choice("arch", f"sm_{arch}", known))


def compile_unit(source: str, arch: int, ptx: bool = False) -> bytes:
    """A cubin for exactly this architecture, or PTX for it and later ones."""
    check_arch(arch)
    options = [*OPTIONS, f"--gpu-architecture={'compute' if ptx else 'sm'}_{arch}"]
    if version() >= (12, 4):
        options.append("--minimal")  # skips textures and the device runtime: quicker
    # NVRTC reads no file: it is handed the very bytes that the key is made of.
    source, headers = with_outside_headers(source), files_in(include_dir())
    key = [source, f"nvrtc {version()}", digest_of_files(headers), *options]
    return cached(key, lambda: _compile(source, headers, options, ptx))


def _compile(
    source: str, headers: dict[str, bytes], options: list[str], ptx: bool
) -> bytes:
    nvrtc = cupy_module().cuda.nvrtc
    names = [name.encode() for name in headers]
    program = nvrtc.createProgram(source, "unit.cu", list(headers.values()), names)
    try:
        try:
            nvrtc.compileProgram(program, options)
        except nvrtc.NVRTCError:
            raise CompileError(
                f"NVRTC failed:\n{nvrtc.getProgramLog(program)[:6000]}"
            ) from None
        # CuPy drops the last byte of both, taking it for a terminator.
        image: bytes = nvrtc.getPTX(program) if ptx else nvrtc.getCUBIN(program)
        return image + b"\0"
    finally:
        nvrtc.destroyProgram(program)
