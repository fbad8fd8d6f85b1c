"""StridedSlice's tiling keys and their structs. Numbers and field names are CANN's."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from codegen.ir.dtypes import INT16, INT32, INT64, UINT16, UINT32
from codegen.ir.struct import Field, Struct

MAX_AXES = 8
NDDMA_AXES = 5


class SliceKey(IntEnum):
    MOVE_ALIGN = 100
    MOVE_ALIGN_LAST_DIM = 101
    NDDMA = 102
    NDDMA_LAST_DIM = 103
    MOVE_ALIGN_TWO_DIM = 150
    SIMT = 200
    SIMT_BIG_SHAPE = 201
    MOVE_ALIGN_GATHER = 300
    MOVE_ALIGN_UB2UB = 301
    NDDMA_GATHER = 302
    NDDMA_UB2UB = 303

    @property
    def struct(self) -> "TilingStruct":
        return _STRUCTS[self]


class TilingStruct(Struct):
    """CANN starts every tiling struct, nested or not, on 8 bytes."""

    alignment = 8

    def flatten(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """What `pack` takes, without its nesting and with arrays at full length."""
        flat: dict[str, Any] = {}
        for field in self.fields:
            if isinstance(field.type, TilingStruct):
                flat |= field.type.flatten(values[field.name])
            elif field.count is None:
                flat[field.name] = values[field.name]
            else:
                items = values[field.name]
                flat[field.name] = [*items, *[0] * (field.count - len(items))]
        return flat

    def nest(self, flat: Mapping[str, Any]) -> dict[str, Any]:
        """Flat values in the shape that `pack` takes."""
        return {
            field.name: (
                field.type.nest(flat)
                if isinstance(field.type, TilingStruct)
                else flat[field.name]
            )
            for field in self.fields
        }


_CUTS = (
    Field("blkFactor", INT64, comment="length of a block's piece of axis blkIndex"),
    Field("blkTailFactor", INT64, comment="of the last piece; 0 if that is full"),
    Field("ubInLoopSteps", INT64, comment="input items from one tile to the next"),
    Field("ubOutLoopSteps", INT64, comment="output items from one tile to the next"),
    Field("ubSize", INT32, comment="all of UB; from key 300 on, one output buffer"),
    Field("ubFactor", INT32, comment="length of a full tile on axis ubIndex"),
    Field("ubTailFactor", INT32, comment="of the tail tile; 0 if there is none"),
    Field("ubTailTailFactor", INT32, comment="of the tail tile of a short piece"),
    Field("realCoreNum", INT16),
)
_BURSTS = (
    Field("blockCount", UINT16, comment="rows in one copy"),
    Field("blockLen", UINT32, comment="bytes that one row spans in the input"),
    Field("srcStride", UINT32, comment="input bytes from one row's start to the next"),
    Field("dstStride", UINT32),
)
_LOOPS = (
    Field("loop1Size", UINT16, comment="tile length on the third axis from the end"),
    Field("loop2Size", UINT16, comment="and on the fourth"),
    Field("loop1SrcStride", UINT32, comment="all four strides are in bytes"),
    Field("loop1DstStride", UINT16),
    Field("loop2SrcStride", UINT32),
    Field("loop2DstStride", UINT16),
)
_INPUT_BUFFER = Field("ubSizeInput", INT32, comment="bytes in one input buffer")


def _per_axis(rank: int) -> tuple[Field, ...]:
    return (
        Field("outputShape", INT64, rank),
        Field("begin", INT64, rank, "-10 - i stands for entry i of the begin tensor"),
        Field("strides", INT64, rank),
        Field("inputSteps", INT64, rank, "input items in this axis and those after"),
    )


BASE = TilingStruct(
    "SliceBaseTiling",
    (
        *_CUTS,
        Field("inputDims", INT16),
        Field("blkIndex", INT16, comment="the axis cut between blocks"),
        Field("ubIndex", INT16, comment="the axis cut between tiles"),
        *_per_axis(MAX_AXES),
        Field("rowsOffsetSteps", INT64, MAX_AXES, "output rows, counted likewise"),
    ),
)
_BASE = Field("base", BASE)
_MOVE = Field("move", TilingStruct("SliceMove", (*_BURSTS, *_LOOPS)))

MOVE = TilingStruct("SliceMoveTiling", (_BASE, _MOVE))
LAST_DIM = TilingStruct("SliceLastDimTiling", (_BASE,))
STAGED_MOVE = TilingStruct("SliceStagedMoveTiling", (_BASE, _MOVE, _INPUT_BUFFER))
TWO_DIM = TilingStruct(
    "SliceTwoDimTiling",
    (*_CUTS, Field("move", TilingStruct("SliceShortMove", _BURSTS)), *_per_axis(2)),
)
NDDMA = TilingStruct(
    "SliceNddmaTiling",
    (
        _BASE,
        Field("nddmaTotalNum", INT64, comment="items in a full tile"),
        _INPUT_BUFFER,
        Field("nddmaLoopSize", INT64, NDDMA_AXES, "outermost axis first"),
        Field("nddmaLoopSrcStride", INT64, NDDMA_AXES, "in items, without sign"),
        Field("nddmaLoopDstStride", INT64, NDDMA_AXES),
    ),
)
SIMT = TilingStruct(
    "SliceSimtTiling",
    (
        Field("isEmptyTensor", UINT16),
        Field("inputDims", INT16),
        *_per_axis(MAX_AXES)[1:3],
        Field("outputShapeProd", INT64, MAX_AXES, "items in this axis and those after"),
        Field("inputShapeProd", INT64, MAX_AXES),
    ),
)

_STRUCTS = {
    SliceKey.MOVE_ALIGN: MOVE,
    SliceKey.MOVE_ALIGN_LAST_DIM: LAST_DIM,
    SliceKey.NDDMA: NDDMA,
    SliceKey.NDDMA_LAST_DIM: NDDMA,
    SliceKey.MOVE_ALIGN_TWO_DIM: TWO_DIM,
    SliceKey.SIMT: SIMT,
    SliceKey.SIMT_BIG_SHAPE: SIMT,
    SliceKey.MOVE_ALIGN_GATHER: STAGED_MOVE,
    SliceKey.MOVE_ALIGN_UB2UB: STAGED_MOVE,
    SliceKey.NDDMA_GATHER: NDDMA,
    SliceKey.NDDMA_UB2UB: NDDMA,
}
