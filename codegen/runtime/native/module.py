"""Finding the compiled module, and saying why it cannot be used."""

import functools
import importlib
import os
import sysconfig
from pathlib import Path
from types import ModuleType

from codegen.emit.digest import digest_of_sources

PLACE = Path(__file__).parents[2] / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
_REMEDY = "run `stridegen build-native`, which needs a C++ compiler and Python.h"


def is_current() -> bool:
    """Read from the file, as a process cannot import the module a second time."""
    return PLACE.is_file() and digest_of_sources().encode() in PLACE.read_bytes()


@functools.cache
def find() -> ModuleType | str:
    """The module, or why calls go through Python and what to do about it."""
    if os.environ.get("CODEGEN_NATIVE", "").strip() == "0":
        return "CODEGEN_NATIVE is 0; unset it"
    if not PLACE.is_file():
        return f"the native module is not built; {_REMEDY}"
    if not is_current():
        return f"the native module was built from other sources; {_REMEDY}"
    try:
        return importlib.import_module("codegen._native")
    except ImportError as error:
        return f"the native module does not load ({error}); {_REMEDY}"
