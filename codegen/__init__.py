"""Generated and verified kernels that move tensor data."""

import importlib
from typing import Any

from codegen._version import __version__
from codegen.runtime.api import FUNCTIONS as _FUNCTIONS
from codegen.runtime.api import check_bounds

globals().update(_FUNCTIONS)  # type checkers find them in __init__.pyi

# Imported on first use, which keeps `import codegen` quick.
_LAZY = {
    "AscendModel": "codegen.backends.ascend_model",
    "AscendPlatform": "codegen.targets.ascend.tiling",
    "CompileError": "codegen.backends.base",
    "KernelTrap": "codegen.backends.base",
    "MissingToolError": "codegen.backends.base",
    "accelerate": "codegen.frameworks.pytorch.dropin.block",
    "explain": "codegen.explainer.explanation",
    "plan_ascend_slice": "codegen.targets.ascend.tiling",
}

__all__ = [
    "AscendModel",
    "AscendPlatform",
    "CompileError",
    "KernelTrap",
    "MissingToolError",
    "__version__",
    "accelerate",
    "check_bounds",
    "explain",
    "plan_ascend_slice",
]
__all__ += list(_FUNCTIONS)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'codegen' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
