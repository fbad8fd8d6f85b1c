"""The kernels behind gather_nd and scatter_nd."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import INT32, INT64, UINT32, UINT64, DType
from codegen.ir.indexing import Reduction
from codegen.ir.struct import Field, Struct
from codegen.targets.ascend import lookup_cases
from codegen.targets.ascend.copy_specs import word_points
from codegen.targets.ascend.spec import AscendSpec
from codegen.targets.ascend.tiling.lookup_rows import THREAD_ADD_TYPES

# The type whose kernel adds each: integers of one size add alike.
SIMT_ADD_TYPES = {
    dtype: dtypes.OF_SIZE[dtype.itemsize] if dtype.is_integer else dtype
    for dtype in THREAD_ADD_TYPES
}

_BATCH_FIELDS = (
    Field("batchRows", INT64, comment="tuples in one batch"),
    Field("batchStep", INT64),
)
SKIPS = Field("skips", INT32, comment="1 if a negative index is padding, 0 if it wraps")
_TILE_FIELDS = (
    Field("tiles", INT64),
    Field("tileRows", INT32),
    Field("tileColumns", INT32),
    Field("bufferBytes", UINT32),
)
_COLUMN_STEP = Field("columnStep", INT64)


def _lookup_struct(name: str, max_depth: int, *own: Field) -> Struct:
    fields = (
        Field("rows", INT64, comment="index tuples"),
        Field("columns", INT64, comment="the kernel's words in one slice"),
        Field("extent", INT64, max_depth, "of the indexed axes"),
        Field("step", INT64, max_depth, "in words, of either sign"),
        Field("depth", INT32, comment="indices in one tuple"),
        Field("clips", INT32, comment="1 to clamp a bad index, 0 to drop its tuple"),
    )
    return Struct(f"{name}Depth{max_depth}", (*fields, *own))


@dataclass(frozen=True, kw_only=True)
class LookupSpec(AscendSpec):
    """`rank` is the longest index tuple that it takes. Arrays may have any rank."""

    @property
    def max_depth(self) -> int:
        return self.rank


@dataclass(frozen=True, kw_only=True)
class CheckIndices(LookupSpec):
    """For gathers and scatters alike."""

    strategy = "check"
    template = "ascend/check_indices.j2"
    stretches = 0  # it is given only dense indices
    buffers = ("indices", "fault")
    headers = ("ascend/lookup_simt.h", "fault.h")

    op: str = "gather_nd"
    tiling_key: int = 1100
    dtype: DType = dtypes.UINT8
    offset_bits: int = 64

    @property
    def params(self) -> Struct:
        fields = (
            Field("rows", UINT64, comment="index tuples"),
            Field("extent", UINT64, self.max_depth, "of the indexed axes"),
            Field("depth", INT32, comment="indices in one tuple"),
            Field("firstAxis", INT32, comment="the axis of x that the first indexes"),
            Field("reports", INT32, comment="0 in the first launch, 1 in the second"),
            SKIPS,
        )
        return Struct(f"CheckDepth{self.max_depth}", fields)

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    def cases(self) -> Iterable[Case]:
        return lookup_cases.check_cases(self)


@dataclass(frozen=True, kw_only=True)
class RowGather(LookupSpec):
    strategy = "rows"
    template = "ascend/gather_rows.j2"
    buffers = ("x", "indices", "y")
    headers = ("ascend/lookup_rows.h",)

    op: str = "gather_nd"
    tiling_key: int = 1101
    dtype: DType = dtypes.UINT8
    offset_bits: int = 64

    @property
    def params(self) -> Struct:
        return _lookup_struct(
            "RowLookup", self.max_depth, *_BATCH_FIELDS, *_TILE_FIELDS, SKIPS
        )

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    def cases(self) -> Iterable[Case]:
        return lookup_cases.row_gather_cases(self)


@dataclass(frozen=True, kw_only=True)
class SimtGather(LookupSpec):
    strategy = "simt"
    template = "ascend/gather_simt.j2"
    buffers = ("x", "indices", "y")
    headers = ("ascend/lookup_simt.h",)

    op: str = "gather_nd"
    tiling_key: int = 1102

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (f"w{self.word_bytes}", f"o{self.offset_bits}")

    @property
    def params(self) -> Struct:
        return _lookup_struct(
            "SimtGather", self.max_depth, _COLUMN_STEP, *_BATCH_FIELDS
        )

    @property
    def points(self) -> Mapping[DType, int]:
        return word_points(self.word_bytes)

    def cases(self) -> Iterable[Case]:
        return lookup_cases.simt_gather_cases(self)


@dataclass(frozen=True, kw_only=True)
class ScatterSpec(LookupSpec):
    """It works in place, so x is both an input and the output, at one address."""

    buffers: ClassVar[tuple[str, ...]] = ("x", "indices", "updates", "x_out")
    unread = ("x",)

    op: str = "scatter_nd_add"
    offset_bits: int = 64


@dataclass(frozen=True, kw_only=True)
class RowAdd(ScatterSpec):
    strategy = "rows"
    template = "ascend/scatter_rows.j2"
    stretches = 1
    headers = ("ascend/lookup_rows.h",)

    tiling_key: int = 1200

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (self.dtype.ctype,)

    @property
    def params(self) -> Struct:
        return _lookup_struct(
            "RowLookup", self.max_depth, *_BATCH_FIELDS, *_TILE_FIELDS, SKIPS
        )

    @property
    def points(self) -> Mapping[DType, int]:
        return _with_complex([self.dtype])

    def cases(self) -> Iterable[Case]:
        return lookup_cases.row_add_cases(self)


@dataclass(frozen=True, kw_only=True)
class SimtAdd(ScatterSpec):
    strategy = "simt"
    template = "ascend/scatter_simt.j2"
    headers = ("ascend/lookup_simt.h",)

    tiling_key: int = 1201

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (self.dtype.ctype, f"o{self.offset_bits}")

    @property
    def params(self) -> Struct:
        return _lookup_struct("SimtAdd", self.max_depth, _COLUMN_STEP)

    @property
    def points(self) -> Mapping[DType, int]:
        return _with_complex(
            d for d, own in SIMT_ADD_TYPES.items() if own == self.dtype
        )

    def cases(self) -> Iterable[Case]:
        return lookup_cases.simt_add_cases(self)


@dataclass(frozen=True, kw_only=True)
class OrderedScatter(ScatterSpec):
    """For every reduction that has no atomic, and for sums that must not vary."""

    strategy = "ordered"
    template = "ascend/scatter_ordered.j2"
    stretches = 2
    headers = ("ascend/lookup_simt.h", "ascend/reduce.h")

    op: str = "scatter_nd"
    tiling_key: int = 1202
    reduce: Reduction

    @property
    def name_parts(self) -> tuple[str, ...]:
        moves = self.reduce == Reduction.SET
        return (self.reduce.value, f"w{self.word_bytes}" if moves else self.dtype.ctype)

    @property
    def params(self) -> Struct:
        owners = Field("ownerBits", INT32, comment="log2 of the groups that share y")
        return _lookup_struct("OrderedScatter", self.max_depth, _COLUMN_STEP, owners)

    @property
    def points(self) -> Mapping[DType, int]:
        return (
            word_points(self.word_bytes)
            if self.reduce == Reduction.SET
            else {self.dtype: 1}
        )

    def cases(self) -> Iterable[Case]:
        return lookup_cases.ordered_cases(self, self.reduce)


def _with_complex(added: Iterable[DType]) -> dict[DType, int]:
    points = dict.fromkeys(added, 1)
    return points | ({dtypes.COMPLEX64: 1} if dtypes.FLOAT32 in points else {})
