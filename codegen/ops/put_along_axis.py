"""Updates reduced into single items along one axis."""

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
    indexed_axis,
)
from codegen.ir.op import Indexing
from codegen.ir.options import BOUNDS, NEGATIVE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.view import View
from codegen.ops.shared.scatter_derivatives import ScatterOp
from codegen.ops.shared.scatters import (
    ALONG_AN_AXIS,
    DETERMINISTIC,
    INCLUDE_SELF,
    reduce_option,
    scatter_result,
    scattered,
    shape_of_updates,
)
from codegen.ops.shared.selections import item_numbers
from codegen.ops.shared.tensors import axis_of_batch, batch_with_rank


class PutAlongAxis(ScatterOp):
    """A copy of `x` with each update reduced into the item that its index selects.

    It is the inverse of `take_along_axis`, to whose shape `updates` broadcasts. `out=x`
    works in place.
    """

    name = "put_along_axis"
    form = IndexForm.ITEMS
    inputs = (
        "x",
        Input("indices", holds_indices=True),
        Input("updates", typed_like="x", usual_shape=shape_of_updates(form)),
    )
    options = (
        Option("axis", OptionKind.INTEGER, -1, help="The axis that is indexed."),
        reduce_option("set"),
        INCLUDE_SELF,
        BOUNDS,
        NEGATIVE,
        DETERMINISTIC,
    )
    primitives = ALONG_AN_AXIS
    cxx_summary = "In place; the inverse of take_along_axis. `updates` broadcasts."

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> View:
        first = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.ITEMS, first, bounds, negative)
        return scatter_result(x, selection, updates, reduce, Scaling(None, None))

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> None:
        first = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.ITEMS, first, bounds, negative)
        reducing = Reducing(reduce, include_self, deterministic)
        program.put(out, x, selection, updates, reducing, Scaling(None, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        updates: NDArray[Any],
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> NDArray[Any]:
        numbers = item_numbers(x.shape, indices, self.form, axis, bounds, negative)
        return scattered(x, numbers, updates, reduce, include_self)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        x, indices = inputs[:2]
        return Indexing(x, indices, options["axis"], self.form, options["negative"])

    def cases(self) -> Iterator[Case]:
        x, indices = View.dense((2, 3), dtypes.INT32), View.dense((2, 2), dtypes.INT64)
        inputs = x, indices, View.dense((2, 2), dtypes.INT32)
        good, bad = {1: np.array([[2, 0], [-1, 1]])}, {1: np.array([[1, 1], [3, 0]])}
        yield Case("the last axis", self.name, inputs, values=good)
        yield Case("a bad index", self.name, inputs, out=x, values=bad, bad_index=True)
        options = {"reduce": "max", "include_self": False, "bounds": "clip"}
        yield Case("clipped, without x", self.name, inputs, options, x, bad)
        inputs = x, View.dense((2, 3), dtypes.INT64), View.dense([3], dtypes.INT32)
        options = {"axis": 0, "reduce": "add", "negative": "skip"}
        padded = {1: np.array([[1, -1, 0], [1, 0, -7]])}
        yield Case("the first axis", self.name, inputs, options, values=padded)

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        axis: int,
        **options: Any,
    ) -> Tensor:
        first = axis_of_batch(x, axis)
        updates = batch_with_rank(updates, x.ndim)
        return context.run(OP, x, indices, updates, axis=first, **options)


OP = PutAlongAxis()
