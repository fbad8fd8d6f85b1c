"""What gathers and scatters plan alike: the bounds check, and launches over rows."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds, IndexForm, Negative, Reduction, Selection
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.view import Pointer, View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense, parts_of, real_type
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.lookup_specs import CheckIndices
from codegen.targets.ascend.spec import AscendSpec, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.records import values_for


def has_plain_tuples(selection: Selection) -> bool:
    """Whether the kernels of gather.py and scatter.py serve it in every layout."""
    return selection.form == IndexForm.TUPLES and selection.negative == Negative.WRAP


@contextlib.contextmanager
def checked_indices(
    program: Program[AscendTarget], x: View, selection: Selection
) -> Iterator[Selection]:
    """Plain tuples come dense. A bad index raises before a caller's array changes."""
    indices, axis, bounds = selection.indices, selection.axis, selection.bounds
    depth = indices.shape[-1] if selection.form == IndexForm.TUPLES else 1
    extents = x.shape[axis : axis + depth]
    if has_plain_tuples(selection):
        selection = selection._replace(indices=as_dense(program, indices))
    if indices.size == 0:
        yield selection
        return
    if bounds in (Bounds.RAISE, Bounds.DEFER):
        _launch_check(program, selection, extents)
    waits = [AwaitBounds(indices, extents, axis)] if bounds == Bounds.RAISE else []
    if not program.out_is_new:
        program.steps += waits
    yield selection
    if program.out_is_new:
        program.steps += waits


def check_reduces_in_float32(reduce: Reduction, dtype: DType) -> None:
    computes = reduce in (Reduction.ADD, Reduction.MUL, Reduction.MEAN)
    if computes and real_type(dtype) == dtypes.FLOAT64:
        raise NotImplementedError(
            f"x is {dtype}, and Ascend arch35 has no float64 atomic add or other"
            f" float64 arithmetic for reduce='{reduce}'; cast x to"
            f" {'complex64' if dtype.kind == 'complex' else 'float32'}, or use the"
            " cuda or cpu backend"
        )


def in_parts(lookup: Lookup) -> Lookup:
    """Complex numbers as real ones, with a last axis of 2 in each slice."""
    return replace(lookup, table=parts_of(lookup.table), slices=parts_of(lookup.slices))


def suits_dma(lookup: Lookup) -> bool:
    """Whether one can move each slice, given dense indices and `slices`."""
    return lookup_rows.has_single_strides(lookup) and lookup_rows.has_long_slices(
        lookup
    )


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
    program: Program[AscendTarget], selection: Selection, extents: tuple[int, ...]
) -> None:
    indices = as_dense(program, selection.indices)
    rank = kernel_rank(program.target, len(extents))
    spec = CheckIndices(rank=rank, index_type=indices.dtype)
    pointers = (indices.pointer, FAULT_RECORD)
    rows = indices.size // len(extents)
    tuples = {
        "rows": rows,
        "extent": extents,
        "depth": len(extents),
        "firstAxis": selection.axis,
        "skips": int(selection.negative == Negative.SKIP),
    }
    why = "all cores look for an index out of range"
    launch_threads(program, spec, pointers, tuples | {"reports": 0}, rows, why)
    why = "one thread reports the first such index, if there is one"
    launch_threads(program, spec, pointers, tuples | {"reports": 1}, 1, why)
