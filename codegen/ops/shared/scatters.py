"""What the scatters have in common, whichever form their indices have."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Reduction,
    Selection,
    check_reduction,
    check_updates,
    indexed_axis,
    selected_shape,
)
from codegen.ir.options import Option, OptionKind
from codegen.ir.scaling import Scaling, checked_scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.operands import check_limits
from codegen.ops.shared.reference import cast_scaled
from codegen.ops.shared.selections import NOTHING

# Counts start from a fill, updates may be cast first, and sorted rows are segments.
ALONG_AN_AXIS = (
    Primitive.SCATTER,
    Primitive.SCATTER_ALONG,
    Primitive.FILL,
    Primitive.COPY,
    Primitive.SEGMENTS,
)
DETERMINISTIC = Option(
    "deterministic",
    OptionKind.FLAG,
    False,
    by_name_only=True,
    help="The same bits on each run.",
)
INCLUDE_SELF = Option(
    "include_self",
    OptionKind.FLAG,
    True,
    by_name_only=True,
    help="Whether an item of x that gets updates counts as one of them.",
)
_UFUNCS = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def reduce_option(default: str) -> Option:
    return Option(
        "reduce",
        OptionKind.CHOICE,
        default,
        choices=Reduction,
        help="How an update meets its item.",
    )


def shape_of_updates(
    form: IndexForm,
) -> Callable[[Sequence[View], Mapping[str, Any]], Sequence[int]]:
    """The `usual_shape` of a scatter along an axis."""

    def shape(views: Sequence[View], options: Mapping[str, Any]) -> Sequence[int]:
        x, indices = views[:2]
        axis = indexed_axis(x, options["axis"])
        return selected_shape(
            x, Selection(indices, form, axis, Bounds.DROP, Negative.WRAP)
        )

    return shape


def scatter_result(
    x: View, selection: Selection, updates: View, reduce: Reduction, scaling: Scaling
) -> View:
    check_reduction(reduce, x.dtype)
    shape = selected_shape(x, selection)
    rows = updates.broadcast_to(shape, "updates")
    check_limits("the selection", rows)
    check_updates(updates.dtype, x.dtype, reduce)
    checked_scaling(scaling, shape, updates.dtype, x.dtype)
    return View.dense(x.shape, x.dtype)


def scattered(
    x: NDArray[Any],
    numbers: NDArray[np.int64],
    updates: NDArray[Any],
    reduce: str,
    include_self: bool,
    scale: Any = None,
) -> NDArray[Any]:
    """The reference. `numbers` says which item of x each update is for."""
    dtype, given = as_dtype(x.dtype), np.empty(numbers.shape, updates.dtype)
    given[...] = updates
    found = numbers != NOTHING
    at, values = numbers[found], cast_scaled(given, dtype, scale)[found]
    result = x.flatten()
    if reduce == "set":
        result[at] = values
        return result.reshape(x.shape)

    widens = dtype.kind == "float" and dtype.itemsize == 2
    widens = widens and reduce not in ("min", "max")
    hit, firsts, places, counts = np.unique(at, True, True, True)
    with np.errstate(all="ignore"):
        totals = result[hit] if include_self else values[firsts]
        if not include_self:
            places, values = np.delete(places, firsts), np.delete(values, firsts)
        totals = totals.astype(np.float32 if widens else x.dtype)
        _reduce_at(totals, places, values.astype(totals.dtype), reduce)
        if reduce == "mean":
            for part in (totals.real, totals.imag)[: 1 + (dtype.kind == "complex")]:
                part /= (counts + include_self).astype(part.dtype)
        result[hit] = totals.astype(x.dtype)
    return result.reshape(x.shape)


def _reduce_at(
    totals: NDArray[Any], places: NDArray[Any], values: NDArray[Any], reduce: str
) -> None:
    """In min and max, -0.0 is below 0.0. NumPy takes either."""
    if reduce not in ("min", "max") or as_dtype(totals.dtype).kind != "float":
        _UFUNCS[reduce].at(totals, places, values)
        return
    winner = -0.0 if reduce == "min" else 0.0
    has_it, is_it = (
        (items == 0) & (np.signbit(items) == np.signbit(winner))
        for items in (totals, values)
    )
    has_it[places[is_it]] = True
    _UFUNCS[reduce].at(totals, places, values)
    totals[has_it & (totals == 0)] = winner
