"""Tiling for Ascend arch35: how a call is cut over cores and into tiles."""

from codegen.targets.ascend.tiling.hardware import AscendPlatform
from codegen.targets.ascend.tiling.slice_plan import SlicePlan, plan_ascend_slice

__all__ = ["AscendPlatform", "SlicePlan", "plan_ascend_slice"]
