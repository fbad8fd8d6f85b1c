"""All that an op of one's own needs. docs/adding-an-op.md walks through one."""

from collections.abc import Callable
from typing import Any

from codegen.backends.base import Backend
from codegen.emit.templates import template
from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec, points_of_size
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.ops import registry
from codegen.runtime.call import dispatch
from codegen.runtime.direct import forget_plans

__all__ = [
    "Case",
    "DType",
    "Field",
    "Matrix",
    "Op",
    "Program",
    "Spec",
    "Struct",
    "View",
    "dtypes",
    "points_of_size",
    "register",
]


def register(op: Op) -> Callable[..., Any]:
    """Add the op to the matrix, and return its function.

    That takes the inputs by position, then `out`, `backend` and the options by name.
    Registering a name again replaces its op, as when a notebook's cell is run again.
    """
    registry.register(op)
    forget_plans()
    template.cache_clear()

    def function(
        *inputs: Any, out: Any = None, backend: Any = None, **options: Any
    ) -> Any:
        op.check_input_count(inputs)
        if backend == "ascend-model" or (
            isinstance(backend, Backend) and backend.target.name != "cuda"
        ):
            raise NotImplementedError(
                f"{op.name} has only CUDA kernels; use backend='cuda' or 'cpu'"
            )
        return dispatch(op, inputs, out, backend, tuple(options.items()))

    function.__name__ = function.__qualname__ = op.name
    function.__module__, function.__doc__ = type(op).__module__, type(op).__doc__
    return function
