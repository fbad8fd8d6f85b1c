"""Compiles templates/dropin/gate.cpp against the installed PyTorch, and loads it."""

import ctypes
import functools
import sysconfig
from pathlib import Path
from types import ModuleType

import torch

from codegen.backends import cxx
from codegen.backends.base import MissingToolError
from codegen.emit.templates import templates_dir

# The first whose dispatcher hands out the kernel that an override covers.
OLDEST_RELEASE = "2.9"


@functools.cache
def load() -> ModuleType:
    """Raises MissingToolError, CompileError or OSError."""
    if torch.__version__ < f"{OLDEST_RELEASE}.0a0":  # it compares as a version
        raise MissingToolError(
            f"PyTorch is {torch.__version__}; install {OLDEST_RELEASE} or later"
        )
    python, root = Path(sysconfig.get_path("include")), Path(torch.__file__).parent
    if not (python / "Python.h").is_file():
        raise MissingToolError(
            f"{python} has no Python.h; install it with `apt install python3-dev`"
        )
    flags = [
        "-std=c++20",
        "-O1",
        "-fvisibility=hidden",
        f"-isystem{root / 'include'}",
        f"-isystem{python}",
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        # The cache keys a library by its flags, and does not read those headers.
        f"-DBUILT_FOR={torch.__version__},{torch.version.git_version}",
        f"-DBUILT_IN={sysconfig.get_config_var('SOABI')}",
        f"-L{root / 'lib'}",
        "-Wl,--no-as-needed",  # the libraries come before the source
        *("-lc10", "-ltorch_cpu", "-ltorch_python"),
    ]
    library = cxx.build_library(
        '#include "gate.cpp"\n', [templates_dir() / "dropin"], flags
    )
    module = ModuleType("stridegen_gate")
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("define", library))(module)
    return module
