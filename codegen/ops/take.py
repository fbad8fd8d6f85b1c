"""Slices across one axis of an array, selected by indices."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType, check_cast
from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Selection,
    indexed_axis,
    selected_shape,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, NEGATIVE, SCALE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Factor, Scaling, checked_scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.gather_gradient import summed_into_x
from codegen.ops.shared.reference import cast_scaled
from codegen.ops.shared.selections import NOTHING, item_numbers, items_at
from codegen.ops.shared.tensors import axis_of_batch


class Take(Op):
    """The slices of `x` across `axis` that `indices` select, as numpy.take.

    They are multiplied by `scale` and cast to `dtype` on the way.
    """

    name = "take"
    inputs = ("x", Input("indices", holds_indices=True), SCALE)
    options = (
        Option("axis", OptionKind.INTEGER, None, help="The axis that is indexed."),
        Option(
            "dtype",
            OptionKind.DTYPE,
            None,
            by_name_only=True,
            help="The result's dtype.",
        ),
        BOUNDS,
        NEGATIVE,
    )
    primitives = (Primitive.GATHER, Primitive.GATHER_ALONG, Primitive.GATHER_CAST)
    cxx_summary = "The slices of x across an axis that `indices` select."
    gradient_reads = ("indices", "scale")

    def result(
        self,
        x: View,
        indices: View,
        scale: Factor | None,
        axis: int | None,
        dtype: DType | None,
        bounds: Bounds,
        negative: Negative,
    ) -> View:
        selection = _slices_to_take(x, indices, axis, bounds, negative)
        shape = selected_shape(x, selection)
        target = x.dtype if dtype is None else dtype
        check_cast(x.dtype, target)
        checked_scaling(Scaling(scale, None), shape, x.dtype, target)
        return View.dense(shape, target)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        scale: Factor | None,
        axis: int | None,
        dtype: DType | None,
        bounds: Bounds,
        negative: Negative,
    ) -> None:
        selection = _slices_to_take(x, indices, axis, bounds, negative)
        program.take(out, x, selection, Scaling(scale, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        scale: Any,
        axis: int | None,
        dtype: DType | None,
        bounds: Bounds,
        negative: Negative,
    ) -> NDArray[Any]:
        form = IndexForm.SLICES
        numbers = item_numbers(x.shape, indices, form, axis or 0, bounds, negative)
        result = np.array(cast_scaled(items_at(x, numbers), dtype, scale))
        result[numbers == NOTHING] = np.zeros((), result.dtype)
        return result

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        axis, negative = options["axis"] or 0, options["negative"]
        return Indexing(inputs[0], inputs[1], axis, IndexForm.SLICES, negative)

    def cases(self) -> Iterator[Case]:
        x, i64 = View.dense((3, 4, 5), dtypes.FLOAT32), dtypes.INT64
        inputs, options = (x, View.dense((2, 2), i64)), {"axis": 1}
        good, bad = np.array([[2, -4], [3, -1]]), np.array([[1, -9], [4, 0]])
        yield Case("a middle axis", self.name, inputs, options, values={1: good})
        one = (x, View.dense((), i64))
        yield Case("one index", self.name, one, {"axis": -1}, values={1: np.array(-2)})
        padding = {**options, "negative": "skip", "bounds": "defer"}
        yield Case("padding", self.name, inputs, padding, None, {1: bad}, True)
        yield Case(
            "scaled and cast",
            self.name,
            (*inputs, View.dense((5,), dtypes.FLOAT32)),
            {**options, "dtype": dtypes.FLOAT16, "bounds": "drop"},
            values={0: np.arange(60.0).reshape(x.shape), 1: bad, 2: np.arange(5) / 3},
        )

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        indices: Tensor,
        scale: Any,
        axis: int | None,
        dtype: DType | None,
        bounds: Bounds,
        negative: Negative,
    ) -> tuple[Tensor, None, None]:
        """It would take x, which is not kept, to give one for `scale`."""
        if not context.needs("x"):
            return None, None, None
        axis = (axis or 0) % x.ndim
        given = (x, indices, grad, x.shape[axis + 1 :], bounds, negative)
        sums = summed_into_x(context, "index_reduce", *given, axis=axis, scale=scale)
        return sums, None, None

    def tangent(
        self,
        context: Context,
        tangents: Sequence[Tensor],
        x: Tensor,
        indices: Tensor,
        scale: Any,
        **options: Any,
    ) -> Tensor:
        if context.needs("scale"):
            raise NotImplementedError(
                "scale has a tangent, and take has no gradient in it; detach it"
            )
        return context.run(self, tangents[0], indices, scale, **options)

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        scale: Any,
        axis: int | None,
        dtype: DType | None,
        **policies: Any,
    ) -> Tensor:
        if scale is not None or dtype is not None or (axis is None and x.ndim != 2):
            is_array = isinstance(scale, context.torch.Tensor)
            calls = zip(
                x, indices, scale if is_array else [scale] * len(x), strict=True
            )
            options = {"axis": axis, "dtype": dtype, **policies}
            return context.torch.stack(
                [context.run(self, *c, **options) for c in calls]
            )
        at = axis_of_batch(x, axis or 0)
        lengths = [x.shape[0], *[1] * (x.ndim - 1)]
        lengths[at] = math.prod(indices.shape[1:])
        along = indices.reshape(lengths)
        taken = context.run("take_along_axis", x, along, axis=at, **policies)
        return taken.reshape(*x.shape[:at], *indices.shape[1:], *x.shape[at + 1 :])


def _slices_to_take(
    x: View, indices: View, axis: int | None, bounds: Bounds, negative: Negative
) -> Selection:
    if axis is None and x.rank != 1:
        raise ValueError(
            f"axis is None, and x has shape {x.shape}; name the axis to index, or"
            " reshape x to one axis"
        )
    indexed = indexed_axis(x, 0 if axis is None else axis)
    return Selection(indices, IndexForm.SLICES, indexed, bounds, negative)


OP = Take()
