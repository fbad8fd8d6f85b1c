"""A dense copy."""

from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType
from codegen.ir.op import Op
from codegen.ir.options import BIAS, CAST, ORDER, SCALE
from codegen.ir.program import Program
from codegen.ir.scaling import Factor, Scaling, check_conversion
from codegen.ir.target import Primitive
from codegen.ir.view import Order, View
from codegen.ops.shared import scaled_rules
from codegen.ops.shared.reference import cast_scaled


class Contiguous(Op):
    """A dense copy of `x` in C or Fortran order: `cast(x * scale + bias)`, if given."""

    name = "contiguous"
    aliases = ("permute", "transpose", "cast")
    implied_by = "shape"
    inputs = ("x", SCALE, BIAS)
    options = (CAST, ORDER)
    primitives = (Primitive.COPY,)
    reserves_name = True
    cxx_summary = "Copies x to `out`, of the same shape. It casts if the dtypes differ."
    added_later = ("scale", "bias")
    gradient_reads = ("scale",)
    reads_for = (("scale", "x"),)

    def result(
        self,
        x: View,
        scale: Factor | None,
        bias: Factor | None,
        dtype: DType | None,
        order: Order,
    ) -> View:
        check_conversion(Scaling(scale, bias), x.shape, x.dtype, dtype or x.dtype)
        return View.dense(x.shape, dtype or x.dtype, order)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        scale: Factor | None,
        bias: Factor | None,
        dtype: DType | None,
        order: Order,
    ) -> None:
        program.copy_scaled(out, x, Scaling(scale, bias))

    def reference(
        self, x: NDArray[Any], scale: Any, bias: Any, dtype: DType | None, order: Order
    ) -> NDArray[Any]:
        return cast_scaled(x, dtype, scale, bias)

    def cases(self) -> Iterator[Case]:
        x = View.dense((5, 6, 7), dtypes.FLOAT32)
        yield Case("permuted", self.name, (x.transpose(2, 0, 1)[::-1],))
        options = {"dtype": dtypes.FLOAT16, "order": "F"}
        yield Case("cast, in Fortran order", self.name, (x,), options)
        yield Case("empty", self.name, (x[:0],))
        column = View.dense((6, 1), dtypes.BFLOAT16)
        options = {"dtype": dtypes.FLOAT8_E4M3FN, "order": "C"}
        yield Case("scaled to float8", self.name, (x, column, -0.3), options)

    def gradient(
        self, context: Context, grad: Tensor, x: Tensor, scale: Any, bias: Any, **_: Any
    ) -> tuple[Tensor, ...]:
        if scale is None and bias is None:
            return grad, None, None
        of_x = grad
        if scale is not None and context.needs("x"):
            of_x = context.run(self, grad, scale=scale, dtype=x.dtype)
        return of_x, *scaled_rules.factor_gradients(self, context, grad, x)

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
        self, context: Context, x: Tensor, scale: Any, bias: Any, **options: Any
    ) -> Tensor:
        factors = scaled_rules.batched_factors(context, x, scale, bias)
        return context.run(self, x, **factors, **options)


OP = Contiguous()
