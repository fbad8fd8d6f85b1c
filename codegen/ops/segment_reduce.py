"""Reductions of ranges of rows, which indices may pick and weights scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import Bounds, Negative, Reduction
from codegen.ir.op import Op
from codegen.ir.options import BOUNDS, NEGATIVE, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.segments import Segments, segmented_shape
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import resolve_tuples
from codegen.ops.shared.segment_derivatives import Entries
from codegen.ops.shared.tensors import quiet


class SegmentReduce(Op):
    """A row for each segment, which reduces `weights[j] * x[indices[j]]`.

    Segment `s` has `j` from `offsets[s]` to before `offsets[s + 1]`. With no `indices`
    it takes `x[j]`. An empty segment gives 0.
    """

    name = "segment_reduce"
    implied_by = "offsets"
    inputs = (
        "x",
        Input("offsets", holds_indices=True),
        Input("indices", optional=True, holds_indices=True),
        Input("weights", optional=True),
    )
    options = (
        Option(
            "reduce",
            OptionKind.CHOICE,
            "add",
            choices=Reduction,
            help="How the rows of a segment meet: neither set nor mul.",
        ),
        BOUNDS,
        NEGATIVE,
    )
    primitives = (Primitive.SEGMENTS,)
    cxx_summary = (
        "Row s reduces weights[j] * x[indices[j]] for offsets[s] <= j < offsets[s + 1]."
    )
    gradient_reads = ("offsets", "indices", "weights")

    def result(
        self,
        x: View,
        offsets: View,
        indices: View | None,
        weights: View | None,
        reduce: Reduction,
        bounds: Bounds,
        negative: Negative,
    ) -> View:
        segments = Segments(offsets, reduce, indices, weights, bounds, negative)
        shape = segmented_shape(x, segments)
        return View.dense(shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        offsets: View,
        indices: View | None,
        weights: View | None,
        reduce: Reduction,
        bounds: Bounds,
        negative: Negative,
    ) -> None:
        segments = Segments(offsets, reduce, indices, weights, bounds, negative)
        program.reduce_segments(out, x, segments)

    def reference(
        self,
        x: NDArray[Any],
        offsets: NDArray[Any],
        indices: NDArray[Any] | None,
        weights: NDArray[Any] | None,
        reduce: Reduction,
        bounds: Bounds,
        negative: Negative,
    ) -> NDArray[Any]:
        picks = np.arange(len(x)) if indices is None else indices
        rows, found = resolve_tuples(picks[:, None], x.shape[:1], bounds)
        found = found & ((picks >= 0) | (negative == "wrap"))
        is_half = as_dtype(x.dtype) in (dtypes.FLOAT16, dtypes.BFLOAT16)
        wide = np.array(x, np.float32 if is_half else x.dtype, order="C")
        result = np.zeros((len(offsets) - 1, *x.shape[1:]), wide.dtype)
        reals, real_result = _as_reals(wide), _as_reals(result)
        for segment, entries in enumerate(_ranges(offsets, len(picks), bounds)):
            kept = entries.start + np.flatnonzero(found[entries])
            if not kept.size:
                continue
            values = reals[rows[kept, 0]]
            with np.errstate(all="ignore"):
                if weights is not None:
                    values = (values.T * weights[kept].astype(values.dtype)).T
                real_result[segment] = _reduced(values, reduce)
        with np.errstate(all="ignore"):
            return result.astype(x.dtype)

    def cases(self) -> Iterator[Case]:
        x, offsets = View.dense((6, 5), dtypes.FLOAT32), View.dense((4,), dtypes.INT64)
        indices, weights = View.dense((4,), dtypes.INT32), View.dense((4,), x.dtype)
        items, picks = np.arange(30).reshape(6, 5) % 7 - 3, np.array([5, -1, 2, 2])
        values = {0: items, 1: np.array([0, 3, 3, 4]), 2: picks, 3: np.arange(4) - 1}
        yield Case("bags", self.name, (x, offsets, indices, weights), values=values)
        options = {"reduce": "mean", "negative": "skip"}
        yield Case("padding", self.name, (x, offsets, indices), options, values=values)
        bad, options = {0: items, 1: np.array([1, 4, 3, 7])}, {"bounds": "raise"}
        out = View.dense((3, 5), x.dtype)[::-1]
        yield Case("bad offsets", self.name, (x, offsets), options, out, bad, True)
        options = {"reduce": "max", "bounds": "clip"}
        yield Case("clipped offsets", self.name, (x, offsets), options, values=bad)

    def before_gradient(
        self, context: Context, *inputs: Tensor, reduce: Reduction, **options: Any
    ) -> tuple[Tensor, ...]:
        if reduce in (Reduction.MIN, Reduction.MAX):
            context.keep("x", "result")
        elif context.needs("weights"):
            context.keep("x")
        return inputs

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        offsets: Tensor,
        indices: Tensor | None,
        weights: Tensor | None,
        reduce: Reduction,
        bounds: Bounds,
        negative: Negative,
    ) -> tuple[Tensor, None, None, Tensor]:
        entries = Entries(context, x, offsets, indices, bounds, negative)
        to_x = entries.x_gradient(grad, weights, reduce) if context.needs("x") else None
        to_weights = (
            entries.weights_gradient(grad) if context.needs("weights") else None
        )
        return to_x, None, None, to_weights

    def tangent(
        self,
        context: Context,
        tangents: tuple[Tensor, ...],
        x: Tensor,
        offsets: Tensor,
        indices: Tensor | None,
        weights: Tensor | None,
        reduce: Reduction,
        bounds: Bounds,
        negative: Negative,
    ) -> Tensor:
        x_tangent, weights_tangent = tangents[0], tangents[3]
        if reduce in (Reduction.MIN, Reduction.MAX):
            entries = Entries(context, x, offsets, indices, bounds, negative)
            return entries.extreme_tangent(x_tangent)
        options = {"reduce": reduce, "bounds": quiet(bounds), "negative": negative}
        total = context.run(self, x_tangent, offsets, indices, weights, **options)
        if not context.needs("weights"):
            return total
        return total + context.run(
            self, x, offsets, indices, weights_tangent, **options
        )


def _ranges(offsets: NDArray[Any], entries: int, bounds: Bounds) -> Iterator[slice]:
    for begin, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
        if bounds == "clip":
            begin, end = (min(max(offset, 0), entries) for offset in (begin, end))
        yield slice(begin, end) if 0 <= begin <= end <= entries else slice(0, 0)


def _as_reals(values: NDArray[Any]) -> NDArray[Any]:
    """A view in which the parts of complex numbers have an axis of their own."""
    return values[..., None].view(values.real.dtype)


def _reduced(values: NDArray[Any], reduce: Reduction) -> NDArray[Any]:
    if reduce in ("add", "mean"):
        total = np.add.reduce(values, 0, values.dtype, initial=values.dtype.type(0))
        return np.asarray(total if reduce == "add" else total / len(values))
    best = values.min(0) if reduce == "min" else values.max(0)
    if values.dtype.kind != "f":
        return np.asarray(best)
    # NumPy takes either of two zeros.
    wins = (values == 0) & (np.signbit(values) == (reduce == "min"))
    zero = np.where(wins.any(0) == (reduce == "min"), -0.0, 0.0)
    return np.where(best == 0, zero, best)


OP = SegmentReduce()
