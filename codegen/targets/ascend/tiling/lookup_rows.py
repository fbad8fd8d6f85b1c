"""A lookup as Ascend kernels walk it: one stride for the batches, and one in a slice.

Its indices and its `slices` are dense. A column is a kernel's word in a slice.
"""

import math
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.indexing import Bounds
from codegen.ir.view import times
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Axis, Pairing, numbered_axes
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.tiling.hardware import (
    AscendPlatform,
    cut_rows,
    tile_budget,
    whole_blocks,
)
from codegen.targets.ascend.tiling.words import WIDEST_WORD

# The scalar unit starts one DMA for each row, so a row must be long to pay for it.
LONG_SLICE_BYTES = 256
# What SetAtomicAdd takes.
DMA_ADD_TYPES = (
    dtypes.INT8,
    dtypes.INT16,
    dtypes.INT32,
    dtypes.FLOAT16,
    dtypes.BFLOAT16,
    dtypes.FLOAT32,
)
# What asc_atomic_add takes.
THREAD_ADD_TYPES = (
    dtypes.INT32,
    dtypes.UINT32,
    dtypes.INT64,
    dtypes.UINT64,
    dtypes.FLOAT16,
    dtypes.BFLOAT16,
    dtypes.FLOAT32,
)


@dataclass(frozen=True)
class LookupFields:
    """Each kernel's struct has some of these. Only a DMA kernel has tiles."""

    rows: int
    columns: int
    extent: tuple[int, ...]
    step: tuple[int, ...]
    depth: int
    clips: int
    skips: int
    column_step: int
    batch_rows: int
    batch_step: int
    tiles: int = 0
    tile_rows: int = 0
    tile_columns: int = 0
    buffer_bytes: int = 0


def has_single_strides(lookup: Lookup) -> bool:
    return len(_batch_axes(lookup)) <= 1 and len(_slice_pairing(lookup).axes) == 1


def is_contiguous(lookup: Lookup) -> bool:
    """Only then may a kernel's word differ from an item."""
    return _slice_pairing(lookup).has_contiguous_rows


def has_long_slices(lookup: Lookup) -> bool:
    return lookup.one_slice.nbytes >= LONG_SLICE_BYTES and is_contiguous(lookup)


def adds_by_dma(lookup: Lookup) -> bool:
    """Short slices do so only if threads cannot add their dtype."""
    dtype = lookup.table.dtype
    if dtype not in DMA_ADD_TYPES or not is_contiguous(lookup):
        return False
    return has_long_slices(lookup) or dtype not in THREAD_ADD_TYPES


def widest_word(lookup: Lookup) -> int:
    items = _slice_pairing(lookup).vec_size(lookup.slices_step, lookup.table_step)
    return min(WIDEST_WORD, items * lookup.table.dtype.itemsize)


def columns(lookup: Lookup, word: int) -> int:
    return lookup.one_slice.nbytes // word


def largest_count(lookup: Lookup, word: int) -> int:
    """A bound on every count and offset that a kernel forms."""
    last_word = lookup.table.span.nbytes // word - 1
    per_row = max(columns(lookup, word), lookup.depth)
    return max([last_word, lookup.rows * per_row, *lookup.indexed.shape])


def lookup_fields(lookup: Lookup, word: int, bounds: Bounds) -> LookupFields:
    """For a SIMT kernel, which can step through a slice."""
    batches = _batch_axes(lookup)
    within = _slice_pairing(lookup).axes[0].src // word
    return LookupFields(
        rows=lookup.rows,
        columns=columns(lookup, word),
        extent=lookup.indexed.shape,
        step=tuple(step // word for step in lookup.indexed.steps),
        depth=lookup.depth,
        clips=int(bounds == Bounds.CLIP),
        skips=int(lookup.skips_negative),
        column_step=1 if is_contiguous(lookup) else within,
        batch_rows=math.prod(lookup.indices.shape[lookup.batch_dims : -1]),
        batch_step=batches[0].dst // word if batches else 0,
    )


def row_fields(
    lookup: Lookup, word: int, bounds: Bounds, platform: AscendPlatform
) -> LookupFields:
    """For a kernel that moves each slice by DMA."""
    slice_bytes = lookup.one_slice.nbytes
    # A short row still takes a whole block of the buffer.
    budget = tile_budget(times(lookup.rows, whole_blocks(slice_bytes)), platform)
    cut = cut_rows(max(lookup.rows, 1), slice_bytes, budget)
    return replace(
        lookup_fields(lookup, word, bounds),
        tiles=ceil_div(lookup.rows, cut.rows) * ceil_div(slice_bytes, cut.width),
        tile_rows=cut.rows,
        tile_columns=cut.width // word,
        buffer_bytes=cut.buffer_bytes,
    )


def _slice_pairing(lookup: Lookup) -> Pairing:
    """From the table to `slices`, whose dense order it keeps."""
    return Pairing.of(lookup.one_slice, lookup.table_slice)


def _batch_axes(lookup: Lookup) -> tuple[Axis, ...]:
    return numbered_axes(lookup.table.axes(0, lookup.batch_dims))
