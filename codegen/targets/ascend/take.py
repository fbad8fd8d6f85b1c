"""Any gather: the choice between the kernels for tuples, and a thread for each item."""

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds, Selection
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import plan_copy, plan_fill
from codegen.targets.ascend.gather import gather_tuples
from codegen.targets.ascend.indexed_walk import (
    in_words,
    table_and_indices,
    tuple_fields,
)
from codegen.targets.ascend.lookup import (
    checked_indices,
    has_plain_tuples,
    in_parts,
    suits_dma,
)
from codegen.targets.ascend.scaled import check_scales_in_float32, factors_for
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.words import WIDEST_WORD, is_dense
from codegen.targets.ascend.walk import axes_of, by_step, launch_walk
from codegen.targets.ascend.walk_specs import TakeItems, item_code


def plan_gather(
    program: Program[AscendTarget],
    out: View,
    x: View,
    selection: Selection,
    scaling: Scaling,
) -> None:
    check_scales_in_float32(scaling, x.dtype, out.dtype)
    with checked_indices(program, x, selection) as checked:
        if x.size == 0 or out.size == 0:  # no index is valid, or nothing is wanted
            plan_fill(program, out, bytes(out.dtype.itemsize))
        elif x.dtype == out.dtype and not scaling.is_given:
            _move(program, out, x, checked)
        elif scaling.is_given or _casts_through_float32(x.dtype, out.dtype):
            lookup, why = Lookup.in_order(x, checked, out), "a DMA cannot compute"
            _take_items(program, lookup, checked.bounds, scaling, why)
        else:
            program.notes.append(f"what is gathered is cast to {out.dtype} afterwards")
            gathered = program.scratch(out.shape, x.dtype)
            _move(program, gathered, x, checked)
            plan_copy(program, out, gathered)


def _casts_through_float32(source: DType, target: DType) -> bool:
    """Whether that gives the bits of the direct cast."""
    is_exact = source.itemsize <= 2 or source == dtypes.FLOAT32
    return is_exact and target.kind in (Kind.FLOAT, Kind.FLOAT8) and target.itemsize < 8


def _move(
    program: Program[AscendTarget], out: View, x: View, selection: Selection
) -> None:
    lookup = Lookup.in_order(x, selection, out)
    if x.dtype.itemsize > WIDEST_WORD:
        lookup = in_parts(lookup)
    if has_plain_tuples(selection) or (is_dense(out) and suits_dma(lookup)):
        gather_tuples(program, lookup, selection.bounds)
    else:
        why = "the slices are too short or too scattered for a DMA"
        unscaled = Scaling(None, None)
        _take_items(program, in_words(lookup), selection.bounds, unscaled, why)


def _take_items(
    program: Program[AscendTarget],
    lookup: Lookup,
    bounds: Bounds,
    scaling: Scaling,
    why: str,
) -> None:
    x, y = lookup.table, lookup.slices
    factors, numbers = factors_for(scaling, y)
    numbers |= tuple_fields(lookup, bounds) | {
        "xType": item_code(x.dtype),
        "yType": item_code(y.dtype),
        "scales": int(scaling.is_given),
    }
    axes = by_step(axes_of((*table_and_indices(lookup), *factors, y)))
    launch_walk(
        program, TakeItems, (x, lookup.indices, *factors, y), axes, numbers, why
    )
