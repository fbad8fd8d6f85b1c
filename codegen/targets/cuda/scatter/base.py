"""What the scatter strategies share: which dtypes reduce alike, and their cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.spec import (
    points_of_word,
)
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda.ranking import Ranking
from codegen.targets.cuda.spec import CastingSpec


class Combining(NamedTuple):
    """A reduction of a dtype."""

    reduce: Reduction
    dtype: DType

    @property
    def order_shows(self) -> bool:
        """Whether the order of the updates can change the result."""
        rounds = self.dtype.kind in (Kind.FLOAT, Kind.COMPLEX)
        computes = self.reduce in (Reduction.ADD, Reduction.MUL)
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
    if dtype.kind == Kind.COMPLEX and reduce == Reduction.ADD and not casts:
        part = dtypes.FLOAT32 if dtype == dtypes.COMPLEX64 else dtypes.FLOAT64
        return Combining(reduce, part)
    return Combining(reduce, dtype)


def forms(reduce: Reduction) -> list[DType]:
    """The kernel dtypes that cover every dtype, for any reduction but "set"."""
    allowed = (
        d for d in dtypes.NUMERIC if d.kind != "complex" or reduce in ("add", "mul")
    )
    pairs = dict.fromkeys(shared_form(reduce, dtype) for dtype in allowed)
    return [dtype for shared, dtype in pairs if shared == reduce]


@dataclass(frozen=True)
class ScatterJob:
    lookup: Lookup  # in the dtype of the kernel
    reduce: Reduction
    bounds: Bounds
    needs_order: bool  # whether the updates must be applied in a fixed order

    @property
    def cast_from(self) -> DType | None:
        updates = self.lookup.slices.dtype
        return None if updates == self.lookup.table.dtype else updates


SCATTERS: Ranking[ScatterJob] = Ranking(__package__)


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
        cast = f"{self.source.ctype}_to_" if self.casts else ""
        return f"{self.reduce}_{cast}{self.dtype.ctype}_v{self.vec_size}"

    @property
    def points(self) -> Mapping[DType, int]:
        if self.moves_words:
            return points_of_word(self.word_bytes)
        points = {}
        for dtype in dtypes.NUMERIC:
            shared = shared_form(self.reduce, dtype, self.casts)
            if shared == (self.reduce, self.dtype):
                points[dtype] = max(1, self.word_bytes // dtype.itemsize)
        return points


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
