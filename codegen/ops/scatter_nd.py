"""Updates reduced into the slices that index tuples select."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import (
    Bounds,
    Reduction,
    check_reduction,
    check_updates,
    slices_shape,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.operands import check_limits
from codegen.ops.shared.reference import cast, resolve_tuples

DETERMINISTIC = Option(
    "deterministic",
    OptionKind.FLAG,
    False,
    by_name_only=True,
    help="The same bits on each run.",
)
_UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


class ScatterNd(Op):
    """A copy of `x` with `updates` reduced into the slices that `indices` select.

    `out=x` scatters in place.
    """

    name = "scatter_nd"
    aliases = ("scatter",)
    implied_by = "reduce"
    inputs = (
        "x",
        Input("indices", holds_indices=True),
        Input("updates", typed_like="x", usual_shape=lambda xs, _: slices_shape(*xs)),
    )
    options = (
        Option(
            "reduce",
            OptionKind.CHOICE,
            "set",
            choices=Reduction,
            help="How an update meets its item.",
        ),
        BOUNDS,
        DETERMINISTIC,
    )
    primitives = (Primitive.SCATTER,)
    reserves_name = True
    cxx_summary = "In place. `updates` broadcasts, and has the dtype of x."
    in_place = True
    cxx_options = "ScatterOptions"

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        reduce: Reduction,
        bounds: Bounds,
        deterministic: bool,
    ) -> View:
        check_reduction(reduce, x.dtype)
        shape = slices_shape(x, indices)
        rows = updates.broadcast_to(shape, "updates")
        check_limits("the selection", rows)
        check_updates(updates.dtype, x.dtype)
        return View.dense(x.shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        reduce: Reduction,
        bounds: Bounds,
        deterministic: bool,
    ) -> None:
        program.scatter(out, x, indices, updates, reduce, bounds, deterministic)

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        updates: NDArray[Any],
        reduce: Reduction,
        bounds: Bounds,
        deterministic: bool,
    ) -> NDArray[Any]:
        depth, dtype = indices.shape[-1], as_dtype(x.dtype)
        tuples, found = resolve_tuples(indices, x.shape[:depth], bounds)
        values = np.empty(indices.shape[:-1] + x.shape[depth:], x.dtype)
        values[...] = cast(updates, dtype)
        # A leading axis gives tuples of length 0 something to index.
        result, values = x[np.newaxis].copy(), values[found]
        at = (np.zeros(len(values), int), *tuples[found].T)
        if reduce == "set":
            result[at] = values
        elif dtype.kind == "float" and dtype.itemsize == 2 and reduce in ("add", "mul"):
            wide = result.astype(np.float32)
            touched = np.zeros(result.shape, bool)
            touched[at] = True
            with np.errstate(all="ignore"):
                _UFUNCS[reduce].at(wide, at, values.astype(np.float32))
                result[touched] = wide[touched].astype(x.dtype)
        else:
            with np.errstate(all="ignore"):
                _UFUNCS[reduce].at(result, at, values)
        return result.reshape(x.shape)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        return Indexing(inputs[0], inputs[1])

    def cases(self) -> Iterator[Case]:
        x, indices = View.dense((4, 5), dtypes.INT32), View.dense((3, 1), dtypes.INT64)
        inputs = x, indices, View.dense((3, 1), dtypes.INT32)
        distinct, bad = {1: np.array([[2], [-1], [0]])}, {1: np.array([[1], [4], [1]])}
        yield Case("broadcast updates", self.name, inputs, values=distinct)
        options = {"reduce": "max", "bounds": "drop"}
        yield Case("the greatest, in place", self.name, inputs, options, x, bad)
        yield Case("a bad index", self.name, inputs, out=x, values=bad, bad_index=True)


OP = ScatterNd()
