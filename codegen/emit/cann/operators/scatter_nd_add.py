"""SgScatterNdAdd: its result's shape, and its tiling."""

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
from codegen.emit.cann.operator import ANY_INDEX, Operator
from codegen.ir.dtypes import FLOAT16, FLOAT32, UINT8, DType
from codegen.ir.spec import STANDARD_RANK
from codegen.targets.ascend.lookup_specs import RowAdd, SimtAdd
from codegen.targets.ascend.tiling.hardware import (
    AscendPlatform,
    blocks_for_threads,
    blocks_for_tiles,
)
from codegen.targets.ascend.tiling.lookup_rows import (
    DMA_ADD_TYPES,
    THREAD_ADD_TYPES,
    LookupFields,
    adds_by_dma,
    lookup_fields,
    row_fields,
)


class Arguments(NamedTuple):
    x: Tensor
    indices: Tensor
    updates: Tensor
    clip: int = 0


class Key(IntEnum):
    ROWS = 1200
    THREADS = 1201
    WIDE_THREADS = 11201  # they count in 64 bits


class Launch(NamedTuple):
    key: Key
    blocks: int
    fields: LookupFields


def result_shape(call: Arguments) -> tuple[int, ...]:
    lookup = checked_lookup(call.x, call.indices, 0, UINT8)
    if call.updates.shape != lookup.slices.shape:
        raise ValueError(
            f"updates has shape {call.updates.shape}; pass one of shape"
            f" {lookup.slices.shape}, which is what indices selects"
        )
    return call.x.shape


def plan_launch(call: Arguments, dtype: DType, platform: AscendPlatform) -> Launch:
    result_shape(call)
    lookup = checked_lookup(call.x, call.indices, 0, dtype)
    bounds = bounds_of(call.clip, lookup)
    if lookup.slices.size == 0 or lookup.table.size == 0:
        lookup = idle_lookup(dtype)
    if adds_by_dma(lookup):
        tiled = row_fields(lookup, dtype.itemsize, bounds, platform)
        return Launch(Key.ROWS, blocks_for_tiles(tiled.tiles, platform), tiled)
    key = Key.WIDE_THREADS if needs_wide_counts(lookup) else Key.THREADS
    blocks = blocks_for_threads(lookup.slices.size, platform)
    return Launch(key, blocks, lookup_fields(lookup, dtype.itemsize, bounds))


def _by_threads(bits: int) -> SimtAdd:
    return SimtAdd(
        rank=STANDARD_RANK, dtype=FLOAT32, index_type=ANY_INDEX, offset_bits=bits
    )


_X = np.arange(12, dtype=np.float32).reshape(4, 3)
_UPDATES = np.full((3, 3), 100, np.float32)

OPERATOR = Operator(
    op="scatter_nd_add",
    summary=(
        "It adds `updates` to the slices of `x` that the tuples on the last axis of"
        " `indices` select, in place. A negative index counts from the end. A tuple out"
        " of range is skipped, or with `clip` 1 adds to the nearest slice."
    ),
    limits=(
        f"A tuple has at most {STANDARD_RANK} indices.",
        "`x` must be contiguous, and `updates` is not broadcast.",
        "The adds are atomic and in no fixed order, so float sums may vary.",
    ),
    arguments=Arguments,
    shape_rule=result_shape,
    tiling_rule=plan_launch,
    kernels={
        Key.ROWS: RowAdd(rank=STANDARD_RANK, dtype=FLOAT16, index_type=ANY_INDEX),
        Key.THREADS: _by_threads(32),
        Key.WIDE_THREADS: _by_threads(64),
    },
    example={
        "x": _X,
        "indices": np.array([[3], [0], [-1]], np.int64),
        "updates": _UPDATES,
    },
    expected=_X + np.array([[100], [0], [0], [200]], np.float32),
    types=tuple(dict.fromkeys((*DMA_ADD_TYPES, *THREAD_ADD_TYPES))),
    in_place=True,
    renames={"half": "DmaTerm", "float": "ThreadTerm"},
    partial_types={"DmaTerm": DMA_ADD_TYPES, "ThreadTerm": THREAD_ADD_TYPES},
)
