"""The general SIMT kernels, which take layouts and dtypes at run time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import INT32, INT64, UINT32, DType, Kind
from codegen.ir.indexing import Reduction
from codegen.ir.struct import Field, Struct
from codegen.targets.ascend import walk_cases
from codegen.targets.ascend.lookup_specs import SKIPS
from codegen.targets.ascend.spec import AscendSpec

DIVISOR_COLUMNS = 3  # of the table in ascend/walk.h
# In the order of their numbers in ascend/reduce.h.
REDUCTIONS = (Reduction.SET, Reduction.ADD, Reduction.MUL, Reduction.MIN, Reduction.MAX)
# The same for the upper bits of an Item in ascend/items.h, from 1.
_FAMILIES = (
    *(Kind.BOOL, Kind.UINT, Kind.INT, Kind.FLOAT, dtypes.BFLOAT16, Kind.COMPLEX),
    *dtypes.FLOAT8S,
)

ITEM = "an Item of items.h"
_FACTOR_FIELDS = (
    Field("scaleType", INT32, comment="that of its array, or 0 for a number"),
    Field("scaleNumber", UINT32, comment="the bits of a float32"),
    Field("biasType", INT32),
    Field("biasNumber", UINT32),
)
CLIPS = Field("clips", INT32, comment="1 to clamp what is out of range, 0 to drop it")


def item_code(dtype: DType) -> int:
    """The dtype as the kernels know it."""
    family = _FAMILIES.index(dtype if dtype in _FAMILIES else dtype.kind)
    return (family + 1) << 4 | dtype.itemsize


@dataclass(frozen=True, kw_only=True)
class WalkSpec(AscendSpec):
    """Its threads walk several arrays together, along at most `rank` merged axes."""

    walked: ClassVar[tuple[str, ...]]  # each has a step on every axis
    numbers: ClassVar[tuple[Field, ...]]
    headers: ClassVar[tuple[str, ...]] = ("ascend/reduce_items.h", "ascend/walk.h")
    stretches = 2

    dtype: DType = dtypes.UINT8

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (f"o{self.offset_bits}",)

    @property
    def function(self) -> str:
        return f"{type(self).__name__}Rank{self.rank}"

    @property
    def columns(self) -> tuple[Field, ...]:
        """Those of its table in UB that follow the divisors."""
        first, *others = (f"{name}Step" for name in self.walked)
        described = Field(first, INT64, self.rank, "in bytes, of either sign")
        return (described, *(Field(name, INT64, self.rank) for name in others))

    @property
    def table_bytes(self) -> int:
        entries = (DIVISOR_COLUMNS + len(self.columns)) * self.rank
        return entries * self.offset_bits // 8

    @property
    def params(self) -> Struct:
        fields = (
            Field("extent", INT64, self.rank, "innermost axis first"),
            *self.columns,
            Field("items", INT64, comment="what the threads share out"),
            Field("rank", INT32, comment="how many axes are listed"),
            *self.numbers,
        )
        widest_first = sorted(fields, key=lambda field: -field.alignment)
        return Struct(f"{self.function}Plan", tuple(widest_first))

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)


@dataclass(frozen=True, kw_only=True)
class ScaledCopy(WalkSpec):
    strategy = "scaled"
    template = "ascend/copy_scaled.j2"
    buffers = walked = ("src", "scale", "bias", "dst")
    numbers = (
        Field("srcType", INT32, comment=ITEM),
        Field("dstType", INT32),
        *_FACTOR_FIELDS,
    )

    op: str = "copy"
    tiling_key: int = 1300

    def cases(self) -> Iterable[Case]:
        return walk_cases.scaled_cases(self)


@dataclass(frozen=True, kw_only=True)
class IndexedWalk(WalkSpec):
    """It follows an index tuple of at most `rank` indices at each step."""

    headers = (*WalkSpec.headers, "ascend/follow.h")
    numbers: ClassVar[tuple[Field, ...]] = (
        Field("tupleStep", INT64, comment="from one index of a tuple to the next"),
        Field("depth", INT32, comment="indices in one tuple"),
        Field("indexType", INT32, comment=ITEM),
        CLIPS,
        SKIPS,
    )

    @property
    def indexed_column(self) -> int:
        return DIVISOR_COLUMNS + len(self.walked)

    @property
    def columns(self) -> tuple[Field, ...]:
        extents = Field("indexedExtent", INT64, self.rank, "of the indexed axes of x")
        return (*super().columns, extents, Field("indexedStep", INT64, self.rank))


@dataclass(frozen=True, kw_only=True)
class TakeItems(IndexedWalk):
    strategy = "items"
    template = "ascend/take_items.j2"
    buffers = walked = ("x", "indices", "scale", "bias", "y")
    numbers = (
        *IndexedWalk.numbers,
        Field("xType", INT32),
        Field("yType", INT32),
        Field("scales", INT32, comment="1 if there is a scale or a bias"),
        *_FACTOR_FIELDS,
    )

    op: str = "take"
    tiling_key: int = 1301

    def cases(self) -> Iterable[Case]:
        return walk_cases.take_cases(self)


@dataclass(frozen=True, kw_only=True)
class PutAtomic(IndexedWalk):
    strategy = "atomic"
    template = "ascend/put_atomic.j2"
    buffers = ("x", "indices", "updates", "x_out")
    unread = ("x",)
    walked = ("x", "indices", "updates")
    numbers = (*IndexedWalk.numbers, Field("type", INT32, comment="of x and updates"))

    op: str = "put"
    tiling_key: int = 1302

    def cases(self) -> Iterable[Case]:
        return walk_cases.atomic_cases(self)


@dataclass(frozen=True, kw_only=True)
class PutLines(IndexedWalk):
    strategy = "lines"
    template = "ascend/put_lines.j2"
    buffers, unread, walked = PutAtomic.buffers, PutAtomic.unread, PutAtomic.walked
    numbers = (
        *PutAtomic.numbers,
        Field("rows", INT64, comment="updates in one line"),
        Field("lineAxes", INT32),
        Field("reduce", INT32, comment="a Reduction of reduce.h"),
    )

    op: str = "put"
    tiling_key: int = 1303

    def cases(self) -> Iterable[Case]:
        return walk_cases.line_cases(self)


@dataclass(frozen=True, kw_only=True)
class PutTotals(WalkSpec):
    strategy = "totals"
    template = "ascend/put_totals.j2"
    buffers = ("x", "counts", "totals", "x_out")
    unread = ("x",)
    walked = ("counts", "totals", "x")
    numbers = (
        Field("type", INT32, comment=ITEM),
        Field("totalType", INT32, comment="the same, or float32 for a 16-bit float"),
        Field("divides", INT32, comment="1 for a mean"),
        Field("includesSelf", INT32, comment="1 if a total began as the item of x"),
    )

    op: str = "put"
    tiling_key: int = 1304

    def cases(self) -> Iterable[Case]:
        return walk_cases.totals_cases(self)
