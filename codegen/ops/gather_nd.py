"""Slices of an array, selected by index tuples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.indexing import (
    Bounds,
    slices_shape,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import resolve_tuples
from codegen.ops.shared.tensors import dtype_of_sums, quiet, with_batch_coordinates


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
    is_linear = True
    gradient_reads = ("indices",)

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

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        return Indexing(inputs[0], inputs[1], options["batch_dims"])

    def cases(self) -> Iterator[Case]:
        inputs = View.dense((3, 4, 5), dtypes.FLOAT32), View.dense((3, 1), dtypes.INT64)
        good, bad = {1: np.array([[2], [-3], [2]])}, {1: np.array([[1], [4], [-9]])}
        yield Case("rows", self.name, inputs, values=good)
        options = {"batch_dims": 1, "bounds": "clip"}
        yield Case("batched and clipped", self.name, inputs, options, values=bad)
        yield Case("a bad index", self.name, inputs, values=bad, bad_index=True)

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        indices: Tensor,
        batch_dims: int,
        bounds: Bounds,
    ) -> tuple[Tensor, None]:
        sums = context.run_on_zeros(
            "scatter_nd_add",
            x.shape,
            dtype_of_sums(context, x.dtype),
            with_batch_coordinates(context, indices, batch_dims),
            grad,
            bounds=quiet(bounds),
            deterministic=context.torch.are_deterministic_algorithms_enabled(),
        )
        return sums, None

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        batch_dims: int,
        bounds: Bounds,
    ) -> Tensor:
        if batch_dims < 0:
            raise ValueError(f"batch_dims is {batch_dims}; use 0 or more")
        return context.run(self, x, indices, batch_dims=batch_dims + 1, bounds=bounds)


OP = GatherNd()
