"""What gathers and scatters plan alike: the bounds check, and launches over rows."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from codegen.ir.indexing import Bounds
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.view import Pointer, View
from codegen.layout.arithmetic import ceil_div
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.lookup_specs import CheckIndices
from codegen.targets.ascend.spec import AscendSpec, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.copy_tiles import cut_rows
from codegen.targets.ascend.tiling.hardware import tile_budget, whole_blocks

# The scalar unit starts one DMA for each row, so a row must be long to pay for it.
LONG_SLICE_BYTES = 256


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


def has_long_slices(lookup: Lookup) -> bool:
    is_long = lookup.one_slice.nbytes >= LONG_SLICE_BYTES
    return is_long and lookup_rows.is_contiguous(lookup)


def thread_fields(lookup: Lookup, word: int, bounds: Bounds) -> dict[str, Any]:
    """For a SIMT kernel, which can step through a slice."""
    fields = lookup_rows.lookup_fields(lookup, word, bounds)
    return fields | {"columnStep": lookup_rows.column_step(lookup, word)}


def launch_rows(
    program: Program[AscendTarget],
    spec: AscendSpec,
    pointers: tuple[Pointer, ...],
    lookup: Lookup,
    bounds: Bounds,
    why: str,
) -> None:
    """Launch a kernel that moves each slice by DMA."""
    word, slice_bytes = spec.word_bytes, lookup.one_slice.nbytes
    # A short row still takes a whole block of the buffer.
    total_bytes = lookup.rows * whole_blocks(slice_bytes)
    budget = tile_budget(total_bytes, program.target.platform)
    rows, row_bytes = cut_rows(lookup.rows, slice_bytes, budget)
    columns = row_bytes // word
    fields = {
        **lookup_rows.lookup_fields(lookup, word, bounds),
        **lookup_rows.batch_fields(lookup, word),
        "tiles": ceil_div(lookup.rows, rows) * ceil_div(slice_bytes, row_bytes),
        "tileRows": rows,
        "tileColumns": columns,
        "bufferBytes": rows * whole_blocks(row_bytes),
    }
    launch_tiles(program, spec, pointers, fields, (rows, columns), why)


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
