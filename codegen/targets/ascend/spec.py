"""What all Ascend kernels have in common."""

from dataclasses import dataclass
from typing import ClassVar

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.spec import STANDARD_RANK, Spec
from codegen.ir.target import Target
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.hardware import SIMT_NARROW_LIMIT, AscendPlatform

# For cases: on so few cores, and in so little UB, small arrays need many tiles.
SMALL_PLATFORM = AscendPlatform(cores=3, ub_bytes=16384, cache_line=128)
# The items by which a row passes whole UB blocks. These show a pitch rounded wrongly.
ROW_ENDS = {"whole blocks": 0, "just over whole blocks": 1}

_FLOAT_TYPES = {"float16": "half", "bfloat16": "bfloat16_t", "float32": "float"}


@dataclass(frozen=True, kw_only=True)
class AscendSpec(Spec):
    """A kernel that takes a GM_ADDR for each buffer, then workspace and tiling.

    Every one counts its axes at run time, so `rank` is always an upper limit. Each
    family says of what.
    """

    target = "ascend"
    unread: ClassVar[tuple[str, ...]] = ()  # buffers that a baked plan does not need

    @property
    def group(self) -> str:
        higher = f"_r{self.rank}" if self.rank > STANDARD_RANK else ""
        return f"{self.op}_{self.strategy}{higher}"

    @property
    def name(self) -> str:
        index = [self.index_type.ctype] if self.index_type else []
        return "_".join(["ascend", self.group, *self.name_parts, *index])

    @property
    def name_parts(self) -> tuple[str, ...]:
        """What sets the kernel apart within its group, besides its index type."""
        return ()

    @property
    def ctype(self) -> str:
        return _FLOAT_TYPES.get(self.dtype.name, f"{self.dtype.name}_t")

    @property
    def index_ctype(self) -> str:
        return f"{self.index_type}_t"

    @property
    def format(self) -> str:
        return format_of(self.dtype)

    def on(self, platform: AscendPlatform) -> Target:
        """The target for a case that needs this platform to reach the kernel."""
        return self.case_target(AscendTarget(platform=platform))


def format_of(dtype: DType) -> str:
    """The dtype as ascend/convert.h and ascend/reduce.h name it."""
    if dtype.is_integer:
        return f"Integer<{dtype}_t>"
    return "Boolean" if dtype == dtypes.BOOL else dtype.name.capitalize()


def kernel_rank(target: AscendTarget, axes: int) -> int:
    """Kernels count their axes at run time, so the standard one serves any fewer."""
    return max(axes, target.min_rank, STANDARD_RANK)


def count_bits(target: AscendTarget, largest: int) -> int:
    """The width of a SIMT kernel's arithmetic."""
    return max(64 if largest >= SIMT_NARROW_LIMIT else 32, target.min_offset_bits)
