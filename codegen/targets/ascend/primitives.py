"""The primitives on Ascend."""

from codegen.ir.indexing import Reducing, Selection
from codegen.ir.many import Many
from codegen.ir.program import Program
from codegen.ir.regions import Region
from codegen.ir.scaling import Scaling
from codegen.ir.view import View
from codegen.targets.ascend import gather, scatter
from codegen.targets.ascend.copy import plan_copy, plan_fill
from codegen.targets.ascend.matrix import specs
from codegen.targets.ascend.slice import plan_slice
from codegen.targets.ascend.target import AscendTarget

__all__ = ["plan_copy", "plan_fill", "plan_slice", "specs"]


def plan_regions(program: Program[AscendTarget], regions: Many[Region]) -> None:
    for region in regions:
        plan_copy(program, region.dst, region.src)


def plan_gather(
    program: Program[AscendTarget],
    out: View,
    x: View,
    selection: Selection,
    scaling: Scaling,
) -> None:
    indices, bounds = selection.indices, selection.bounds
    gather.plan_gather(program, out, x, indices, selection.axis, bounds)


def plan_scatter(
    program: Program[AscendTarget],
    out: View,
    x: View,
    selection: Selection,
    updates: View,
    reducing: Reducing,
    scaling: Scaling,
) -> None:
    indices, bounds = selection.indices, selection.bounds
    reduce, deterministic = reducing.reduce, reducing.deterministic
    scatter.plan_scatter(
        program, out, x, indices, updates, reduce, bounds, deterministic
    )
