"""The kernels behind contiguous, copy, tile and fill."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import INT32, INT64, UINT32, UINT64, DType
from codegen.ir.spec import points_of_word
from codegen.ir.struct import Field, Struct
from codegen.targets.ascend import copy_cases
from codegen.targets.ascend.spec import AscendSpec, format_of
from codegen.targets.ascend.tiling.copy_tiles import NDDMA_ROW_AXES
from codegen.targets.ascend.tiling.words import WIDEST_WORD

_MAX_TILE_AXES = NDDMA_ROW_AXES + 1


def word_points(word: int) -> dict[DType, int]:
    """The dtypes that move in words of this size. The widest items take two."""
    halved = {dtypes.COMPLEX128: 1} if word == WIDEST_WORD else {}
    return points_of_word(word) | halved


def _axis_fields(count: int) -> tuple[Field, ...]:
    return (
        Field("extent", INT64, count, "innermost axis first"),
        Field("srcStep", INT64, count, "in the kernel's words, of either sign"),
        Field("dstStep", INT64, count),
    )


@dataclass(frozen=True, kw_only=True)
class TiledCopy(AscendSpec):
    """A DMA kernel. Unless a subclass says otherwise, it moves bytes of any dtype.

    `rank` is the most merged axes that it takes.
    """

    buffers: ClassVar[tuple[str, ...]] = ("src", "dst")
    headers = ("ascend/copy_tile.h",)

    op: str = "copy"
    dtype: DType = dtypes.UINT8
    offset_bits: int = 64

    @property
    def params(self) -> Struct:
        fields = (
            Field("tiles", INT64),
            Field("bufferBytes", UINT32),
            Field("rank", INT32, comment="how many axes are listed"),
            Field("tileLength", INT32, _MAX_TILE_AXES, "on the axes that a tile spans"),
            # A tile's unused axes are listed too, with an extent of 1.
            *_axis_fields(self.rank + _MAX_TILE_AXES),
        )
        return Struct(f"TiledCopyRank{self.rank}", fields)

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)


@dataclass(frozen=True, kw_only=True)
class RowCopy(TiledCopy):
    strategy = "rows"
    template = "ascend/copy_rows.j2"

    tiling_key: int = 1000

    def cases(self) -> Iterable[Case]:
        return copy_cases.row_cases(self)


@dataclass(frozen=True, kw_only=True)
class RepeatCopy(TiledCopy):
    strategy = "repeat"
    template = "ascend/tile_repeat.j2"

    op: str = "tile"
    tiling_key: int = 1001

    def cases(self) -> Iterable[Case]:
        return copy_cases.repeat_cases(self)


@dataclass(frozen=True, kw_only=True)
class NddmaCopy(TiledCopy):
    strategy = "nddma"
    template = "ascend/copy_nddma.j2"

    tiling_key: int = 1002

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (f"w{self.word_bytes}",)

    @property
    def points(self) -> Mapping[DType, int]:
        return word_points(self.word_bytes)

    def cases(self) -> Iterable[Case]:
        return copy_cases.nddma_cases(self)


@dataclass(frozen=True, kw_only=True)
class RowFill(TiledCopy):
    strategy = "fill"
    template = "ascend/fill_rows.j2"
    buffers = ("dst",)

    tiling_key: int = 1003

    @property
    def params(self) -> Struct:
        pattern = Field("pattern", UINT64, comment="the value, repeated to 8 bytes")
        return Struct(f"FillRank{self.rank}", (pattern, *super().params.fields))

    def cases(self) -> Iterable[Case]:
        return copy_cases.fill_cases(self)


@dataclass(frozen=True, kw_only=True)
class SimtCopy(AscendSpec):
    """`rank` is the most merged axes that it takes."""

    strategy = "simt"
    template = "ascend/copy_simt.j2"
    buffers = ("src", "dst")
    headers = ("ascend/simt.h",)

    op: str = "copy"
    tiling_key: int = 1004

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (f"w{self.word_bytes}", f"o{self.offset_bits}")

    @property
    def params(self) -> Struct:
        listed = Field("rank", INT32, comment="how many axes are listed")
        fields = (Field("items", INT64), listed, *_axis_fields(self.rank))
        return Struct(f"SimtCopyRank{self.rank}", fields)

    @property
    def points(self) -> Mapping[DType, int]:
        return word_points(self.word_bytes)

    def cases(self) -> Iterable[Case]:
        return copy_cases.simt_cases(self)


@dataclass(frozen=True, kw_only=True)
class SimtCast(SimtCopy):
    """From one real dtype to another. Complex numbers are cast part by part."""

    strategy = "cast"
    template = "ascend/cast_simt.j2"
    headers = ("ascend/convert.h",)

    tiling_key: int = 1005
    source: DType

    @property
    def name_parts(self) -> tuple[str, ...]:
        pair = (self.source.value_ctype, "to", self.dtype.value_ctype)
        return (*pair, f"o{self.offset_bits}")

    @property
    def source_format(self) -> str:
        return format_of(self.source)

    @property
    def points(self) -> Mapping[DType, int]:
        return {self.dtype: 1}

    def cases(self) -> Iterable[Case]:
        return copy_cases.cast_cases(self, self.source)
