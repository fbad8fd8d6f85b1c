"""What a plan may depend on besides the call."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Self

TARGETS = ("cuda", "ascend")


class Primitive(StrEnum):
    """What ops lower to. Each target has kernels for all of them."""

    COPY = "copy"
    FILL = "fill"
    SLICE = "slice"
    GATHER = "gather"
    GATHER_ALONG = "gather_along"  # what only a gather along an axis adds to it
    GATHER_CAST = "gather_cast"  # and what a cast or a scale adds
    SCATTER = "scatter"
    SCATTER_ADD = "scatter_add"  # the part of SCATTER that adds
    SCATTER_ALONG = "scatter_along"  # what only a scatter along an axis adds to it
    REGIONS = "regions"
    SEGMENTS = "segments"


@dataclass(frozen=True, kw_only=True)
class Target:
    """A subclass adds the figures of its device."""

    name: ClassVar[str]  # of its package in codegen/targets

    # Verification raises these, to reach a kernel with small arrays.
    min_offset_bits: int = 32
    min_rank: int = 0  # of kernels that count their axes; 0 leaves it to the planner

    def for_small_arrays(self) -> Self:
        """The same, without the thresholds that keep small arrays off tuned kernels."""
        return self
