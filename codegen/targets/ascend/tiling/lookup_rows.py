"""A lookup as Ascend kernels walk it: one stride for the batches, and one in a slice.

Its indices and its `slices` are dense. A column is a kernel's word in a slice.
"""

import math
from typing import Any

from codegen.ir.indexing import Bounds
from codegen.layout.axes import Axis, Pairing, numbered_axes
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.tiling.words import WIDEST_WORD


def has_single_strides(lookup: Lookup) -> bool:
    return len(_batch_axes(lookup)) <= 1 and len(_slice(lookup).axes) == 1


def is_contiguous(lookup: Lookup) -> bool:
    """Only then may a kernel's word differ from an item."""
    return _slice(lookup).has_contiguous_rows


def widest_word(lookup: Lookup) -> int:
    items = _slice(lookup).vec_size(lookup.slices_step, lookup.table_step)
    return min(WIDEST_WORD, items * lookup.table.dtype.itemsize)


def columns(lookup: Lookup, word: int) -> int:
    return lookup.one_slice.nbytes // word


def column_step(lookup: Lookup, word: int) -> int:
    return 1 if is_contiguous(lookup) else _slice(lookup).axes[0].src // word


def largest_count(lookup: Lookup, word: int) -> int:
    """A bound on every count and offset that a kernel forms."""
    last_word = lookup.table.span.nbytes // word - 1
    per_row = max(columns(lookup, word), lookup.depth)
    return max(last_word, lookup.rows * per_row, *lookup.indexed.shape)


def lookup_fields(lookup: Lookup, word: int, bounds: Bounds) -> dict[str, Any]:
    return {
        "rows": lookup.rows,
        "columns": columns(lookup, word),
        "extent": lookup.indexed.shape,
        "step": tuple(step // word for step in lookup.indexed.steps),
        "depth": lookup.depth,
        "clips": int(bounds == Bounds.CLIP),
    }


def batch_fields(lookup: Lookup, word: int) -> dict[str, Any]:
    batches = _batch_axes(lookup)
    return {
        "batchRows": math.prod(lookup.indices.shape[lookup.batch_dims : -1]),
        "batchStep": batches[0].dst // word if batches else 0,
    }


def _slice(lookup: Lookup) -> Pairing:
    """From the table to `slices`, whose dense order it keeps."""
    return Pairing.of(lookup.one_slice, lookup.table_slice)


def _batch_axes(lookup: Lookup) -> tuple[Axis, ...]:
    return numbered_axes(lookup.table.axes(0, lookup.batch_dims))
