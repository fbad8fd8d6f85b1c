"""Where a GPU's code comes from: prebuilt binaries, the cache, or NVRTC."""

import zlib
from collections.abc import Sequence

from codegen.backends import binaries, cache, nvrtc
from codegen.backends.base import MissingToolError
from codegen.backends.locks import rendering
from codegen.emit.source import render
from codegen.emit.templates import digest_of_folder, include_dir
from codegen.ir.spec import Spec


def images_of(
    specs: Sequence[Spec], device_arch: int, code_arch: int | None = None
) -> bytes:
    """The cubin or PTX that holds all these kernels, and perhaps others.

    With `code_arch`, it has the code paths of that older architecture.
    """
    if code_arch in (None, device_arch) and (
        image := binaries.find(specs, device_arch)
    ):
        return image
    try:
        arch = compiled_arch(device_arch, code_arch)
    except MissingToolError as error:
        raise MissingToolError(f"{specs[0].name} must be compiled: {error}") from None
    return nvrtc.compile_unit(_unit_with(specs, arch), arch, ptx=arch != device_arch)


def compiled_arch(device_arch: int, code_arch: int | None = None) -> int:
    """What NVRTC compiles for. For a GPU newer than it, the driver finishes the PTX."""
    return code_arch or max(a for a in nvrtc.supported_archs() if a <= device_arch)


def _unit_with(specs: Sequence[Spec], arch: int) -> str:
    """A lone kernel takes a unit that was compiled with it, as `build` leaves them."""
    with rendering:
        kernels = [render([spec]) for spec in specs]
        unit = render(specs) if len(specs) > 1 else kernels[0]
    # With other headers the unit must be compiled again, and a lone kernel is quicker.
    setting = f"{nvrtc.version()} {arch} {digest_of_folder(include_dir())}"
    keys = [["unit", kernel, setting] for kernel in kernels]
    if len(specs) == 1:
        noted = cache.find(keys[0])
        return unit if noted is None else zlib.decompress(noted).decode()
    packed = zlib.compress(unit.encode())
    for key in keys:
        cache.cached(key, lambda: packed)
    return unit
