"""Updates reduced into whole slices across one axis."""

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
from codegen.ir.options import BOUNDS, NEGATIVE, SCALE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Factor, Scaling
from codegen.ir.view import View
from codegen.ops.shared.scatter_derivatives import ScatterOp, stretched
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


class IndexReduce(ScatterOp):
    """A copy of `x` with `updates`, times `scale`, reduced into slices across `axis`.

    It is the inverse of `take`, to whose shape `updates` broadcasts. `out=x` works in
    place.
    """

    name = "index_reduce"
    form = IndexForm.SLICES
    inputs = (
        "x",
        Input("indices", holds_indices=True),
        Input("updates", typed_like="x", usual_shape=shape_of_updates(form)),
        SCALE,
    )
    options = (
        Option("axis", OptionKind.INTEGER, 0, help="The axis that is indexed."),
        reduce_option("add"),
        INCLUDE_SELF,
        BOUNDS,
        NEGATIVE,
        DETERMINISTIC,
    )
    primitives = ALONG_AN_AXIS
    gradient_reads = ("indices", "scale")
    cxx_summary = "In place; the inverse of take. `updates` broadcasts, and is scaled."

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        scale: Factor | None,
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> View:
        first = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.SLICES, first, bounds, negative)
        return scatter_result(x, selection, updates, reduce, Scaling(scale, None))

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        scale: Factor | None,
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> None:
        first = indexed_axis(x, axis)
        selection = Selection(indices, IndexForm.SLICES, first, bounds, negative)
        reducing = Reducing(reduce, include_self, deterministic)
        program.put(out, x, selection, updates, reducing, Scaling(scale, None))

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        updates: NDArray[Any],
        scale: Any,
        axis: int,
        reduce: Reduction,
        include_self: bool,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> NDArray[Any]:
        numbers = item_numbers(x.shape, indices, self.form, axis, bounds, negative)
        return scattered(x, numbers, updates, reduce, include_self, scale)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        x, indices = inputs[:2]
        return Indexing(x, indices, options["axis"], self.form, options["negative"])

    def cases(self) -> Iterator[Case]:
        x, indices = View.dense((3, 4, 2), dtypes.FLOAT32), View.dense(
            [3], dtypes.INT64
        )
        inputs = x, indices, View.dense((3, 3, 2), dtypes.FLOAT32)
        twice, bad = {1: np.array([3, -1, 0])}, {1: np.array([1, 4, 1])}
        options: dict[str, Any] = {"axis": 1, "reduce": "add"}
        yield Case("a middle axis", self.name, inputs, options, values=twice)
        yield Case("a bad index", self.name, inputs, options, x, bad, bad_index=True)
        yield Case("scaled, in place", self.name, (*inputs, 0.5), options, x, twice)
        options = {"reduce": "max", "include_self": False, "negative": "skip"}
        inputs = x, indices, View.dense((4, 1), dtypes.FLOAT32)
        padded = {1: np.array([2, -1, 2])}
        yield Case("padding, without x", self.name, inputs, options, values=padded)

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        scale: Any,
        axis: int,
        **options: Any,
    ) -> Tensor:
        first = axis_of_batch(x, axis)
        if scale is not None:  # put_along_axis takes none
            scales = scale if context.torch.is_tensor(scale) else [scale] * len(x)
            calls = zip(x, indices, updates, scales, strict=True)
            each = [context.run(OP, *call, axis=axis, **options) for call in calls]
            return context.torch.stack(each)
        before, rows, after = x.shape[:first], indices.shape[1:], x.shape[first + 1 :]
        shape = (*before, *rows, *after)
        updates = stretched(batch_with_rank(updates, len(shape)), shape, "updates")
        updates = updates.reshape(*before, rows.numel(), *after)
        picks = [1] * x.ndim
        picks[0], picks[first] = x.shape[0], rows.numel()
        return context.run(
            "put_along_axis", x, indices.reshape(picks), updates, axis=first, **options
        )


OP = IndexReduce()
