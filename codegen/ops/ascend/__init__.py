"""The ops on the Ascend target: which kernels a call launches, and with what tiling."""

from codegen.ops.ascend.copy import plan_copy, plan_fill
from codegen.ops.ascend.gather import plan_gather
from codegen.ops.ascend.handover import explain, export
from codegen.ops.ascend.matrix import specs
from codegen.ops.ascend.scatter import plan_scatter
from codegen.ops.ascend.slice import plan_slice

__all__ = [
    "explain",
    "export",
    "plan_copy",
    "plan_fill",
    "plan_gather",
    "plan_scatter",
    "plan_slice",
    "specs",
]
