"""Tiling for Ascend arch35: how a call is cut over cores and into tiles."""

from codegen.plan.ascend.hardware import AscendPlatform
from codegen.plan.ascend.slice_plan import SlicePlan, plan_ascend_slice

__all__ = ["AscendPlatform", "SlicePlan", "plan_ascend_slice"]
