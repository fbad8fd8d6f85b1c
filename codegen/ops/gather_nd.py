"""Slices of an array, selected by index tuples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.indexing import (
    Bounds,
    slices_shape,
)
from codegen.ir.op import Op
from codegen.ir.options import BOUNDS, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import resolve_tuples


class GatherNd(Op):
    """The slices of `x` that the tuples along the last axis of `indices` select.

    The first `batch_dims` axes of both are walked together.
    """

    name = "gather_nd"
    aliases = ("gather",)
    implied_by = "indices"
    inputs = ("x", Input("indices", holds_indices=True))
    options = (
        Option("batch_dims", OptionKind.INTEGER, 0, help="Axes walked together."),
        BOUNDS,
    )
    primitives = (Primitive.GATHER,)
    reserves_name = True
    cxx_summary = (
        "The slices of x that the tuples on the last axis of `indices` select."
    )
    cxx_options = "GatherOptions"

    def result(self, x: View, indices: View, batch_dims: int, bounds: Bounds) -> View:
        shape = slices_shape(x, indices, batch_dims)
        return View.dense(shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        batch_dims: int,
        bounds: Bounds,
    ) -> None:
        program.gather(out, x, indices, batch_dims, bounds)

    def reference(
        self, x: NDArray[Any], indices: NDArray[Any], batch_dims: int, bounds: Bounds
    ) -> NDArray[Any]:
        end = batch_dims + indices.shape[-1]
        tuples, found = resolve_tuples(indices, x.shape[batch_dims:end], bounds)
        rows = indices.shape[:-1]
        result = np.zeros(rows + x.shape[end:], x.dtype)
        if found.any():
            batches = np.indices(rows)[:batch_dims]
            result[found] = x[
                tuple(c[found] for c in (*batches, *np.moveaxis(tuples, -1, 0)))
            ]
        return result


OP = GatherNd()
