"""Stage 4: the values of the tiling structs, under CANN's names for them."""

import math
from dataclasses import dataclass

from codegen.ir.view import times
from codegen.targets.ascend.tiling.hardware import GM_REACH, whole_blocks
from codegen.targets.ascend.tiling.slice_axes import SATURATED, Geometry
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES
from codegen.targets.ascend.tiling.slice_route import Route
from codegen.targets.ascend.tiling.slice_split import DmaSplit, TileSplit


@dataclass(frozen=True)
class SimtFields:
    is_empty_tensor: int
    output_shape_prod: tuple[int, ...]
    input_shape_prod: tuple[int, ...]


@dataclass(frozen=True)
class WalkFields:
    """What every DMA kernel needs to find its tiles."""

    blk_index: int
    blk_factor: int
    blk_tail_factor: int
    real_core_num: int
    ub_index: int
    ub_factor: int
    ub_tail_factor: int
    ub_tail_tail_factor: int
    ub_in_loop_steps: int
    ub_out_loop_steps: int
    ub_size: int
    ub_size_input: int
    output_shape: tuple[int, ...]
    input_steps: tuple[int, ...]
    rows_offset_steps: tuple[int, ...]


@dataclass(frozen=True)
class BurstFields:
    block_count: int
    block_len: int
    src_stride: int
    dst_stride: int
    loop1_size: int
    loop1_src_stride: int
    loop1_dst_stride: int
    loop2_size: int
    loop2_src_stride: int
    loop2_dst_stride: int

    @property
    def fit_their_types(self) -> bool:
        """A large input can overflow these."""
        counts = max(self.block_count, self.loop1_size, self.loop2_size)
        in_ub = max(self.loop1_dst_stride, self.loop2_dst_stride)
        in_gm = max(self.src_stride, self.loop1_src_stride, self.loop2_src_stride)
        return max(counts, in_ub) < 1 << 16 and in_gm < 1 << 32


@dataclass(frozen=True)
class NddmaFields:
    nddma_total_num: int
    nddma_loop_size: tuple[int, ...]
    nddma_loop_src_stride: tuple[int, ...]
    nddma_loop_dst_stride: tuple[int, ...]


@dataclass(frozen=True)
class SliceFields:
    """It has the parts that its key's struct takes."""

    input_dims: int
    begin: tuple[int, ...]
    strides: tuple[int, ...]
    simt: SimtFields | None = None
    walk: WalkFields | None = None
    bursts: BurstFields | None = None
    nddma: NddmaFields | None = None


def tile_shape(geometry: Geometry, tiles: TileSplit) -> tuple[int, ...]:
    return (tiles.length, *geometry.lengths[tiles.axis + 1 :])


def common_fields(geometry: Geometry) -> SliceFields:
    begin = tuple(axis.begin for axis in geometry.axes)
    strides = tuple(axis.stride for axis in geometry.axes)
    return SliceFields(geometry.rank, begin, strides)


def simt_fields(geometry: Geometry) -> SimtFields:
    if geometry.is_empty:
        return SimtFields(1, (1,) * MAX_AXES, (1,) * MAX_AXES)
    outputs = tuple(geometry.outputs_from(n) for n in range(MAX_AXES))
    inputs = tuple(geometry.inputs_from(n) for n in range(MAX_AXES))
    return SimtFields(0, outputs, inputs)


def walk_fields(
    geometry: Geometry, route: Route, split: DmaSplit, ub_bytes: int
) -> WalkFields:
    cores, tiles, axes = split.cores, split.tiles, range(geometry.rank)
    stride = geometry.axes[tiles.axis].stride
    advance = times(tiles.length, geometry.distance(tiles.axis))
    if advance == SATURATED:
        raise ValueError(
            f"with a stride of {stride}, tiles are 2^63 items apart or more;"
            " use a smaller stride"
        )
    return WalkFields(
        blk_index=cores.axis,
        blk_factor=cores.length,
        blk_tail_factor=cores.tail,
        real_core_num=cores.blocks,
        ub_index=tiles.axis,
        ub_factor=tiles.length,
        ub_tail_factor=tiles.tail,
        ub_tail_tail_factor=tiles.short_tail,
        ub_in_loop_steps=-advance if stride < 0 else advance,
        ub_out_loop_steps=tiles.length * geometry.outputs_from(tiles.axis + 1),
        ub_size=split.buffers.output if route.staged else ub_bytes,
        ub_size_input=split.buffers.input if route.staged else 0,
        output_shape=geometry.lengths,
        input_steps=tuple(geometry.inputs_from(n) for n in axes),
        rows_offset_steps=tuple(math.prod(geometry.lengths[n:-1]) for n in axes),
    )


def fit_bursts(geometry: Geometry, route: Route, tiles: TileSplit) -> TileSplit:
    """Drop the tile's outer axes until its burst fields fit their types."""
    while not burst_fields(geometry, route, tiles).fit_their_types:
        tiles = TileSplit(tiles.axis + 1, geometry.lengths[tiles.axis + 1])
    return tiles


def burst_fields(geometry: Geometry, route: Route, tiles: TileSplit) -> BurstFields:
    shape = tile_shape(geometry, tiles)
    # Innermost first, with a length of 1 and a step of 0 outside the tile.
    lengths = (*shape[::-1], 1, 1, 1)
    inside = range(geometry.rank - 1, tiles.axis - 1, -1)
    steps = (*[geometry.bytes_of(geometry.distance(n)) for n in inside], 0, 0, 0)
    rows = lengths[1]
    burst = geometry.bytes_of((lengths[0] - 1) * geometry.row.spacing + 1)
    plane = rows * whole_blocks(burst) if route.staged else whole_blocks(rows * burst)
    return BurstFields(
        block_count=rows,
        block_len=burst,
        src_stride=steps[1],
        dst_stride=0 if route.staged else burst,
        loop1_size=lengths[2],
        loop1_src_stride=steps[2],
        loop1_dst_stride=plane if len(shape) >= 3 else 0,
        loop2_size=lengths[3],
        loop2_src_stride=steps[3],
        loop2_dst_stride=lengths[2] * plane if len(shape) >= 4 else 0,
    )


def nddma_fields(geometry: Geometry, route: Route, tiles: TileSplit) -> NddmaFields:
    shape, itemsize = tile_shape(geometry, tiles), geometry.itemsize
    source = [geometry.distance(n) for n in range(tiles.axis, geometry.rank)]
    limit = GM_REACH // 2 if itemsize == 8 else GM_REACH  # 8 bytes move as two halves
    if max(source) >= limit:
        raise ValueError(
            f"the slice steps {max(source)} items at a time and NDDMA takes fewer than"
            f" {limit}; slice the outer axes separately, or use a smaller stride"
        )
    row = whole_blocks(shape[-1] * itemsize) // itemsize if route.staged else shape[-1]
    in_ub = (*shape[:-1], row)
    target = [math.prod(in_ub[n + 1 :]) for n in range(len(shape))]
    unused = (0,) * (route.tile_axes - len(shape))
    return NddmaFields(
        math.prod(shape), (*unused, *shape), (*unused, *source), (*unused, *target)
    )
