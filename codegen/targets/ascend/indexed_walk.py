"""A lookup as the general kernels walk it: along the axes of all that it selects."""

from dataclasses import replace
from typing import Any

from codegen.ir import dtypes
from codegen.ir.indexing import Bounds
from codegen.ir.view import View
from codegen.layout.arithmetic import alignment
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.tiling.words import WIDEST_WORD
from codegen.targets.ascend.walk_specs import item_code


def table_and_indices(lookup: Lookup) -> tuple[View, View]:
    """In the shape of `slices`: each item's tuple, and where in x it leads from."""
    table, indices, shape = lookup.table, lookup.indices, lookup.slices.shape
    rows, within = indices.rank - 1, lookup.table_slice.strides
    between = table.strides[: lookup.batch_dims] + (0,) * (rows - lookup.batch_dims)
    return (
        table.with_axes(shape, between + within),
        indices.with_axes(shape, indices.strides[:rows] + (0,) * len(within)),
    )


def tuple_fields(lookup: Lookup, bounds: Bounds) -> dict[str, Any]:
    return {
        "indexedExtent": lookup.indexed.shape,
        "indexedStep": lookup.indexed.steps,
        "tupleStep": lookup.indices.steps[-1],
        "depth": lookup.depth,
        "indexType": item_code(lookup.indices.dtype),
        "clips": int(bounds == Bounds.CLIP),
        "skips": int(lookup.skips_negative),
    }


def in_words(lookup: Lookup) -> Lookup:
    """For items that are only moved: as the widest integers that their rows hold."""
    table, slices, size = lookup.table, lookup.slices, lookup.table.dtype.itemsize
    word = size
    if lookup.table_slice.rank and table.strides[-1] == slices.strides[-1] == size:
        steps = (*table.steps[:-1], *slices.steps[:-1])
        edges = [table.shape[-1] * size, table.offset, slices.offset, *steps]
        word = alignment(edges, WIDEST_WORD)
    return replace(lookup, table=_as_words(table, word), slices=_as_words(slices, word))


def _as_words(view: View, word: int) -> View:
    if word != view.dtype.itemsize:
        words = view.shape[-1] * view.dtype.itemsize // word
        view = view.with_axes((*view.shape[:-1], words), (*view.strides[:-1], word))
    return replace(view, dtype=dtypes.OF_SIZE[word])
