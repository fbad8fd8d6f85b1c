"""What the scatter strategies share: which dtypes reduce alike, and their cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.scaling import Factor
from codegen.ir.spec import (
    points_of_word,
)
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda.copy.select import try_copy
from codegen.targets.cuda.indexed import IndexSpec
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.picks import Picks
from codegen.targets.cuda.ranking import Ranking
from codegen.targets.cuda.scatter.costs import Outlook
from codegen.targets.cuda.spec import CastingSpec


class Combining(NamedTuple):
    """A reduction of a dtype."""

    reduce: Reduction
    dtype: DType

    @property
    def order_shows(self) -> bool:
        """Whether the order of the updates can change the result."""
        rounds = self.dtype.kind in (Kind.FLOAT, Kind.COMPLEX)
        computes = self.reduce in (Reduction.ADD, Reduction.MUL, Reduction.MEAN)
        return self.reduce == Reduction.SET or (rounds and computes)


def shared_form(reduce: Reduction, dtype: DType, casts: bool = False) -> Combining:
    """That of the kernel which serves these."""
    if reduce == Reduction.SET:
        return Combining(reduce, dtype if casts else dtypes.OF_SIZE[dtype.itemsize])
    if dtype.kind == Kind.BOOL:
        is_or = reduce in (Reduction.ADD, Reduction.MAX)
        return Combining(Reduction.MAX if is_or else Reduction.MIN, dtypes.UINT8)
    if dtype.is_integer and reduce in (Reduction.ADD, Reduction.MUL):
        # They wrap, so signs do not matter.
        return Combining(reduce, dtypes.OF_SIZE[dtype.itemsize])
    sums = reduce in (Reduction.ADD, Reduction.MEAN)
    if dtype.kind == Kind.COMPLEX and sums and not casts:
        return Combining(reduce, dtypes.part_type(dtype))
    return Combining(reduce, dtype)


def forms(reduce: Reduction) -> list[DType]:
    """The kernel dtypes that cover every dtype, for any reduction but "set"."""
    allowed = (
        d for d in dtypes.NUMERIC if d.kind != "complex" or reduce in ("add", "mul")
    )
    pairs = dict.fromkeys(shared_form(reduce, dtype) for dtype in allowed)
    return [dtype for shared, dtype in pairs if shared == reduce]


def cell_type(dtype: DType) -> DType:
    """What partial results are kept in. Shared memory has no atomics under 4 bytes."""
    if dtype.itemsize >= 4:
        return dtype
    return dtypes.FLOAT32 if dtype.kind == Kind.FLOAT else dtypes.INT32


@dataclass(frozen=True)
class ScatterJob:
    lookup: Lookup  # into the result, in the dtype of the kernel
    start: View  # x, with the axes and the dtype of the lookup's table
    scale: Factor | None  # of the updates; an array has the axes of the lookup's slices
    reduce: Reduction
    include_self: bool
    bounds: Bounds
    needs_order: bool  # whether the updates must be applied in a fixed order
    favourite: str = ""  # the strategy with the best outlook, once it is known

    @property
    def cast_from(self) -> DType | None:
        updates = self.lookup.slices.dtype
        return None if updates == self.lookup.table.dtype else updates

    @property
    def converts(self) -> bool:
        return self.cast_from is not None or self.scale is not None

    @property
    def is_in_place(self) -> bool:
        return self.start.is_same_as(self.lookup.table)

    @property
    def needs_counts(self) -> bool:
        """Whether it matters which slices get updates."""
        return self.reduce == Reduction.MEAN or not self.include_self

    @property
    def adds_in_place(self) -> bool:
        """Whether it is a sum of floats that calls on other streams may join in."""
        is_sum = self.reduce == Reduction.ADD and self.start.dtype.kind == Kind.FLOAT
        is_plain = self.include_self and not self.needs_order
        return is_sum and is_plain and self.is_in_place

    @property
    def can_combine_first(self) -> bool:
        """Whether updates may meet each other in shared memory before they meet x."""
        kind = self.lookup.table.dtype.kind
        # A partial product can overflow where the product from x onward would not.
        overflows = self.reduce == Reduction.MUL and kind == Kind.FLOAT
        return self.reduce != Reduction.SET and kind != Kind.COMPLEX and not overflows

    @property
    def x_size(self) -> int:
        """The items of the table, each counted once: batches may share their items."""
        table, size = self.lookup.table, 1
        for axis in range(table.rank):
            size *= table.shape[axis] if table.strides[axis] else 1
        return size

    @property
    def picks(self) -> Picks:
        return Picks.of(self.lookup, self.x_size)

    def distinct(self, view: View) -> View:
        """The table or `start`, with each item once."""
        steps = self.lookup.table.steps
        shape = [view.shape[n] if steps[n] else 1 for n in range(view.rank)]
        return view.with_axes(shape, view.strides)

    def in_shared_form(self) -> "ScatterJob":
        form = shared_form(self.reduce, self.lookup.table.dtype, self.converts)
        table, slices = self.lookup.table, self.lookup.slices
        if form.reduce == self.reduce and form.dtype == table.dtype:
            return self
        lookup = replace(
            self.lookup,
            table=_reinterpreted(table, form.dtype),
            slices=slices if self.cast_from else _reinterpreted(slices, form.dtype),
        )
        start = _reinterpreted(self.start, form.dtype)
        return replace(self, lookup=lookup, start=start, reduce=form.reduce)


def _reinterpreted(view: View, dtype: DType) -> View:
    if dtype.itemsize < view.dtype.itemsize:
        return view.split_items(dtype)
    return View(view.shape, view.strides, dtype, view.offset, view.slot)


# These make the whole result from x. One that sorts may decline a job that converts;
# it is then asked again, with the updates converted.
WHOLE_SCATTERS: Ranking[ScatterJob, bool] = Ranking(__package__)
# These are asked next. They work in place, on jobs that need no counts.
SCATTERS: Ranking[ScatterJob, bool] = Ranking(__package__)
# Those of them that vie with plain atomics, each None for a job that it cannot serve.
OUTLOOKS: Ranking[ScatterJob, Outlook | None] = Ranking(__package__)


def is_favoured(program: CudaProgram, job: ScatterJob, strategy: str) -> bool:
    return program.target.prefers(strategy, job.favourite == strategy)


def try_copy_start(program: CudaProgram, job: ScatterJob) -> bool:
    """For a strategy that goes on in place."""
    out, x = job.distinct(job.lookup.table), job.distinct(job.start)
    return job.is_in_place or try_copy(program, Pairing.of(out, x))


@dataclass(frozen=True, kw_only=True)
class ReducingSpec(CastingSpec):
    primitive = Primitive.SCATTER

    op: str = ""  # it follows from `reduce`
    reduce: Reduction

    def __post_init__(self) -> None:
        adds = self.reduce == Reduction.ADD
        object.__setattr__(self, "op", "scatter_nd_add" if adds else "scatter_nd")
        super().__post_init__()

    @property
    def moves_words(self) -> bool:
        return self.reduce == "set" and not self.casts

    @property
    def items(self) -> str:
        """The part of a name that says what is done to what."""
        if self.moves_words:
            return f"set_w{self.word_bytes}"
        types = self.cast_name if self.casts else self.dtype.value_ctype
        return f"{self.reduce}_{types}_v{self.vec_size}"

    @property
    def points(self) -> Mapping[DType, int]:
        if self.moves_words:
            return points_of_word(self.word_bytes)
        if self.dtype.kind == Kind.FLOAT8:
            return {self.dtype: self.vec_size}
        points = {}
        for dtype in dtypes.NUMERIC:
            shared = shared_form(self.reduce, dtype, self.casts)
            if shared == (self.reduce, self.dtype):
                points[dtype] = max(1, self.word_bytes // dtype.itemsize)
        return points


@dataclass(frozen=True, kw_only=True)
class IndexedScatterSpec(IndexSpec, ReducingSpec):
    """A scatter that follows the indices itself, with no sort before it."""

    buffers: ClassVar[tuple[str, ...]] = ("x", "updates", "indices", "fault")

    @property
    def name(self) -> str:
        return f"scatter_{self.strategy}_{self.items}_{self.suffix}"

    @property
    def group(self) -> str:
        return f"scatter_{self.strategy}"

    @property
    def cell(self) -> DType:
        """What it keeps partial results in, if it keeps any."""
        return cell_type(self.dtype)


def scatter_case(
    label: str,
    reduce: str,
    x: View,
    indices: NDArray[Any],
    updates: View,
    bounds: str = "defer",
    bad_index: bool = False,
    deterministic: bool = False,
) -> Case:
    """A scatter in place."""
    layout = flipped(padded(indices.shape, dtypes.as_dtype(indices.dtype), skew=1), 0)
    options = {"reduce": reduce, "bounds": bounds, "deterministic": deterministic}
    return Case(
        label, "scatter_nd", (x, layout, updates), options, x, {1: indices}, bad_index
    )
