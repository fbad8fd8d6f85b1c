"""What the gather and the scatter operator plan alike."""

from codegen.emit.cann.arguments import Tensor, view_of
from codegen.ir.dtypes import INT64, DType
from codegen.ir.indexing import Bounds, slices_shape
from codegen.ir.spec import STANDARD_RANK
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.tiling.hardware import SIMT_NARROW_LIMIT
from codegen.targets.ascend.tiling.lookup_rows import largest_count


def checked_lookup(x: Tensor, indices: Tensor, batch_dims: int, dtype: DType) -> Lookup:
    table = view_of("x", x.shape, dtype)
    tuples = view_of("indices", indices.shape, INT64)  # only their shape matters here
    shape = slices_shape(table, tuples, batch_dims)
    if indices.shape[-1] > STANDARD_RANK:
        raise ValueError(
            f"indices has shape {indices.shape}; its last axis may be at most"
            f" {STANDARD_RANK}, so merge some axes of x"
        )
    slices = view_of("the selection", shape, dtype)
    return Lookup(table, tuples, slices, batch_dims)


def idle_lookup(dtype: DType) -> Lookup:
    """A kernel is launched even if there is nothing to do. This gives it no batch."""
    table, slices = View.dense([0, 1], dtype), View.dense([0], dtype)
    return Lookup(table, View.dense([0, 1], INT64), slices, batch_dims=1)


def bounds_of(clip: int, lookup: Lookup) -> Bounds:
    """An empty axis has no index to clip to."""
    if clip not in (0, 1):
        raise ValueError(f"clip is {clip}; use 0 or 1")
    return Bounds.CLIP if clip == 1 and lookup.table.size > 0 else Bounds.DROP


def needs_wide_counts(lookup: Lookup) -> bool:
    return largest_count(lookup, lookup.table.dtype.itemsize) >= SIMT_NARROW_LIMIT
