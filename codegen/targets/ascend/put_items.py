"""Updates of the dtype of x reduced in place, for any lookup."""

from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.program import Program
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.indexed_walk import (
    in_words,
    table_and_indices,
    tuple_fields,
)
from codegen.targets.ascend.lookup import suits_dma
from codegen.targets.ascend.lookup_specs import SIMT_ADD_TYPES
from codegen.targets.ascend.scatter import add_rows
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.lookup_rows import DMA_ADD_TYPES
from codegen.targets.ascend.tiling.words import is_dense
from codegen.targets.ascend.walk import axes_of, by_step, count_of, launch_walk, merged
from codegen.targets.ascend.walk_specs import REDUCTIONS, PutAtomic, PutLines, item_code


def put_items(
    program: Program[AscendTarget],
    lookup: Lookup,
    reduce: Reduction,
    bounds: Bounds,
    deterministic: bool,
) -> None:
    """Complex numbers come in parts, unless they are multiplied."""
    dtype = lookup.table.dtype
    ordered = deterministic and dtype.kind == Kind.FLOAT
    adds = reduce == Reduction.ADD and not ordered
    has_rows = not lookup.batch_dims and is_dense(lookup.slices) and suits_dma(lookup)
    if adds and has_rows and dtype in DMA_ADD_TYPES:
        add_rows(program, lookup, bounds, "the slices are long and contiguous")
    elif adds and dtype in SIMT_ADD_TYPES:
        _add_atomically(program, lookup, bounds)
    else:
        why = f"no atomic does {reduce} on such {dtype}"
        why = "the result must not depend on the order of threads" if ordered else why
        lookup = in_words(lookup) if reduce == Reduction.SET else lookup
        _apply_in_lines(program, lookup, reduce, bounds, why)


def _add_atomically(
    program: Program[AscendTarget], lookup: Lookup, bounds: Bounds
) -> None:
    x, updates = lookup.table, lookup.slices
    axes = by_step(axes_of((*table_and_indices(lookup), updates)))
    numbers = tuple_fields(lookup, bounds) | {
        "type": item_code(SIMT_ADD_TYPES[x.dtype])
    }
    why = f"no DMA suits these slices of {x.dtype}, and threads can add it atomically"
    launch_walk(program, PutAtomic, (x, lookup.indices, updates, x), axes, numbers, why)


def _apply_in_lines(
    program: Program[AscendTarget],
    lookup: Lookup,
    reduce: Reduction,
    bounds: Bounds,
    why: str,
) -> None:
    """Updates that are apart on an axis that steps through x can never meet."""
    x, updates = lookup.table, lookup.slices
    axes = axes_of((*table_and_indices(lookup), updates))
    lines = by_step([axis for axis in axes if axis.steps[0]])
    rows = merged([axis for axis in axes if not axis.steps[0]])
    numbers = tuple_fields(lookup, bounds) | {
        "items": count_of(lines),
        "rows": count_of(rows),
        "lineAxes": len(lines),
        "type": item_code(x.dtype),
        "reduce": REDUCTIONS.index(reduce),
    }
    buffers = (x, lookup.indices, updates, x)
    launch_walk(program, PutLines, buffers, lines + rows, numbers, why)
