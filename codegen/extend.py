"""All that an op of one's own needs. docs/adding-an-op.md walks through one."""

from collections.abc import Callable
from typing import Any

from codegen.backends.loaded import forget_user_kernels
from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.op import Op
from codegen.ir.options import BOUNDS, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scalar import Scalar
from codegen.ir.spec import Spec, points_of_size
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops import registry
from codegen.runtime.direct import forget_plans
from codegen.runtime.functions import function_of

__all__ = [
    "BOUNDS",
    "Case",
    "DType",
    "Field",
    "Input",
    "Matrix",
    "Op",
    "Option",
    "OptionKind",
    "Primitive",
    "Program",
    "Scalar",
    "Spec",
    "Struct",
    "View",
    "dtypes",
    "points_of_size",
    "register",
]


def register(op: Op) -> Callable[..., Any]:
    """Add the op to the matrix, and return its function.

    Registering a name again replaces its op, as when a notebook's cell is run again.
    """
    registry.register(op)
    forget_user_kernels()
    forget_plans()
    return function_of(op, type(op).__module__)
