"""The planners' numbers and tables, which C++ reads instead of repeating."""

from typing import Any

from codegen.emit.host.spelling import enumerator, literal
from codegen.ir import dtypes, spec, steps, view
from codegen.ir.dtypes import DType
from codegen.layout import arithmetic, planes
from codegen.targets.cuda.copy import (
    channels,
    fill,
    pack,
    repeat,
    rows,
    select,
    staged,
    transpose,
)
from codegen.targets.cuda.index import gather_sweep, scatter_private, scatter_sorted
from codegen.targets.cuda.index.reduction import REDUCTIONS, shared_form
from codegen.targets.cuda.target import CudaTarget


def template_values() -> dict[str, Any]:
    return {
        "constants": _numbers(),
        "dtypes": [_describe(dtype) for dtype in dtypes.ALL],
        "of_size": {n: literal("DType", dtype) for n, dtype in dtypes.OF_SIZE.items()},
        "tiles": {
            "plain_tile": transpose.TILES,
            "overlapping_tile": transpose.OVERLAPPING_TILES,
        },
        "scatter_forms": {
            reduce: [_scatter_form(reduce, dtype) for dtype in dtypes.ALL]
            for reduce in REDUCTIONS
        },
        "fault_record_words": steps.FAULT_RECORD_BYTES // 8,
    }


def _numbers() -> dict[str, int]:
    target = CudaTarget()
    return {
        "kAlignment": view.ALIGNMENT,
        "kMaxRank": view.MAX_RANK,
        "kMaxBytes": view.MAX_BYTES,
        "kMaxBlocks": steps.MAX_BLOCKS,
        "kStandardRank": spec.STANDARD_RANK,
        "kLimit32": arithmetic.LIMIT_32,
        "kCachedBytes": target.cached_bytes,
        "kTunedFromBytes": target.tuned_from_bytes,
        "kSectorBytes": transpose.SECTOR_BYTES,
        "kLongSideBytes": planes.LONG_SIDE_BYTES,
        "kMaxSrcStep": planes.MAX_SRC_STEP,
        "kMaxPixelBytes": planes.MAX_PIXEL_BYTES,
        "kSmallPlaneBytes": select.SMALL_PLANE_BYTES,
        "kMinRepeats": select.MIN_REPEATS,
        "kLongRowBytes": fill.LONG_ROW_BYTES,
        "kMinRowBytes": rows.MIN_ROW_BYTES,
        "kPackMaxItems": pack.vec_size_of(dtypes.UINT8),
        "kMaxChannels": channels.MAX_CHANNELS,
        "kMaxGroupBytes": channels.MAX_GROUP_BYTES,
        "kRepeatMaxRowBytes": repeat.MAX_ROW_BYTES,
        "kRepeatMinRunBytes": repeat.MIN_RUN_BYTES,
        "kRepeatSharedBytes": repeat.RepeatSpec.shared_bytes,
        "kTransposeThreads": transpose.TransposeSpec.threads,
        "kStagedTileWords": staged.TILE_WORDS,
        "kStagedSharedBytes": staged.StagedSpec.shared_bytes,
        "kSweepMaxGapBytes": gather_sweep.MAX_GAP_BYTES,
        "kSweepBlocksPerMultiprocessor": gather_sweep.BLOCKS_PER_MULTIPROCESSOR,
        "kPrivateSharedBytes": scatter_private.SHARED_BYTES,
        "kPrivateMinUpdatesPerItem": scatter_private.MIN_UPDATES_PER_ITEM,
        "kPrivateBlocksPerMultiprocessor": scatter_private.BLOCKS_PER_MULTIPROCESSOR,
    }


def _describe(dtype: DType) -> dict[str, Any]:
    return {
        "name": dtype.name,
        "enumerator": enumerator(dtype.name),
        "size": dtype.itemsize,
        "kind": dtype.kind,
        "cell_bytes": scatter_private.cell_type(dtype).itemsize,
    }


def _scatter_form(reduce: str, dtype: DType) -> tuple[str, str, str]:
    reduce, dtype = shared_form(reduce, dtype)
    return (
        literal("Reduction", reduce),
        literal("DType", dtype),
        literal("bool", scatter_sorted.is_needed(dtype, reduce)),
    )
