"""The ops on the Ascend target: which kernels a call launches, and with what tiling."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from codegen.targets.ascend.copy import plan_copy, plan_fill
    from codegen.targets.ascend.gather import plan_gather
    from codegen.targets.ascend.matrix import specs
    from codegen.targets.ascend.scatter import plan_scatter
    from codegen.targets.ascend.slice import plan_slice

# Imported on first use, so that a CUDA call never waits for them.
_MODULES = {
    "plan_copy": "copy",
    "plan_fill": "copy",
    "plan_gather": "gather",
    "plan_scatter": "scatter",
    "plan_slice": "slice",
    "specs": "matrix",
}

__all__ = [
    "plan_copy",
    "plan_fill",
    "plan_gather",
    "plan_scatter",
    "plan_slice",
    "specs",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
