"""A copy into an existing array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.op import Op
from codegen.ir.options import BIAS, SCALE
from codegen.ir.program import Program
from codegen.ir.scaling import Factor, Scaling, check_conversion
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops import fill
from codegen.ops.shared.reference import cast_scaled


class Copy(Op):
    """Store `cast(src * scale + bias)` in `dst`, and return it. Each may be a number,
    or an array that broadcasts.
    """

    name = "copy"
    aliases = ("broadcast",)
    implied_by = "dst_shape"
    inputs = ("src", SCALE, BIAS)
    options = ()
    primitives = (Primitive.COPY, Primitive.FILL)
    reserves_name = True
    cxx_summary = "Broadcasts src into dst. It casts if the dtypes differ."
    destination = "dst"
    for_number = fill.OP
    added_later = ("scale", "bias")

    def result(
        self,
        src: View,
        scale: Factor | None,
        bias: Factor | None,
        shape: tuple[int, ...],
        dtype: DType,
    ) -> View:
        check_conversion(Scaling(scale, bias), shape, src.dtype, dtype)
        src.broadcast_to(shape, "src")
        return View.dense(shape, dtype)

    def plan(
        self,
        program: Program,
        out: View,
        src: View,
        scale: Factor | None,
        bias: Factor | None,
        shape: tuple[int, ...],
        dtype: DType,
    ) -> None:
        program.copy_scaled(out, src, Scaling(scale, bias))

    def reference(
        self,
        src: NDArray[Any],
        scale: Any,
        bias: Any,
        shape: tuple[int, ...],
        dtype: DType,
    ) -> NDArray[Any]:
        stretched = np.empty(shape, src.dtype)
        stretched[...] = src
        return cast_scaled(stretched, dtype, scale, bias)

    def cases(self) -> Iterator[Case]:
        dst = View.dense((5, 6, 7), dtypes.FLOAT32)
        column = View.dense((6, 1), dtypes.FLOAT32)
        yield Case("broadcast into a window", self.name, (column,), out=dst[1:, :, ::2])
        yield Case("cast", self.name, (View.dense([7], dtypes.FLOAT16),), out=dst)
        yield Case("onto itself", self.name, (dst,), out=dst)
        row = View.dense([7], dtypes.INT8)
        yield Case("an outer product", self.name, (column, row, 0.5), out=dst[::-1])


OP = Copy()
