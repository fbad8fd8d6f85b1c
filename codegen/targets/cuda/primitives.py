"""The primitives on CUDA."""

from collections.abc import Iterable

from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.spec import Spec
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.targets.cuda import copy
from codegen.targets.cuda.copy import plan_copy, plan_fill
from codegen.targets.cuda.index import gather, scatter
from codegen.targets.cuda.index.gather import plan_gather
from codegen.targets.cuda.index.scatter import plan_scatter

__all__ = [
    "plan_copy",
    "plan_fill",
    "plan_gather",
    "plan_scatter",
    "plan_slice",
    "specs",
]


def plan_slice(program: Program, out: View, x: View, subscript: Subscript) -> None:
    plan_copy(program, out, resolve_slice(x.shape, subscript).apply(x))


def specs(primitive: Primitive, matrix: Matrix) -> Iterable[Spec]:
    if primitive == Primitive.GATHER:
        return gather.specs(matrix)
    if primitive == Primitive.SCATTER:
        return scatter.specs(matrix)
    if primitive == Primitive.SCATTER_ADD:
        return (spec for spec in scatter.specs(matrix) if spec.op == "scatter_nd_add")
    fills = primitive == Primitive.FILL
    return (spec for spec in copy.specs(matrix) if ("src" not in spec.buffers) == fills)
