"""`info` and `clear-cache`."""

import platform
from collections.abc import Callable

import click

from codegen._version import __version__
from codegen.backends import binaries, cache, cuda, cxx, nvrtc
from codegen.backends.base import MissingToolError
from codegen.runtime.native import compiling, module


@click.command()
def info() -> None:
    """Show compilers, GPUs, cache and binaries, and how to get what is missing."""
    probes: dict[str, Callable[[], str]] = {
        "stridegen": lambda: f"{__version__} on Python {platform.python_version()}",
        "C++ compiler": lambda: cxx.find_compiler().version,
        "CuPy": lambda: str(nvrtc.cupy_module().__version__),
        "NVRTC": _nvrtc,
        "GPU": _gpus,
        "Call path": _call_path,
        "Cache": _cache,
        "Binaries": _binaries,
    }
    for name, probe in probes.items():
        try:
            found = probe()
        except MissingToolError as error:
            found = f"missing: {error}"
        click.echo(f"{name:14}{found}")


@click.command("clear-cache")
def clear_cache() -> None:
    """Delete the compiled kernels. They are rebuilt as needed."""
    entries, _ = cache.usage()
    cache.clear()
    click.echo(f"Removed {entries} entries from {cache.directory()}.")


@click.command("build-native")
def build_native() -> None:
    """Compile the native call path, which makes calls on a GPU cheaper."""
    verb = "Built" if compiling.install() else "Already built:"
    click.echo(f"{verb} {module.PLACE}")


def _call_path() -> str:
    found = module.find()
    return f"Python, as {found}" if isinstance(found, str) else "native"


def _nvrtc() -> str:
    (major, minor), archs = nvrtc.version(), nvrtc.supported_archs()
    return f"{major}.{minor}, for sm_{min(archs)} to sm_{max(archs)}"


def _gpus() -> str:
    gpus = map(cuda.backend_for, range(cuda.device_count()))
    return "; ".join(f"{gpu.name} (sm_{gpu.arch})" for gpu in gpus)


def _cache() -> str:
    entries, size = cache.usage()
    return (
        f"{cache.directory()}: {entries} entries, {size / 2**20:.1f} of"
        f" {cache.limit_bytes() / 2**20:.0f} MiB; CODEGEN_CACHE_DIR moves it"
    )


def _binaries() -> str:
    root = binaries.directory()
    if root is None:
        return f"none; `build --binaries` writes a folder for {binaries.VARIABLE}"
    counts = [
        f"{current} kernels for {arch}"
        + f" and {total - current} that are stale or damaged" * (current < total)
        for arch, (total, current) in binaries.census(root).items()
    ]
    return f"{root}: {'; '.join(counts) or 'no kernels; `build --binaries` adds them'}"
