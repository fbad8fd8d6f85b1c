"""Slices of an array, selected by index tuples."""

import math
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
    slices_shape,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, NEGATIVE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.gather_gradient import summed_into_x
from codegen.ops.shared.selections import item_numbers, items_at
from codegen.ops.shared.tensors import with_batch_coordinates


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
        NEGATIVE,
    )
    primitives = (Primitive.GATHER,)
    reserves_name = True
    cxx_summary = (
        "The slices of x that the tuples on the last axis of `indices` select."
    )
    cxx_options = "GatherOptions"
    added_later = ("negative",)
    is_linear = True
    gradient_reads = ("indices",)

    def result(
        self,
        x: View,
        indices: View,
        batch_dims: int,
        bounds: Bounds,
        negative: Negative,
    ) -> View:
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
        negative: Negative,
    ) -> None:
        selection = Selection(indices, IndexForm.TUPLES, batch_dims, bounds, negative)
        program.take(out, x, selection, Scaling(None, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        batch_dims: int,
        bounds: Bounds,
        negative: Negative = Negative.WRAP,
    ) -> NDArray[Any]:
        form = IndexForm.TUPLES
        numbers = item_numbers(x.shape, indices, form, batch_dims, bounds, negative)
        return items_at(x, numbers)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        axis, negative = options["batch_dims"], options["negative"]
        return Indexing(inputs[0], inputs[1], axis, IndexForm.TUPLES, negative)

    def cases(self) -> Iterator[Case]:
        inputs = View.dense((3, 4, 5), dtypes.FLOAT32), View.dense((3, 1), dtypes.INT64)
        good, bad = {1: np.array([[2], [-3], [2]])}, {1: np.array([[1], [4], [-9]])}
        yield Case("rows", self.name, inputs, values=good)
        options = {"batch_dims": 1, "bounds": "clip"}
        yield Case("batched and clipped", self.name, inputs, options, values=bad)
        yield Case("a bad index", self.name, inputs, values=bad, bad_index=True)
        options = {"bounds": "clip", "negative": "skip"}
        yield Case("padding", self.name, inputs, options, values=bad)

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        indices: Tensor,
        batch_dims: int,
        bounds: Bounds,
        negative: Negative,
    ) -> tuple[Tensor, None]:
        row = x.shape[batch_dims + indices.shape[-1] :]
        if batch_dims and indices.shape[-1] == 1:  # it is a take_along_axis
            rows = (*x.shape[:batch_dims], math.prod(indices.shape[batch_dims:]))
            along = indices.reshape(*rows, *[1] * len(row))
            given = (x, along, grad.reshape(*rows, *row), row, bounds, negative)
            options: dict[str, Any] = {"axis": batch_dims, "reduce": "add"}
            return summed_into_x(context, "put_along_axis", *given, **options), None
        if batch_dims:
            indices = with_batch_coordinates(context, indices, batch_dims)
        given = (x, indices, grad, row, bounds, negative)
        return summed_into_x(context, "scatter_nd_add", *given), None

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        batch_dims: int,
        bounds: Bounds,
        negative: Negative,
    ) -> Tensor:
        if batch_dims < 0:
            raise ValueError(f"batch_dims is {batch_dims}; use 0 or more")
        policies = {"bounds": bounds, "negative": negative}
        return context.run(self, x, indices, batch_dims=batch_dims + 1, **policies)


OP = GatherNd()
