"""The primitives on Ascend."""

from codegen.targets.ascend.copy import plan_copy, plan_fill, plan_regions
from codegen.targets.ascend.extension import plan_extension
from codegen.targets.ascend.matrix import specs
from codegen.targets.ascend.put import plan_scatter
from codegen.targets.ascend.scaled import plan_scaled_copy
from codegen.targets.ascend.segments import plan_segments
from codegen.targets.ascend.slice import plan_slice
from codegen.targets.ascend.take import plan_gather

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
