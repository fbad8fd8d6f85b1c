"""What the copy strategies share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.spec import STANDARD_RANK, points_of_size
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.layout.arithmetic import divisor, offset_bits
from codegen.layout.axes import Axis, Pairing, count, merge_axes, slots_in_run
from codegen.targets.cuda import structs
from codegen.targets.cuda.casting import CastingSpec


@dataclass(frozen=True, kw_only=True)
class CopySpec(CastingSpec):
    """`dtype` is the destination's. Without a cast it stands for all of its size."""

    buffers = ("dst", "src")

    op: str = "copy"

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("axes.h", "unaligned.h", *(["convert.h"] if self.casts else []))

    @property
    def points(self) -> Mapping[DType, int]:
        if self.casts:
            return {self.source: self.vec_size, self.dtype: self.vec_size}
        return points_of_size(self.dtype.itemsize, self.vec_size)

    @property
    def items(self) -> str:
        """The part of a name that says what is moved."""
        if self.casts:
            return f"{self.source.ctype}_to_{self.dtype.ctype}"
        return f"b{self.dtype.itemsize}"

    @property
    def shape_suffix(self) -> str:
        return f"r{self.rank}_o{self.offset_bits}"

    @property
    def name(self) -> str:
        return f"copy_{self.strategy}_{self.items}_{self.shape_suffix}"

    @property
    def group(self) -> str:
        return f"copy_{self.strategy}" + (f"_{self.items}" if self.casts else "")

    def struct(self, *fields: Field) -> Struct:
        return Struct(f"{self.strategy.title()}Params_{self.shape_suffix}", fields)


def item_types(pairing: Pairing, itemsize: int | None = None) -> dict[str, Any]:
    """The `dtype` and `cast_from` of a spec that moves the pairing's items."""
    if pairing.casts:
        return {"dtype": pairing.dst.dtype, "cast_from": pairing.src.dtype}
    return {"dtype": dtypes.OF_SIZE[itemsize or pairing.dst.dtype.itemsize]}


def choose_bits(program: Program, pairing: Pairing) -> int:
    views = pairing.dst, pairing.src
    bits, reason = offset_bits(program.target, views)
    program.notes.append(reason)
    return bits


def choose_rank(program: Program, *lists: Sequence[Any]) -> int:
    """The rank of a kernel that counts its axes at run time, to hold these lists."""
    return max(program.target.min_rank or STANDARD_RANK, *map(len, lists))


def runs_field(rank: int, bits: int) -> Field:
    """Contiguous runs of the destination. A slot is an aligned word of one."""
    fields = (
        Field("slots", structs.count_type(bits), comment="in all runs"),
        Field(
            "slots_each",
            structs.divisor_struct(bits),
            comment="aligned words that a run may touch",
        ),
        Field("bytes", structs.offset_type(bits), comment="of one run"),
        Field(
            "have_gaps", structs.U32, comment="whether they leave sectors half written"
        ),
        *structs.axes_fields("", rank, bits, "from run to run, innermost first"),
    )
    return Field("runs", Struct(f"Runs_r{rank}_o{bits}", fields))


def runs_values(
    pairing: Pairing, run_bytes: int, outer: Sequence[Axis], word: int, bits: int
) -> dict[str, Any]:
    each = slots_in_run(run_bytes, word, pairing.dst_start, (a.dst for a in outer))
    return {
        "slots": each * count(outer),
        "slots_each": divisor(each, bits),
        "bytes": run_bytes,
        "have_gaps": pairing.dst_has_gaps,
        **structs.axes_values("", outer, bits),
    }


def split_run(program: Program, pairing: Pairing) -> tuple[Axis, tuple[Axis, ...]]:
    """The second axis if it continues the first in the destination, and the others."""
    inner, *outer = pairing.axes
    rows = Axis(1, 0, inner.extent * inner.dst)
    if outer and outer[0].dst == rows.dst:
        rows = outer.pop(0)
    begin, end = pairing.src.span
    if end - begin > program.target.cached_bytes and rows.extent * rows.dst >= 1024:
        outer.sort(key=lambda axis: axis.src != 0)  # repeat a run while it is cached
    return rows, merge_axes(outer)


def copy_case(label: str, dst: View, src: View) -> Case:
    return Case(label, "copy", (src,), {"shape": dst.shape, "dtype": dst.dtype}, dst)
