"""Items of an array, each selected by its own index along one axis."""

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
    Selection,
    indexed_axis,
    selected_shape,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, NEGATIVE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.gather_gradient import summed_into_x
from codegen.ops.shared.selections import item_numbers, items_at
from codegen.ops.shared.tensors import axis_of_batch


class TakeAlongAxis(Op):
    """The item of `x` along `axis` that each index selects, as numpy.take_along_axis.

    `indices` has as many axes as `x`, and the two broadcast along all the others.
    """

    name = "take_along_axis"
    inputs = ("x", Input("indices", holds_indices=True))
    options = (
        Option("axis", OptionKind.INTEGER, -1, help="The axis that is indexed."),
        BOUNDS,
        NEGATIVE,
    )
    primitives = (Primitive.GATHER, Primitive.GATHER_ALONG)
    cxx_summary = "The item of x along an axis that each index selects."
    is_linear = True
    gradient_reads = ("indices",)

    def result(
        self, x: View, indices: View, axis: int, bounds: Bounds, negative: Negative
    ) -> View:
        indexed = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.ITEMS, indexed, bounds, negative)
        shape = selected_shape(x, selection)
        return View.dense(shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        axis: int,
        bounds: Bounds,
        negative: Negative,
    ) -> None:
        indexed = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.ITEMS, indexed, bounds, negative)
        program.take(out, x, selection, Scaling(None, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        axis: int,
        bounds: Bounds,
        negative: Negative,
    ) -> NDArray[Any]:
        form = IndexForm.ITEMS
        return items_at(x, item_numbers(x.shape, indices, form, axis, bounds, negative))

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        axis, negative = options["axis"], options["negative"]
        return Indexing(inputs[0], inputs[1], axis, IndexForm.ITEMS, negative)

    def cases(self) -> Iterator[Case]:
        x, i64 = View.dense((2, 4, 3), dtypes.FLOAT32), dtypes.INT64
        each = {1: np.arange(16).reshape(2, 4, 2) % 5 - 3}
        yield Case("items", self.name, (x, View.dense((2, 4, 2), i64)), values=each)
        inputs = x, View.dense((1, 3, 1), i64)
        bad = {1: np.array([[[3], [-1], [4]]])}
        options = {"axis": 1, "bounds": "clip", "negative": "skip"}
        yield Case("broadcast, with padding", self.name, inputs, options, values=bad)
        options = {"axis": 1, "bounds": "raise"}
        yield Case("a bad index", self.name, inputs, options, None, bad, True)

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        indices: Tensor,
        axis: int,
        bounds: Bounds,
        negative: Negative,
    ) -> tuple[Tensor, None]:
        given = (x, indices, grad, (), bounds, negative)
        sums = summed_into_x(context, "put_along_axis", *given, axis=axis, reduce="add")
        return sums, None

    def batched(
        self, context: Context, x: Tensor, indices: Tensor, axis: int, **policies: Any
    ) -> Tensor:
        return context.run(self, x, indices, axis=axis_of_batch(x, axis), **policies)


OP = TakeAlongAxis()
