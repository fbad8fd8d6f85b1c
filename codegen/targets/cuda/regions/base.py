"""What the strategies for many regions and for extended arrays share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.spec import WORD_SIZES, points_of_word
from codegen.ir.target import Primitive, Target
from codegen.ir.view import ALIGNMENT, MAX_BYTES, times
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import SECTOR_BYTES, Pairing
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.spec import CastingSpec
from codegen.targets.cuda.target import adjusted

# Narrower runs share too many of their sectors to be written by a launch of their own.
WIDE_RUN_BYTES = 4 * SECTOR_BYTES


@dataclass(frozen=True, kw_only=True)
class UnitSpec(CastingSpec):
    """A kernel that loads units: one `dtype`, or `vec_size` items that it casts."""

    primitive = Primitive.REGIONS

    @property
    def points(self) -> Mapping[DType, int]:
        if self.casts:
            return {self.source: self.vec_size, self.dtype: self.vec_size}
        return points_of_word(self.word_bytes)

    @property
    def group(self) -> str:
        cast = f"_{self.cast_name}" if self.casts else ""
        return f"{self.op}_{self.strategy}{cast}"

    @property
    def name(self) -> str:
        unit = f"v{self.vec_size}" if self.casts else f"w{self.word_bytes}"
        return f"{self.group}_{unit}_r{self.rank}_o{self.offset_bits}"


@dataclass(frozen=True, kw_only=True)
class TableSpec(UnitSpec):
    """A kernel with a table of regions, which holds all 64 bits of their addresses."""

    stretches = 0  # the planner keeps the offsets from those addresses within 32 bits
    buffers = ("dst",)

    op: str = "concat"

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        cast = ["convert.h"] if self.casts else []
        return ("axes.h", "unaligned.h", "regions.h", *cast)

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    @property
    def case_types(self) -> tuple[DType, DType, int]:
        """A destination's dtype, a source's, and how many of their items are a unit."""
        if self.casts:
            return self.dtype, self.source, self.vec_size
        return dtypes.UINT8, dtypes.UINT8, self.word_bytes


def unit_fields(matrix: Matrix) -> Iterator[dict[str, Any]]:
    """For the specs of a kernel with a table: every unit, with and without a cast."""
    for rank in matrix.top_ranks:
        for word in WORD_SIZES:
            yield {"rank": rank, "dtype": dtypes.OF_SIZE[word]}
            for src, dst in matrix.casts:
                if word * max(src.itemsize, dst.itemsize) <= ALIGNMENT:
                    yield {
                        "rank": rank,
                        "dtype": dst,
                        "cast_from": src,
                        "vec_size": word,
                    }


def repays_a_launch(program: CudaProgram, nbytes: int) -> bool:
    """Whether a better kernel gains more on so many bytes than its launch costs."""
    return nbytes >= times(program.target.tuned_from_bytes, 32)


def run_bytes_of(pairing: Pairing) -> int:
    """The length of the destination's contiguous pieces."""
    run_bytes = pairing.dst_size
    for axis in pairing.axes:
        if axis.dst == run_bytes:
            run_bytes *= axis.extent
    return run_bytes


def units_in_word(dst_unit: int, src_unit: int) -> int:
    """More would spread a warp's loads over too many cache lines, or spill."""
    return min(8, ALIGNMENT // dst_unit, 2 * ALIGNMENT // src_unit)


def slab_count(units: int) -> int:
    """Enough to repay finding a word's units; more only lengthens the last wave."""
    return 8 if units >= 4 else 4


def rows_in_slab(rows: int, row_stride: int, slabs: int) -> int:
    """So many that all slabs start at the same place in a sector."""
    period = SECTOR_BYTES // alignment([row_stride], SECTOR_BYTES)
    return min(ceil_div(rows, slabs * period) * period, rows)


def fills_slabs(rows: int, row_stride: int, slabs: int) -> bool:
    """Whether there are rows for most of them."""
    return 2 * rows > slabs * rows_in_slab(rows, row_stride, slabs)
