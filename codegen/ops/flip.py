"""An array with some axes reversed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType
from codegen.ir.indexing import indexed_axis
from codegen.ir.op import Op
from codegen.ir.options import BIAS, CAST, SCALE, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.scaling import Factor, Scaling, check_conversion
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared import scaled_rules
from codegen.ops.shared.reference import cast_scaled


class Flip(Op):
    """`cast(numpy.flip(x, axis) * scale + bias)`, as a dense array in C order."""

    name = "flip"
    inputs = ("x", SCALE, BIAS)
    options = (
        Option("axis", OptionKind.SIZES, None, help="To reverse; by default, all."),
        replace(CAST, by_name_only=True),
    )
    primitives = (Primitive.COPY,)
    cxx_summary = "Reverses x along each of `axis`. It casts if the dtypes differ."
    gradient_reads = ("scale",)
    reads_for = (("scale", "x"),)

    def result(
        self,
        x: View,
        scale: Factor | None,
        bias: Factor | None,
        axis: tuple[int, ...] | None,
        dtype: DType | None,
    ) -> View:
        _flipped(x, axis)
        check_conversion(Scaling(scale, bias), x.shape, x.dtype, dtype or x.dtype)
        return View.dense(x.shape, dtype or x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        scale: Factor | None,
        bias: Factor | None,
        axis: tuple[int, ...] | None,
        dtype: DType | None,
    ) -> None:
        source = _flipped(x, axis)
        program.copy_scaled(out, source, Scaling(scale, bias))

    def reference(
        self,
        x: NDArray[Any],
        scale: Any,
        bias: Any,
        axis: tuple[int, ...] | None,
        dtype: DType | None,
    ) -> NDArray[Any]:
        return cast_scaled(np.asarray(np.flip(x, axis)), dtype, scale, bias)

    def cases(self) -> Iterator[Case]:
        x = View.dense((5, 6, 7), dtypes.FLOAT32)
        yield Case("every axis", self.name, (x.transpose(1, 0, 2),))
        yield Case("two axes", self.name, (x[::-1],), {"axis": (-1, 0)})
        yield Case("empty", self.name, (x[:0],), {"axis": 0})
        images = View.dense((2, 6, 9, 3), dtypes.UINT8).transpose(0, 3, 1, 2)
        factor = View.dense((3, 1, 1), dtypes.FLOAT32)
        options = {"axis": 3, "dtype": dtypes.FLOAT16}
        yield Case("normalised", self.name, (images, factor, factor[::-1]), options)

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        scale: Any,
        bias: Any,
        axis: tuple[int, ...] | None,
        **_: Any,
    ) -> tuple[Tensor, ...]:
        of_factors = scaled_rules.factor_gradients(self, context, grad, x, axis=axis)
        if not context.needs("x"):
            return None, *of_factors
        if scale is None:
            return context.run(self, grad, axis=axis), *of_factors
        if scaled_rules.is_tensor(context, scale):
            # It lines up with the result, from the last axis, so it turns with grad.
            axes = [n - x.ndim for n in _counted_from_0(axis, x.ndim)]
            if own := tuple(n for n in axes if -n <= scale.ndim):
                scale = context.run(self, scale, axis=own)
        of_x = context.run(self, grad, scale=scale, axis=axis, dtype=x.dtype)
        return of_x, *of_factors

    def tangent(
        self,
        context: Context,
        tangents: Sequence[Tensor],
        x: Tensor,
        scale: Any,
        bias: Any,
        **options: Any,
    ) -> Tensor:
        return scaled_rules.scaled_tangent(self, context, tangents, x, scale, **options)

    def batched(
        self,
        context: Context,
        x: Tensor,
        scale: Any,
        bias: Any,
        axis: tuple[int, ...] | None,
        **options: Any,
    ) -> Tensor:
        # Checked against one member of the batch, whose axis 0 is the whole's axis 1.
        _flipped(View.dense([1] * (x.ndim - 1), dtypes.UINT8), axis)
        later = tuple(n + 1 for n in _counted_from_0(axis, x.ndim - 1))
        factors = scaled_rules.batched_factors(context, x, scale, bias)
        return context.run(self, x, axis=later, **factors, **options)


def _flipped(x: View, axis: tuple[int, ...] | None) -> View:
    """It checks `axis`."""
    chosen = tuple(range(x.rank)) if axis is None else axis
    done: list[int] = []
    strides, offset = list(x.strides), x.offset
    for given in chosen:
        number = indexed_axis(x, given)
        if number in done:
            raise ValueError(
                f"axis is {chosen}, which names axis {number} twice; name each once"
            )
        done.append(number)
        if x.size and x.shape[number] > 1:
            offset += (x.shape[number] - 1) * strides[number]
            strides[number] = -strides[number]
    return View(x.shape, tuple(strides), x.dtype, offset, x.slot)


def _counted_from_0(axis: tuple[int, ...] | None, rank: int) -> Sequence[int]:
    return range(rank) if axis is None else [n % rank for n in axis]


OP = Flip()
