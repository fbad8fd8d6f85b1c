"""What gathers and scatters plan alike: the bounds check, and launches over rows."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from codegen.ir.indexing import Bounds
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.view import Pointer, View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.lookup_specs import CheckIndices
from codegen.targets.ascend.spec import AscendSpec, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.records import values_for


@contextlib.contextmanager
def checked_indices(
    program: Program[AscendTarget],
    x: View,
    indices: View,
    first_axis: int,
    bounds: Bounds,
) -> Iterator[View]:
    """Yields dense indices. A bad one raises before a caller's array is written."""
    extents = x.shape[first_axis : first_axis + indices.shape[-1]]
    dense = as_dense(program, indices)
    if indices.size == 0:
        yield dense
        return
    if bounds in (Bounds.RAISE, Bounds.DEFER):
        _launch_check(program, dense, extents, first_axis)
    waits = (
        [AwaitBounds(indices, extents, first_axis)] if bounds == Bounds.RAISE else []
    )
    if not program.out_is_new:
        program.steps += waits
    yield dense
    if program.out_is_new:
        program.steps += waits


def describe_slices(lookup: Lookup) -> str:
    layout = "contiguous" if lookup_rows.is_contiguous(lookup) else "strided"
    return f"slices are {lookup.one_slice.nbytes} {layout} bytes"


def thread_fields(spec: AscendSpec, lookup: Lookup, bounds: Bounds) -> dict[str, Any]:
    fields = lookup_rows.lookup_fields(lookup, spec.word_bytes, bounds)
    return values_for(spec.params, fields)


def launch_rows(
    program: Program[AscendTarget],
    spec: AscendSpec,
    pointers: tuple[Pointer, ...],
    lookup: Lookup,
    bounds: Bounds,
    why: str,
) -> None:
    """Launch a kernel that moves each slice by DMA."""
    tiled = lookup_rows.row_fields(
        lookup, spec.word_bytes, bounds, program.target.platform
    )
    shape = (tiled.tile_rows, tiled.tile_columns)
    launch_tiles(program, spec, pointers, values_for(spec.params, tiled), shape, why)


def _launch_check(
    program: Program[AscendTarget],
    indices: View,
    extents: tuple[int, ...],
    first_axis: int,
) -> None:
    rank = kernel_rank(program.target, len(extents))
    spec = CheckIndices(rank=rank, index_type=indices.dtype)
    pointers = (indices.pointer, FAULT_RECORD)
    rows = math.prod(indices.shape[:-1])
    tuples = {
        "rows": rows,
        "extent": extents,
        "depth": len(extents),
        "firstAxis": first_axis,
    }
    why = "all cores look for an index out of range"
    launch_threads(program, spec, pointers, tuples | {"reports": 0}, rows, why)
    why = "one thread reports the first such index, if there is one"
    launch_threads(program, spec, pointers, tuples | {"reports": 1}, 1, why)
