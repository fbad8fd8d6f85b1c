"""`plan_ascend_slice`: StridedSlice's tiling, for a caller in Python."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from codegen.ir.dtypes import as_dtype
from codegen.ir.names import unknown_choice
from codegen.ir.options import as_integer, as_integers
from codegen.ir.slicing import Masks, Subscript
from codegen.targets.ascend.tiling.hardware import DEFAULT_PLATFORM, AscendPlatform
from codegen.targets.ascend.tiling.records import values_for
from codegen.targets.ascend.tiling.slice_axes import RunTime
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.targets.ascend.tiling.slice_tiling import SliceTiling, tile_slice


@dataclass(frozen=True)
class SlicePlan:
    """How to launch StridedSlice: `blocks` blocks of kernel `key`, given `pack()`."""

    out_shape: tuple[int, ...]
    key: int
    blocks: int
    fields: dict[str, Any]  # the key's struct in order, nested structs flattened
    tiling: SliceTiling = field(repr=False)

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
    subscript = Subscript(
        begin,
        as_integers("end", end),
        (1,) * len(begin) if strides is None else as_integers("strides", strides),
        masks,
    )
    shape, run_time = as_integers("shape", shape), _run_time(non_const)
    tiling = tile_slice(shape, itemsize, subscript, run_time, platform)
    struct = tiling.key.struct
    fields = struct.flatten(values_for(struct, tiling.fields))
    plan = SlicePlan(tiling.out_shape, tiling.key.value, tiling.blocks, fields, tiling)
    plan.pack()  # refuses a value that its field would cut short
    return plan


def _run_time(non_const: Collection[str]) -> RunTime:
    names = (non_const,) if isinstance(non_const, str) else tuple(non_const)
    for name in names:
        if name not in RunTime._fields:
            raise ValueError(unknown_choice("non_const entry", name, RunTime._fields))
    return RunTime("begin" in names, "end" in names)
