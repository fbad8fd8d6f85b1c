"""What a plan knows of an Ascend chip."""

from dataclasses import dataclass

from codegen.ir.target import Target
from codegen.targets.ascend.tiling.hardware import DEFAULT_PLATFORM, AscendPlatform


@dataclass(frozen=True, kw_only=True)
class AscendTarget(Target):
    name = "ascend"

    platform: AscendPlatform = DEFAULT_PLATFORM
