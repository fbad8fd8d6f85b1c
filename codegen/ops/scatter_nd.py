"""Updates reduced into the slices that index tuples select."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Reducing,
    Reduction,
    Selection,
    slices_shape,
)
from codegen.ir.op import Indexing
from codegen.ir.options import BOUNDS, NEGATIVE, Input
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.scatter_derivatives import ScatterOp, outline
from codegen.ops.shared.scatters import (
    DETERMINISTIC,
    INCLUDE_SELF,
    reduce_option,
    scatter_result,
    scattered,
)
from codegen.ops.shared.selections import item_numbers
from codegen.ops.shared.tensors import batch_with_rank, with_batch_coordinates


class ScatterNd(ScatterOp):
    """A copy of `x` with `updates` reduced into the slices that `indices` select.

    `out=x` scatters in place.
    """

    name = "scatter_nd"
    form = IndexForm.TUPLES
    inputs = (
        "x",
        Input("indices", holds_indices=True),
        Input(
            "updates",
            typed_like="x",
            usual_shape=lambda xs, _: slices_shape(xs[0], xs[1]),
        ),
    )
    options = (
        reduce_option("set"),
        INCLUDE_SELF,
        BOUNDS,
        NEGATIVE,
        DETERMINISTIC,
    )
    primitives = (Primitive.SCATTER,)
    aliases = ("scatter",)
    implied_by = "reduce"
    reserves_name = True
    added_later = ("negative", "include_self")
    cxx_summary = "In place. `updates` broadcasts; to cast it takes a workspace."
    cxx_options = "ScatterOptions"

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> View:
        selection = Selection(indices, IndexForm.TUPLES, 0, bounds, negative)
        return scatter_result(x, selection, updates, reduce, Scaling(None, None))

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> None:
        selection = Selection(indices, IndexForm.TUPLES, 0, bounds, negative)
        reducing = Reducing(reduce, include_self, deterministic)
        program.put(out, x, selection, updates, reducing, Scaling(None, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        updates: NDArray[Any],
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> NDArray[Any]:
        numbers = item_numbers(x.shape, indices, self.form, 0, bounds, negative)
        return scattered(x, numbers, updates, reduce, include_self)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        x, indices = inputs[:2]
        return Indexing(x, indices, 0, self.form, options["negative"])

    def cases(self) -> Iterator[Case]:
        x, indices = View.dense((4, 5), dtypes.INT32), View.dense((3, 1), dtypes.INT64)
        inputs = x, indices, View.dense((3, 1), dtypes.INT32)
        distinct, bad = {1: np.array([[2], [-1], [0]])}, {1: np.array([[1], [4], [1]])}
        yield Case("broadcast updates", self.name, inputs, values=distinct)
        options: dict[str, Any] = {"reduce": "max", "bounds": "drop"}
        yield Case("the greatest, in place", self.name, inputs, options, x, bad)
        yield Case("a bad index", self.name, inputs, out=x, values=bad, bad_index=True)
        options = {"reduce": "max", "include_self": False, "negative": "skip"}
        yield Case("padding, without x", self.name, inputs, options, values=distinct)

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        **options: Any,
    ) -> Tensor:
        one_x, one_indices = (outline(t).axes(1, t.ndim) for t in (x, indices))
        updates = batch_with_rank(updates, 1 + len(slices_shape(one_x, one_indices)))
        tuples = with_batch_coordinates(context, indices, 1)
        return context.run(OP, x, tuples, updates, **options)


OP = ScatterNd()
