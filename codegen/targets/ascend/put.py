"""Any scatter: its updates' scale, means, and reductions that leave x out."""

import math
from dataclasses import replace

import numpy as np

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds, Reducing, Reduction, Selection
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense, plan_copy, plan_fill
from codegen.targets.ascend.lookup import (
    check_reduces_in_float32,
    checked_indices,
    has_plain_tuples,
    in_parts,
)
from codegen.targets.ascend.put_items import put_items
from codegen.targets.ascend.scaled import check_scales_in_float32, plan_scaled_copy
from codegen.targets.ascend.scatter import scatter_tuples
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.walk import axes_of, by_step, launch_walk
from codegen.targets.ascend.walk_specs import PutTotals, item_code

_ROUNDING = (Reduction.ADD, Reduction.MUL, Reduction.MEAN)


def plan_scatter(
    program: Program[AscendTarget],
    out: View,
    x: View,
    selection: Selection,
    updates: View,
    reducing: Reducing,
    scaling: Scaling,
) -> None:
    """`updates` has its full shape, and may need a cast. `out == x` is in place."""
    reduce, include_self, deterministic = reducing
    check_reduces_in_float32(reduce, x.dtype)
    check_scales_in_float32(scaling, updates.dtype, x.dtype)
    counts = reduce == Reduction.MEAN or not (include_self or reduce == Reduction.SET)
    with checked_indices(program, x, selection) as checked:
        if out != x:
            plan_copy(program, out, x)
        if x.size == 0 or updates.size == 0:
            return
        if scaling.is_given:
            updates = _computed(program, updates, x.dtype, scaling)
        elif updates.dtype != x.dtype:
            updates = as_dense(program, updates, x.dtype)
        if has_plain_tuples(checked) and not checked.axis and not counts:
            scatter_tuples(program, out, checked, updates, reduce, deterministic)
        elif counts or _works_in_float32(x.dtype, reducing):
            _reduce_into_totals(program, out, checked, updates, reducing)
        else:
            lookup = _lookup(out, checked, updates, reduce)
            put_items(program, lookup, reduce, checked.bounds, deterministic)


def _works_in_float32(dtype: DType, reducing: Reducing) -> bool:
    """Whether 16-bit floats are rounded only once, at the end."""
    is_short = dtype.kind == Kind.FLOAT and dtype.itemsize == 2
    is_careful = reducing.deterministic or reducing.reduce == Reduction.MEAN
    return is_short and is_careful and reducing.reduce in _ROUNDING


def _computed(
    program: Program[AscendTarget], view: View, dtype: DType, scaling: Scaling
) -> View:
    dense = program.scratch(view.shape, dtype)
    plan_scaled_copy(program, dense, view, scaling)
    return dense


def _lookup(x: View, selection: Selection, updates: View, reduce: Reduction) -> Lookup:
    lookup = Lookup.of(x, selection, updates)
    splits = x.dtype.kind == Kind.COMPLEX and reduce != Reduction.MUL
    return in_parts(lookup) if splits else lookup


def _reduce_into_totals(
    program: Program[AscendTarget],
    out: View,
    selection: Selection,
    updates: View,
    reducing: Reducing,
) -> None:
    """In scratch memory, from which only the items that had updates come back."""
    program.notes.append("the updates are counted, and reduced apart from x")
    divides, bounds = reducing.reduce == Reduction.MEAN, selection.bounds
    reduce, unscaled = Reduction.ADD if divides else reducing.reduce, Scaling(
        None, None
    )
    widens = _works_in_float32(out.dtype, reducing)
    totals = program.scratch(out.shape, dtypes.FLOAT32 if widens else out.dtype)
    if not reducing.include_self:
        plan_fill(program, totals, _identity(reduce, totals.dtype))
    elif widens:
        plan_scaled_copy(program, totals, out, unscaled)
    else:
        plan_copy(program, totals, out)
    terms = _computed(program, updates, totals.dtype, unscaled) if widens else updates
    summed = _lookup(totals, selection, terms, reduce)
    put_items(program, summed, reduce, bounds, reducing.deterministic)

    x = _lookup(out, selection, updates, reduce).table
    views = (_count_updates(program, summed, bounds), summed.table, x)
    # Where x is broadcast against the indices, its items still have one thread each.
    axes = by_step([axis for axis in axes_of(views) if axis.steps[-1]])
    numbers = {
        "type": item_code(x.dtype),
        "totalType": item_code(summed.table.dtype),
        "divides": int(divides),
        "includesSelf": int(reducing.include_self),
    }
    why = "items that had no update keep their bits"
    launch_walk(program, PutTotals, (x, *views), axes, numbers, why)


def _count_updates(
    program: Program[AscendTarget], lookup: Lookup, bounds: Bounds
) -> View:
    """How many each item gets, in the shape of the table. A slice has one count."""
    table = lookup.table
    slices = table.axes(0, lookup.batch_dims + lookup.depth)
    distinct = [n if s else 1 for n, s in zip(slices.shape, slices.steps, strict=True)]
    counts = program.scratch(distinct, dtypes.UINT64)
    one = program.scratch((), dtypes.UINT64)
    plan_fill(program, counts, bytes(8))
    plan_fill(program, one, (1).to_bytes(8, "little"))
    counts, ones = counts.broadcast_to(slices.shape), lookup.indices.shape[:-1]
    counting = replace(lookup, table=counts, slices=one.broadcast_to(ones))
    put_items(program, counting, Reduction.ADD, bounds, deterministic=False)
    return counts.with_axes(
        table.shape, counts.strides + (0,) * lookup.table_slice.rank
    )


def _identity(reduce: Reduction, dtype: DType) -> bytes:
    """The item that leaves any other as it is."""
    value: complex
    if reduce == Reduction.MUL:
        value = 1
    elif reduce == Reduction.ADD:
        value = complex(-0.0, -0.0) if dtype.kind == Kind.COMPLEX else -0.0
    elif dtype.is_integer:
        limits = np.iinfo(dtype.numpy)
        value = limits.max if reduce == Reduction.MIN else limits.min
    elif dtype.kind == Kind.BOOL:
        value = reduce == Reduction.MIN
    else:
        value = math.inf if reduce == Reduction.MIN else -math.inf
    return np.array(value, dtype.numpy).tobytes()
