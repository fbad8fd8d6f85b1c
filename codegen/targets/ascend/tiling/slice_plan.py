"""The StridedSlice plan: the stages in order, and the key that they come to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from codegen.ir.dtypes import as_dtype
from codegen.ir.names import unknown_choice
from codegen.ir.options import as_integer, as_integers
from codegen.ir.slicing import Masks
from codegen.targets.ascend.tiling import slice_fields, slice_split
from codegen.targets.ascend.tiling.hardware import DEFAULT_PLATFORM, AscendPlatform
from codegen.targets.ascend.tiling.slice_axes import Geometry, resolve_axes
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.targets.ascend.tiling.slice_route import Engine, Route, choose_route
from codegen.targets.ascend.tiling.slice_split import Buffers, CoreSplit, TileSplit


@dataclass(frozen=True)
class SlicePlan:
    """How to launch StridedSlice: `blocks` blocks of kernel `key`, given `pack()`."""

    out_shape: tuple[int, ...]
    key: int
    blocks: int
    fields: dict[str, Any]  # the key's struct in order, nested structs flattened
    # How the stages got there. A SIMT plan has no splits and no buffers.
    geometry: Geometry = field(repr=False)
    route: Route = field(repr=False)
    cores: CoreSplit | None = field(default=None, repr=False)
    tiles: TileSplit | None = field(default=None, repr=False)
    buffers: Buffers | None = field(default=None, repr=False)

    def pack(self) -> bytes:
        """The tiling struct as the kernel reads it."""
        struct = SliceKey(self.key).struct
        return struct.pack(struct.nest(self.fields))


def plan_ascend_slice(
    shape: Sequence[int],
    dtype: object,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int] | None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    platform: AscendPlatform = DEFAULT_PLATFORM,
    non_const: Collection[str] = (),
) -> SlicePlan:
    """Tile a strided slice of a dense array as CANN does for Ascend arch35.

    `non_const` names the lists, "begin" or "end", that are known only at run time;
    only their length is used. A slice that cannot be planned raises ValueError, or
    IndexError for a shrunk axis's index.
    """
    if not isinstance(platform, AscendPlatform):
        raise TypeError(f"platform is {platform!r}; pass an AscendPlatform")
    itemsize = as_dtype(dtype).itemsize
    if itemsize > 8:
        raise ValueError(
            f"dtype is {as_dtype(dtype)} and tiling takes items of at most 8 bytes;"
            " plan it as float64 with a last axis of 2"
        )
    begin = as_integers("begin", begin)
    masks = Masks(
        as_integer("begin_mask", begin_mask),
        as_integer("end_mask", end_mask),
        as_integer("ellipsis_mask", ellipsis_mask),
        as_integer("new_axis_mask", new_axis_mask),
        as_integer("shrink_axis_mask", shrink_axis_mask),
    )
    out_shape, axes = resolve_axes(
        _checked_shape(shape),
        begin,
        as_integers("end", end),
        (1,) * len(begin) if strides is None else as_integers("strides", strides),
        masks,
        _checked_non_const(non_const),
    )
    geometry = Geometry(axes, itemsize)
    route = choose_route(geometry, platform.cache_line)
    plan_route = _plan_simt if route.engine is Engine.SIMT else _plan_dma
    plan = plan_route(out_shape, geometry, route, platform)
    plan.pack()  # refuses a value that its field would cut short
    return plan


def _checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    shape = as_integers("shape", shape)
    if any(size < 0 for size in shape):
        raise ValueError(f"shape is {shape}; use lengths of 0 or more")
    if max((prod(shape), *shape)) >= 1 << 63:
        raise ValueError(f"shape is {shape}; tiling counts fewer than 2^63 items")
    return shape or (1,)  # CANN has no rank 0


def _checked_non_const(non_const: Collection[str]) -> tuple[str, ...]:
    names = (non_const,) if isinstance(non_const, str) else tuple(non_const)
    for name in names:
        if name not in ("begin", "end"):
            raise ValueError(unknown_choice("non_const entry", name, ("begin", "end")))
    return names


def _plan_simt(
    out_shape: tuple[int, ...],
    geometry: Geometry,
    route: Route,
    platform: AscendPlatform,
) -> SlicePlan:
    values = slice_fields.simt_fields(geometry)
    big = geometry.is_big and not values["isEmptyTensor"]
    key = SliceKey.SIMT_BIG_SHAPE if big else SliceKey.SIMT
    fields = key.struct.flatten(values)
    return SlicePlan(out_shape, key.value, platform.cores, fields, geometry, route)


def _plan_dma(
    out_shape: tuple[int, ...],
    geometry: Geometry,
    route: Route,
    platform: AscendPlatform,
) -> SlicePlan:
    cores = slice_split.split_cores(geometry, route, platform.cores)
    buffers = slice_split.size_buffers(geometry, route, platform)
    needed = sum(map(prod, slice_split.ub_allocations(route, buffers).values()))
    if needed > platform.ub_bytes:
        raise ValueError(
            f"ub_bytes is {platform.ub_bytes}, and with a cache_line of"
            f" {platform.cache_line} the buffers need {needed}; use a larger buffer"
        )
    tiles = slice_split.split_tiles(geometry, route, cores, buffers, platform)
    if route.engine is Engine.BURST:
        tiles = slice_fields.fit_bursts(geometry, route, tiles)
        values = slice_fields.burst_fields(geometry, route, tiles)
    else:
        values = slice_fields.nddma_fields(geometry, route, tiles)
    values |= slice_fields.walk_fields(geometry, cores, tiles)
    values["ubSize"] = buffers.output if route.staged else platform.ub_bytes
    values["ubSizeInput"] = buffers.input if route.staged else 0

    key = _dma_key(route, geometry.rank, geometry.rank - tiles.axis)
    fields = key.struct.flatten(values)
    stages = (geometry, route, cores, tiles, buffers)
    return SlicePlan(out_shape, key.value, cores.blocks, fields, *stages)


def _dma_key(route: Route, rank: int, tile_rank: int) -> SliceKey:
    if route.engine is Engine.NDDMA:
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
