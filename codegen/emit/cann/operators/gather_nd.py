"""SgGatherNd: its result's shape, and its tiling."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from codegen.emit.cann.arguments import Tensor
from codegen.emit.cann.lookups import (
    bounds_of,
    checked_lookup,
    idle_lookup,
    needs_wide_counts,
)
from codegen.emit.cann.operator import ANY_INDEX, ANY_WORD, Operator
from codegen.ir.dtypes import UINT8, DType
from codegen.ir.spec import STANDARD_RANK
from codegen.targets.ascend.lookup_specs import RowGather, SimtGather
from codegen.targets.ascend.tiling.hardware import (
    AscendPlatform,
    blocks_for_threads,
    blocks_for_tiles,
)
from codegen.targets.ascend.tiling.lookup_rows import (
    LookupFields,
    has_long_slices,
    lookup_fields,
    row_fields,
)


class Arguments(NamedTuple):
    x: Tensor
    indices: Tensor
    batch_dims: int = 0
    clip: int = 0


class Key(IntEnum):
    ROWS = 1101
    THREADS = 1102
    WIDE_THREADS = 11102  # they count in 64 bits


class Launch(NamedTuple):
    key: Key
    blocks: int
    fields: LookupFields


def result_shape(call: Arguments) -> tuple[int, ...]:
    lookup = checked_lookup(call.x, call.indices, call.batch_dims, UINT8)
    return lookup.slices.shape


def plan_launch(call: Arguments, dtype: DType, platform: AscendPlatform) -> Launch:
    lookup = checked_lookup(call.x, call.indices, call.batch_dims, dtype)
    bounds = bounds_of(call.clip, lookup)
    if lookup.slices.size == 0:
        lookup = idle_lookup(dtype)
    if has_long_slices(lookup):
        in_bytes = row_fields(lookup, 1, bounds, platform)
        return Launch(Key.ROWS, blocks_for_tiles(in_bytes.tiles, platform), in_bytes)
    key = Key.WIDE_THREADS if needs_wide_counts(lookup) else Key.THREADS
    blocks = blocks_for_threads(lookup.slices.size, platform)
    return Launch(key, blocks, lookup_fields(lookup, dtype.itemsize, bounds))


def _by_threads(bits: int) -> SimtGather:
    return SimtGather(
        rank=STANDARD_RANK, dtype=ANY_WORD, index_type=ANY_INDEX, offset_bits=bits
    )


_X = np.arange(12, dtype=np.float32).reshape(4, 3)

OPERATOR = Operator(
    op="gather_nd",
    summary=(
        "`y` holds the slices of `x` that the tuples on the last axis of `indices`"
        " select. The first `batch_dims` axes of both are walked together. A negative"
        " index counts from the end. A tuple out of range gives zeros, or with `clip` 1"
        " the nearest slice."
    ),
    limits=(f"A tuple has at most {STANDARD_RANK} indices.",),
    arguments=Arguments,
    shape_rule=result_shape,
    tiling_rule=plan_launch,
    kernels={
        Key.ROWS: RowGather(rank=STANDARD_RANK, index_type=ANY_INDEX),
        Key.THREADS: _by_threads(32),
        Key.WIDE_THREADS: _by_threads(64),
    },
    example={"x": _X, "indices": np.array([[2], [-1], [0]], np.int64)},
    expected=_X[[2, -1, 0]],
)
