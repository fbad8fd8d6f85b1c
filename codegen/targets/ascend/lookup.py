"""What gathers and scatters plan alike: the bounds check, and launches over rows."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.view import Pointer, View
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.copy import as_dense
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.lookup_specs import CheckIndices
from codegen.targets.ascend.spec import AscendSpec, kernel_rank
from codegen.targets.ascend.tiling.copy_tiles import cut_rows
from codegen.targets.ascend.tiling.hardware import tile_budget, whole_blocks
from codegen.targets.ascend.tiling.lookup import Lookup

# The scalar unit starts one DMA for each row, so a row must be long to pay for it.
LONG_SLICE_BYTES = 256


@contextlib.contextmanager
def checked_indices(
    program: Program, x: View, indices: View, first_axis: int, bounds: str
) -> Iterator[View]:
    """Yields dense indices. A bad one raises before a caller's array is written."""
    extents = x.shape[first_axis : first_axis + indices.shape[-1]]
    dense = as_dense(program, indices)
    if indices.size == 0:
        yield dense
        return
    if bounds in ("raise", "defer"):
        _launch_check(program, dense, extents, first_axis)
    waits = [AwaitBounds(indices, extents, first_axis)] if bounds == "raise" else []
    if not program.out_is_new:
        program.steps += waits
    yield dense
    if program.out_is_new:
        program.steps += waits


def lookup_fields(lookup: Lookup, bounds: str) -> dict[str, Any]:
    return {
        "rows": lookup.rows,
        "columns": lookup.columns,
        "extent": lookup.extents,
        "step": lookup.steps,
        "depth": len(lookup.extents),
        "clips": int(bounds == "clip"),
    }


def batch_fields(lookup: Lookup) -> dict[str, Any]:
    return {"batchRows": lookup.batch_rows, "batchStep": lookup.batch_step}


def describe_slices(lookup: Lookup) -> str:
    layout = "contiguous" if lookup.is_contiguous else "strided"
    return f"slices are {lookup.row_bytes} {layout} bytes"


def has_long_slices(lookup: Lookup) -> bool:
    return lookup.is_contiguous and lookup.row_bytes >= LONG_SLICE_BYTES


def launch_rows(
    program: Program,
    spec: AscendSpec,
    pointers: tuple[Pointer, ...],
    lookup: Lookup,
    bounds: str,
    why: str,
) -> None:
    """Launch a kernel that moves each slice by DMA."""
    # A short row still takes a whole block of the buffer.
    total_bytes = lookup.rows * whole_blocks(lookup.row_bytes)
    budget = tile_budget(total_bytes, program.target.platform)
    rows, row_bytes = cut_rows(lookup.rows, lookup.row_bytes, budget)
    columns = row_bytes // lookup.word
    tiles = {
        "tiles": ceil_div(lookup.rows, rows) * ceil_div(lookup.columns, columns),
        "tileRows": rows,
        "tileColumns": columns,
        "bufferBytes": rows * whole_blocks(row_bytes),
    }
    fields = lookup_fields(lookup, bounds) | batch_fields(lookup) | tiles
    launch_tiles(program, spec, pointers, fields, (rows, columns), why)


def _launch_check(
    program: Program, indices: View, extents: tuple[int, ...], first_axis: int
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
