"""The primitives on CUDA."""

from collections.abc import Iterator

from codegen.ir.matrix import Matrix
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.spec import Spec
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.targets.cuda.copy.fill import plan_fill
from codegen.targets.cuda.copy.select import plan_copy, plan_scaled_copy
from codegen.targets.cuda.gather.select import plan_gather
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.ranking import modules_in
from codegen.targets.cuda.regions.extend import plan_extension
from codegen.targets.cuda.regions.select import plan_regions
from codegen.targets.cuda.scatter.select import plan_scatter
from codegen.targets.cuda.segments.select import plan_segments

__all__ = [
    "plan_copy",
    "plan_extension",
    "plan_fill",
    "plan_gather",
    "plan_regions",
    "plan_scaled_copy",
    "plan_scatter",
    "plan_segments",
    "plan_slice",
    "specs",
]

_PACKAGES = ("copy", "regions", "gather", "scatter", "segments")
_SERVED_BY = {Primitive.SLICE: Primitive.COPY, Primitive.SCATTER_ADD: Primitive.SCATTER}


def plan_slice(program: CudaProgram, out: View, x: View, subscript: Subscript) -> None:
    slicing = resolve_slice(x.shape, subscript)
    plan_copy(program, out, slicing.apply(x))


def specs(primitive: Primitive, matrix: Matrix) -> Iterator[Spec]:
    """From each strategy's file, which lists its own with a function of this name."""
    for package in _PACKAGES:
        for module in modules_in(f"{__package__}.{package}"):
            for spec in module.specs(matrix) if hasattr(module, "specs") else ():
                if spec.primitive == _SERVED_BY.get(primitive, primitive) and (
                    primitive != Primitive.SCATTER_ADD
                    or getattr(spec, "reduce", None) == "add"
                ):
                    yield spec
