"""The primitives on Ascend."""

from codegen.targets.ascend.copy import plan_copy, plan_fill
from codegen.targets.ascend.gather import plan_gather
from codegen.targets.ascend.matrix import specs
from codegen.targets.ascend.scatter import plan_scatter
from codegen.targets.ascend.slice import plan_slice

__all__ = [
    "plan_copy",
    "plan_fill",
    "plan_gather",
    "plan_scatter",
    "plan_slice",
    "specs",
]
