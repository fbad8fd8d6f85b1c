"""SgTile: its result's shape, and its tiling."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from codegen.emit.cann.arguments import Tensor, Values, constant_items, view_of
from codegen.emit.cann.operator import ANY_WORD, Operator
from codegen.ir.dtypes import UINT8, DType
from codegen.ir.spec import STANDARD_RANK
from codegen.layout.axes import UNIT_AXIS, Pairing
from codegen.ops.tile import tiled_region, tiled_shape
from codegen.targets.ascend.copy_specs import NddmaCopy, RepeatCopy, RowCopy, SimtCopy
from codegen.targets.ascend.tiling.copy_plan import (
    CopyFields,
    Move,
    Mover,
    axis_fields,
    choose_move,
    largest_in_copy,
)
from codegen.targets.ascend.tiling.hardware import (
    SIMT_NARROW_LIMIT,
    AscendPlatform,
    blocks_for_threads,
    blocks_for_tiles,
)

# A repeated axis counts twice, so this is enough for any tile of rank 8.
MAX_MERGED_AXES = 16


class Arguments(NamedTuple):
    x: Tensor
    multiples: Values


class Key(IntEnum):
    ROWS = 1000
    REPEAT = 1001
    NDDMA = 1002
    THREADS = 1004
    WIDE_THREADS = 11004  # they count in 64 bits
    DEEP_THREADS = 21004  # and read their axes from UB


class Launch(NamedTuple):
    key: Key
    blocks: int
    fields: CopyFields


def result_shape(call: Arguments) -> tuple[int, ...]:
    reps = constant_items("multiples", call.multiples)
    if any(count < 0 for count in reps):
        raise ValueError(f"multiples is {reps}; every entry must be 0 or more")
    shape = tiled_shape(call.x.shape, reps)
    y = view_of("y", tuple(shape), UINT8)
    return y.shape


def plan_launch(call: Arguments, dtype: DType, platform: AscendPlatform) -> Launch:
    shape = result_shape(call)
    x, y = view_of("x", call.x.shape, dtype), view_of("y", shape, dtype)
    if y.size == 0:
        return Launch(Key.THREADS, 1, replace(axis_fields([UNIT_AXIS]), items=0))
    region = tiled_region(y, x, call.multiples.items)
    move = choose_move(Pairing.of(region.dst, region.src), platform)
    if len(move.words.axes) > MAX_MERGED_AXES:
        raise ValueError(
            f"x has shape {x.shape} and multiples is {call.multiples.items}, which"
            f" leaves over {MAX_MERGED_AXES} axes after merging; tile in two steps"
        )
    fields = move.fields
    if move.mover == Mover.THREADS:
        return Launch(_key_of(move), blocks_for_threads(fields.items, platform), fields)
    return Launch(_key_of(move), blocks_for_tiles(fields.tiles, platform), fields)


def _key_of(move: Move) -> Key:
    if move.mover == Mover.ROWS:
        return Key.ROWS
    if move.mover == Mover.REPEAT:
        return Key.REPEAT
    if move.mover == Mover.NDDMA:
        return Key.NDDMA
    if move.fields.rank > STANDARD_RANK:
        return Key.DEEP_THREADS
    is_wide = largest_in_copy(move.words) >= SIMT_NARROW_LIMIT
    return Key.WIDE_THREADS if is_wide else Key.THREADS


_X = np.arange(6, dtype=np.float32).reshape(2, 3)

OPERATOR = Operator(
    op="tile",
    summary="`y` is `x` repeated along each axis, as `numpy.tile(x, multiples)` does.",
    limits=(
        "`multiples` must be constant.",
        f"A call may keep {MAX_MERGED_AXES} axes after merging, where a repeated axis"
        " counts twice. Every call of rank 8 or less fits.",
    ),
    arguments=Arguments,
    shape_rule=result_shape,
    tiling_rule=plan_launch,
    kernels={
        Key.ROWS: RowCopy(rank=MAX_MERGED_AXES),
        Key.REPEAT: RepeatCopy(rank=MAX_MERGED_AXES),
        Key.NDDMA: NddmaCopy(rank=MAX_MERGED_AXES, dtype=ANY_WORD),
        Key.THREADS: SimtCopy(rank=STANDARD_RANK, dtype=ANY_WORD, offset_bits=32),
        Key.WIDE_THREADS: SimtCopy(rank=STANDARD_RANK, dtype=ANY_WORD, offset_bits=64),
        Key.DEEP_THREADS: SimtCopy(
            rank=MAX_MERGED_AXES, dtype=ANY_WORD, offset_bits=64
        ),
    },
    example={"x": _X, "multiples": [2, 3]},
    expected=np.tile(_X, (2, 3)),
    renames={"src": "x", "dst": "y"},
    # Its AxisTable has five columns of 8 bytes.
    simt_ub_bytes={Key.DEEP_THREADS: 5 * 8 * MAX_MERGED_AXES},
)
