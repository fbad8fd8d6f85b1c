"""NVRTC through CuPy. It needs neither a GPU nor a driver."""

import functools
import re
import warnings
import zlib
from typing import Any

from codegen.backends.base import CompileError, MissingToolError
from codegen.backends.cache import cached, find
from codegen.emit.templates import digest_of_folder, include_dir

OLDEST_ARCH = 75
DEFAULT_ARCH = "sm_90"
INSTALL = "pip install 'stridegen[cuda13]' (or [cuda12] for a CUDA 12 driver)"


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
    """90 for "sm_90", "compute_90", "90" or "9.0"."""
    match = re.fullmatch(r"(?:sm_?|compute_)?(\d{1,2})\.?(\d)", text.strip().lower())
    if not match or int(match[1] + match[2]) < OLDEST_ARCH:
        raise ValueError(
            f"arch is {text!r}; use sm_{OLDEST_ARCH} or later, such as sm_90"
        )
    return int(match[1] + match[2])


def compile_unit(source: str, arch: int, ptx: bool = False) -> bytes:
    """A cubin for exactly this architecture, or PTX for it and later ones."""
    options = ["--std=c++17", f"--gpu-architecture={'compute' if ptx else 'sm'}_{arch}"]
    # A fused multiply-add would round a complex product differently from the CPU.
    options.append("--fmad=false")
    if version() >= (12, 4):
        options.append("--minimal")  # skips textures and the device runtime: quicker
    key = [source, f"nvrtc {version()}", digest_of_folder(include_dir()), *options]
    return cached(key, lambda: _compile(source, options, arch, ptx))


def note_unit_of(kernel: str, unit: str, arch: int) -> None:
    """Record that a unit of many kernels, such as `build` compiles, includes one."""
    cached(_unit_key(kernel, arch), lambda: zlib.compress(unit.encode()))


def unit_of(kernel: str, arch: int) -> str:
    """The noted unit that includes a lone kernel's source, or else that source."""
    unit = find(_unit_key(kernel, arch))
    return kernel if unit is None else zlib.decompress(unit).decode()


def _unit_key(kernel: str, arch: int) -> list[str]:
    return ["unit", kernel, f"{version()} {arch}", digest_of_folder(include_dir())]


def _compile(source: str, options: list[str], arch: int, ptx: bool) -> bytes:
    if arch not in supported_archs():
        known = ", ".join(f"sm_{number}" for number in supported_archs())
        raise ValueError(f"this NVRTC does not know sm_{arch}; choose from {known}")
    nvrtc = cupy_module().cuda.nvrtc
    program = nvrtc.createProgram(source, "unit.cu", [], [])
    try:
        try:
            nvrtc.compileProgram(program, [*options, f"--include-path={include_dir()}"])
        except nvrtc.NVRTCError:
            raise CompileError(
                f"NVRTC failed:\n{nvrtc.getProgramLog(program)[:6000]}"
            ) from None
        # CuPy drops the last byte of both, taking it for a terminator.
        image: bytes = nvrtc.getPTX(program) if ptx else nvrtc.getCUBIN(program)
        return image + b"\0"
    finally:
        nvrtc.destroyProgram(program)
