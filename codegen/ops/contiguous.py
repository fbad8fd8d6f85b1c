"""A dense copy."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType, check_cast
from codegen.ir.op import Op
from codegen.ir.options import CAST, ORDER
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import Order, View
from codegen.ops.shared.reference import cast


class Contiguous(Op):
    """A dense copy of `x` in C or Fortran order, cast to `dtype` if one is given."""

    name = "contiguous"
    aliases = ("permute", "transpose", "cast")
    implied_by = "shape"
    options = (CAST, ORDER)
    primitives = (Primitive.COPY,)
    reserves_name = True
    cxx_summary = "Copies x to `out`, of the same shape. It casts if the dtypes differ."
    is_linear = True

    def result(self, x: View, dtype: DType | None, order: Order) -> View:
        check_cast(x.dtype, dtype or x.dtype)
        return View.dense(x.shape, dtype or x.dtype, order)

    def plan(
        self, program: Program, out: View, x: View, dtype: DType | None, order: Order
    ) -> None:
        program.copy(out, x)

    def reference(
        self, x: NDArray[Any], dtype: DType | None, order: Order
    ) -> NDArray[Any]:
        return cast(x, dtype)

    def cases(self) -> Iterator[Case]:
        x = View.dense((5, 6, 7), dtypes.FLOAT32)
        yield Case("permuted", self.name, (x.transpose(2, 0, 1)[::-1],))
        options = {"dtype": dtypes.FLOAT16, "order": "F"}
        yield Case("cast, in Fortran order", self.name, (x,), options)
        yield Case("empty", self.name, (x[:0],))

    def gradient(self, context: Context, grad: Tensor, x: Tensor, **_: Any) -> Tensor:
        return grad

    def batched(self, context: Context, x: Tensor, **options: Any) -> Tensor:
        return context.run(self, x, **options)


OP = Contiguous()
