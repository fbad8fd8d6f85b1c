"""Compiles the native module. Wheels and checkouts both get it from here."""

import sysconfig
from pathlib import Path

from codegen.backends import cxx
from codegen.backends.base import MissingToolError
from codegen.emit.files import write_file
from codegen.emit.host.native import native_files
from codegen.emit.templates import files_in
from codegen.runtime.native import module


def compiled_module() -> bytes:
    import nanobind  # only a build needs it

    python = Path(sysconfig.get_path("include"))
    if not (python / "Python.h").is_file():
        raise MissingToolError(
            f"Python.h is not in {python}; install Python's headers, as with"
            " `apt install python3-dev`"
        )
    binding = Path(nanobind.source_dir())
    folders = (
        binding,
        Path(nanobind.include_dir()),
        binding.parent / "ext/robin_map/include",
    )
    headers = {Path("native"): native_files()} | {f: files_in(f) for f in folders}
    source = '#include "nb_combined.cpp"\n#include "module.cpp"\n'
    # A call too large to allocate is planned first, so its sums may wrap.
    flags = ["-O2", "-DNDEBUG", "-fwrapv", "-fvisibility=hidden", "-s", f"-I{python}"]
    # GCC stops inlining in a unit this large, and planning is made of small functions.
    flags += ["--param=inline-unit-growth=300", "--param=large-unit-insns=200000"]
    return cxx.compile_library(source, headers, flags)


def install() -> bool:
    """Put the module in the package. False if a current one is there already."""
    if module.is_current():
        return False
    write_file(module.PLACE, compiled_module())
    module.find.cache_clear()
    return True
