"""What the copy strategies share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.spec import (
    points_of_size,
)
from codegen.ir.target import Primitive, Target
from codegen.ir.view import Span, View
from codegen.ir.wire import Count, Divisor, Flag, Offset
from codegen.layout.arithmetic import alignment, slots_in_run
from codegen.layout.axes import (
    SECTOR_BYTES,
    Axis,
    Pairing,
    count,
    dst_steps,
    merge,
)
from codegen.layout.planes import Planes
from codegen.targets.cuda.copy import gaps
from codegen.targets.cuda.copy.costs import Offer, Work, in_warps, per_lot
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    offset_width,
)
from codegen.targets.cuda.ranking import Ranking, Strategy
from codegen.targets.cuda.spec import CastingSpec
from codegen.targets.cuda.target import overruled

SrcSpan = Annotated[Span, "the bytes of src that may be touched"]


@dataclass(frozen=True, kw_only=True)
class CopySpec(CastingSpec):
    """`dtype` is the destination's. Unless it converts, it stands for its size."""

    primitive = Primitive.COPY
    buffers = ("dst", "src")

    op: str = "copy"

    @property
    def converts(self) -> bool:
        return self.casts

    @property
    def number_headers(self) -> tuple[str, ...]:
        return ("convert.h",) if self.casts else ()

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("axes.h", "unaligned.h", *self.number_headers)

    @property
    def points(self) -> Mapping[DType, int]:
        if self.converts:
            return {self.source: self.vec_size, self.dtype: self.vec_size}
        return points_of_size(self.dtype.itemsize, self.vec_size)

    @property
    def items(self) -> str:
        """The part of a name that says what is moved."""
        if self.converts:
            return self.cast_name
        return f"b{self.dtype.itemsize}"

    @property
    def shape_suffix(self) -> str:
        return f"r{self.rank}_o{self.offset_bits}"

    @property
    def name(self) -> str:
        return f"copy_{self.strategy}_{self.items}_{self.shape_suffix}"

    @property
    def group(self) -> str:
        return f"copy_{self.strategy}" + (f"_{self.items}" if self.converts else "")

    def case_target(self, target: Target) -> Target:
        answers = {"tuning": True, "haste": False, self.strategy: True}
        return overruled(super().case_target(target), **answers)


@dataclass(frozen=True)
class CopyJob:
    """A copy worth a tuned kernel. `items.axes[0]` is dense in the destination."""

    pairing: Pairing
    items: Pairing  # the same, where a row of one aligned word is an item
    planes: Planes | None  # of `items`, if it is a transpose

    @property
    def row_bytes(self) -> int:
        return self.items.axes[0].extent * self.items.dst_size


OFFERS: Ranking[CopyJob, Offer | None] = Ranking(__package__)
COPIES: Ranking[CopyJob, bool] = Ranking(__package__)


def add_strategy(
    place: int, offer: Strategy[CopyJob, Offer | None], plan: Strategy[CopyJob, bool]
) -> None:
    """`offer` is None for a job that it cannot serve. `plan` gets only the others."""
    OFFERS.at(place)(offer)
    COPIES.at(place)(plan)


def kernel_dtype(pairing: Pairing, itemsize: int) -> DType:
    """The `dtype` of a spec that converts the items, or else moves `itemsize` bytes."""
    return pairing.dst_type if pairing.converts else dtypes.OF_SIZE[itemsize]


def cast_source(pairing: Pairing) -> DType | None:
    return pairing.src_type if pairing.casts else None


def copy_width(program: CudaProgram, pairing: Pairing) -> int:
    span = max(pairing.dst_span.nbytes, pairing.src_span.nbytes)
    factors_span = pairing.factors.span_bytes if pairing.factors else 0
    return offset_width(program, max(span, factors_span))


class Runs(NamedTuple):
    """Contiguous runs of the destination. A slot is an aligned word of one."""

    slots: Annotated[Count, "in all runs"]
    slots_each: Annotated[Divisor, "aligned words that a run may touch"]
    bytes: Annotated[Offset, "of one run"]
    prefetches: Annotated[Flag, "the sectors that are left half written"]
    spares_lines: Annotated[Flag, "whether it prefetches nothing around them"]
    axes: Annotated[Axes, "from run to run, innermost first"]


def runs_of(
    program: CudaProgram,
    pairing: Pairing,
    run_bytes: int,
    outer: Sequence[Axis],
    word: int,
) -> Runs:
    each = slots_in_run(run_bytes, word, pairing.dst.offset, dst_steps(outer))
    prefetches = gaps.prefetch_pays(program.target, pairing)
    return Runs(
        slots=each * count(outer),
        slots_each=each,
        bytes=run_bytes,
        prefetches=prefetches,
        spares_lines=prefetches and gaps.spares_lines(pairing, run_bytes, outer),
        axes=axis_fields(outer),
    )


def splits_of_run(pairing: Pairing, aligned: int) -> int:
    """If a sector stays half written, each of the stores that make up a fragment
    counts."""
    stores = SECTOR_BYTES.bit_length() - aligned.bit_length()
    return max(stores, 1) if pairing.splits_sectors else 1


def work_of_runs(
    pairing: Pairing, run_bytes: int, outer: Sequence[Axis], word: int
) -> Work:
    """With a step for each slot."""
    steps = dst_steps(outer)
    each = slots_in_run(run_bytes, word, pairing.dst.offset, steps)
    slots = per_lot(each, run_bytes)
    aligned = alignment([run_bytes, pairing.dst.offset, *steps], word)
    is_ragged = aligned < word
    return Work(
        steps=slots,
        axes=slots * max(len(outer) - 1, 0),
        fragments=in_warps(slots, each) if is_ragged else 0,
        splits=per_lot(splits_of_run(pairing, aligned), run_bytes) if is_ragged else 0,
    )


class RowRuns(NamedTuple):
    rows: Axis  # the second axis, if it continues the first in the destination
    outer: tuple[Axis, ...]

    @property
    def run_bytes(self) -> int:
        return self.rows.extent * self.rows.dst

    def walk(self, pairing: Pairing) -> list[Axis]:
        return [pairing.axes[0], self.rows, *self.outer]


def split_run(program: CudaProgram, pairing: Pairing) -> RowRuns:
    inner = pairing.axes[0]
    outer = list(pairing.axes[1:])
    rows = Axis(1, 0, inner.extent * inner.dst)
    if outer and outer[0].dst == rows.dst:
        rows = outer.pop(0)
    leaves_cache = pairing.src_span.nbytes > program.target.cached_bytes
    if leaves_cache and rows.extent * rows.dst >= 1024:
        # Repeat a run while it is cached.
        outer = sorted(outer, key=lambda axis: axis.src != 0)
    return RowRuns(rows, merge(outer))


def copy_case(label: str, dst: View, src: View) -> Case:
    return Case(label, "copy", (src,), {"shape": dst.shape, "dtype": dst.dtype}, dst)
