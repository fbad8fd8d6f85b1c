"""Stage 4: the values of the tiling structs."""

from math import prod
from typing import Any

from codegen.ir.dtypes import UINT16, UINT32
from codegen.targets.ascend.tiling.hardware import GM_REACH, whole_blocks
from codegen.targets.ascend.tiling.slice_axes import Geometry
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES
from codegen.targets.ascend.tiling.slice_route import Route
from codegen.targets.ascend.tiling.slice_split import CoreSplit, TileSplit

Fields = dict[str, Any]

# The burst fields that a large input can overflow.
_NARROW_FIELDS = {
    UINT16: (
        "blockCount",
        "loop1Size",
        "loop2Size",
        "loop1DstStride",
        "loop2DstStride",
    ),
    UINT32: ("srcStride", "loop1SrcStride", "loop2SrcStride"),
}


def tile_shape(geometry: Geometry, tiles: TileSplit) -> tuple[int, ...]:
    return (tiles.length, *geometry.lengths[tiles.axis + 1 :])


def simt_fields(geometry: Geometry) -> Fields:
    empty = geometry.outputs_from[0] == 0

    def products(values: tuple[int, ...]) -> list[int]:
        return [*(() if empty else values), *[1] * MAX_AXES][:MAX_AXES]

    return _axis_fields(geometry) | {
        "isEmptyTensor": int(empty),
        "outputShapeProd": products(geometry.outputs_from),
        "inputShapeProd": products(geometry.inputs_from),
    }


def walk_fields(geometry: Geometry, cores: CoreSplit, tiles: TileSplit) -> Fields:
    """What every DMA kernel needs to find its tiles."""
    rows_from = [n // geometry.row.length for n in geometry.outputs_from[:-1]]
    return _axis_fields(geometry) | {
        "blkIndex": cores.axis,
        "blkFactor": cores.length,
        "blkTailFactor": cores.tail,
        "realCoreNum": cores.blocks,
        "ubIndex": tiles.axis,
        "ubFactor": tiles.length,
        "ubTailFactor": tiles.tail,
        "ubTailTailFactor": tiles.short_tail,
        "ubInLoopSteps": tiles.length * geometry.step(tiles.axis),
        "ubOutLoopSteps": tiles.length * geometry.outputs_from[tiles.axis + 1],
        "outputShape": geometry.lengths,
        "inputSteps": geometry.inputs_from[:-1],
        "rowsOffsetSteps": rows_from,
    }


def _axis_fields(geometry: Geometry) -> Fields:
    return {
        "inputDims": geometry.rank,
        "begin": [axis.begin for axis in geometry.axes],
        "strides": [axis.stride for axis in geometry.axes],
    }


def fit_bursts(geometry: Geometry, route: Route, tiles: TileSplit) -> TileSplit:
    """Drop the tile's outer axes until its burst fields fit their types."""
    while True:
        fields = burst_fields(geometry, route, tiles)
        if not any(
            fields[name] >> 8 * dtype.itemsize
            for dtype, names in _NARROW_FIELDS.items()
            for name in names
        ):
            return tiles
        tiles = TileSplit(tiles.axis + 1, geometry.lengths[tiles.axis + 1])


def burst_fields(geometry: Geometry, route: Route, tiles: TileSplit) -> Fields:
    shape = tile_shape(geometry, tiles)
    planes2, planes1, rows, columns = (1, 1, 1, *shape)[-4:]
    burst = ((columns - 1) * abs(geometry.row.stride) + 1) * geometry.itemsize
    plane = rows * whole_blocks(burst) if route.staged else whole_blocks(rows * burst)

    def source_step(from_end: int) -> int:
        inside = from_end <= len(shape)
        step = geometry.step(geometry.rank - from_end) if inside else 0
        return abs(step) * geometry.itemsize

    return {
        "blockCount": rows,
        "blockLen": burst,
        "srcStride": source_step(2),
        "dstStride": 0 if route.staged else burst,
        "loop1Size": planes1,
        "loop1SrcStride": source_step(3),
        "loop1DstStride": plane if len(shape) >= 3 else 0,
        "loop2Size": planes2,
        "loop2SrcStride": source_step(4),
        "loop2DstStride": planes1 * plane if len(shape) >= 4 else 0,
    }


def nddma_fields(geometry: Geometry, route: Route, tiles: TileSplit) -> Fields:
    shape, itemsize = tile_shape(geometry, tiles), geometry.itemsize
    source = [abs(geometry.step(axis)) for axis in range(tiles.axis, geometry.rank)]
    limit = GM_REACH // 2 if itemsize == 8 else GM_REACH  # 8 bytes move as two halves
    if max(source) >= limit:
        raise ValueError(
            f"the slice steps {max(source)} items at a time and NDDMA takes fewer than"
            f" {limit}; slice the outer axes separately, or use a smaller stride"
        )
    row = whole_blocks(shape[-1] * itemsize) // itemsize if route.staged else shape[-1]
    in_ub = (*shape[:-1], row)
    target = [prod(in_ub[axis + 1 :]) for axis in range(len(shape))]
    unused = [0] * (route.tile_axes - len(shape))
    return {
        "nddmaTotalNum": prod(shape),
        "nddmaLoopSize": [*unused, *shape],
        "nddmaLoopSrcStride": unused + source,
        "nddmaLoopDstStride": unused + target,
    }
