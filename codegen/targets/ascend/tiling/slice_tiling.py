"""StridedSlice's tiling: the stages in order, and the key that they come to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from codegen.ir.slicing import Subscript
from codegen.targets.ascend.tiling import slice_fields, slice_split
from codegen.targets.ascend.tiling.hardware import AscendPlatform
from codegen.targets.ascend.tiling.slice_axes import (
    SATURATED,
    Geometry,
    RunTime,
    merged_axes,
    resolve_known,
)
from codegen.targets.ascend.tiling.slice_fields import SliceFields
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.targets.ascend.tiling.slice_route import Engine, Route, choose_route
from codegen.targets.ascend.tiling.slice_split import DmaSplit


@dataclass(frozen=True)
class SliceTiling:
    key: SliceKey
    blocks: int
    fields: SliceFields
    # How the stages got there.
    out_shape: tuple[int, ...]
    geometry: Geometry
    route: Route
    split: DmaSplit | None = None


def tile_slice(
    shape: Sequence[int],
    itemsize: int,
    subscript: Subscript,
    run_time: RunTime,
    platform: AscendPlatform,
) -> SliceTiling:
    """For a dense input whose items have at most 8 bytes."""
    if any(size < 0 for size in shape):
        raise ValueError(f"shape is {tuple(shape)}; use lengths of 0 or more")
    if max([math.prod(shape), *shape]) >= SATURATED:
        raise ValueError(
            f"shape is {tuple(shape)}; tiling counts fewer than 2^63 - 1 items"
        )
    sizes = tuple(shape) if shape else (1,)  # CANN has no rank 0
    slicing = resolve_known(sizes, subscript, run_time)
    axes = merged_axes(sizes, slicing, subscript, run_time)
    geometry = Geometry(axes, itemsize)
    route = choose_route(geometry, platform.cache_line)
    fields = slice_fields.common_fields(geometry)
    if route.engine == Engine.SIMT:
        is_big = geometry.is_big and not geometry.is_empty
        key = SliceKey.SIMT_BIG_SHAPE if is_big else SliceKey.SIMT
        fields = replace(fields, simt=slice_fields.simt_fields(geometry))
        return SliceTiling(key, platform.cores, fields, slicing.shape, geometry, route)

    split = slice_split.split_for_dma(geometry, route, platform)
    if route.engine == Engine.BURST:
        tiles = slice_fields.fit_bursts(geometry, route, split.tiles)
        split = replace(split, tiles=tiles)
        bursts = slice_fields.burst_fields(geometry, route, tiles)
        fields = replace(fields, bursts=bursts)
    else:
        nddma = slice_fields.nddma_fields(geometry, route, split.tiles)
        fields = replace(fields, nddma=nddma)
    walk = slice_fields.walk_fields(geometry, route, split, platform.ub_bytes)
    key = _dma_key(route, geometry.rank, geometry.rank - split.tiles.axis)
    fields = replace(fields, walk=walk)
    blocks = split.cores.blocks
    return SliceTiling(key, blocks, fields, slicing.shape, geometry, route, split)


def _dma_key(route: Route, rank: int, tile_rank: int) -> SliceKey:
    if route.engine == Engine.NDDMA:
        if route.staged:
            return SliceKey.NDDMA_GATHER if route.gathers else SliceKey.NDDMA_UB2UB
        return SliceKey.NDDMA_LAST_DIM if tile_rank == 1 else SliceKey.NDDMA
    if route.gathers:
        return SliceKey.MOVE_ALIGN_GATHER
    if route.staged:
        return SliceKey.MOVE_ALIGN_UB2UB
    if tile_rank == 1:
        return SliceKey.MOVE_ALIGN_LAST_DIM
    return SliceKey.MOVE_ALIGN_TWO_DIM if rank == 2 else SliceKey.MOVE_ALIGN
