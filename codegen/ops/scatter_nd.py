"""Updates reduced into the slices that index tuples select."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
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
from codegen.ops.shared.tensors import batch_with_rank, quiet, with_batch_coordinates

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
        Input(
            "updates",
            typed_like="x",
            usual_shape=lambda xs, _: slices_shape(xs[0], xs[1]),
        ),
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
    is_linear = True  # with the reductions that `before_gradient` allows
    gradient_reads = ("indices",)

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

    def before_gradient(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        reduce: Reduction,
        bounds: Bounds,
        deterministic: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Duplicates of "set" are made to agree, so that the last is known to win.

        `deterministic` would do too, but its sort costs more than this.
        """
        if reduce not in (Reduction.SET, Reduction.ADD):
            context.refuse(f"reduce='{reduce}'")
        if reduce == Reduction.ADD or deterministic or not context.needs("updates"):
            return x, indices, updates
        shape = slices_shape(_view_of(x), _view_of(indices))
        try:
            rows = updates.expand((1,) * (updates.ndim - len(shape)) + shape)
        except RuntimeError:
            _view_of(updates).broadcast_to(shape, "updates")  # the usual message
            raise
        own, last = _last_duplicates(context, x, indices, bounds)
        rows = rows.reshape(own.numel(), *shape[own.ndim :])
        return (
            x,
            indices,
            context.run("gather_nd", rows, last[..., None], bounds="drop"),
        )

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        reduce: Reduction,
        bounds: Bounds,
        deterministic: bool,
    ) -> tuple[Tensor, None, Tensor]:
        to_x, rows = grad, None
        if context.needs("x") and reduce == Reduction.SET:
            zero = grad.new_zeros(())
            to_x = context.run(OP, grad, indices, zero, bounds=quiet(bounds))
        if context.needs("updates"):
            rows = context.run("gather_nd", grad, indices, bounds=quiet(bounds))
            if reduce == Reduction.SET:
                own, last = _last_duplicates(context, x, indices, bounds)
                won = (own == last).reshape(own.shape + (1,) * (rows.ndim - own.ndim))
                rows = rows.where(won, 0)
        return to_x, None, rows

    def batched(
        self,
        context: Context,
        x: Tensor,
        indices: Tensor,
        updates: Tensor,
        **options: Any,
    ) -> Tensor:
        one_x, one_indices = (_view_of(t).axes(1, t.ndim) for t in (x, indices))
        updates = batch_with_rank(updates, 1 + len(slices_shape(one_x, one_indices)))
        tuples = with_batch_coordinates(context, indices, 1)
        return context.run(OP, x, tuples, updates, **options)


def _last_duplicates(
    context: Context, x: Tensor, indices: Tensor, bounds: Bounds
) -> tuple[Tensor, Tensor]:
    """Each index tuple's number, and that of the last one to select the same slice."""
    rows, slices = indices.shape[:-1], x.shape[: indices.shape[-1]]
    own = context.torch.arange(math.prod(rows), device=indices.device).reshape(rows)
    owners = context.run_on_zeros(
        OP, slices, own.dtype, indices, own, reduce="max", bounds=quiet(bounds)
    )
    return own, context.run("gather_nd", owners, indices, bounds=quiet(bounds))


def _view_of(tensor: Tensor) -> View:
    return View(tuple(tensor.shape), (0,) * tensor.ndim, as_dtype(tensor.dtype))


OP = ScatterNd()
