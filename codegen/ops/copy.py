"""A copy into an existing array."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, check_cast
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops import fill
from codegen.ops.shared.reference import cast


class Copy(Op):
    """Cast `src`, a scalar or an array that broadcasts, into `dst`. Returns `dst`."""

    name = "copy"
    aliases = ("broadcast",)
    implied_by = "dst_shape"
    inputs = ("src",)
    options = ()
    primitives = (Primitive.COPY, Primitive.FILL)
    reserves_name = True
    cxx_summary = "Broadcasts src into dst. It casts if the dtypes differ."
    destination = "dst"
    for_number = fill.OP

    def result(self, src: View, shape: tuple[int, ...], dtype: DType) -> View:
        check_cast(src.dtype, dtype)
        src.broadcast_to(shape, "src")
        return View.dense(shape, dtype)

    def plan(
        self,
        program: Program,
        out: View,
        src: View,
        shape: tuple[int, ...],
        dtype: DType,
    ) -> None:
        program.copy(out, src)

    def reference(
        self, src: NDArray[Any], shape: tuple[int, ...], dtype: DType
    ) -> NDArray[Any]:
        result = np.empty(shape, dtype.numpy)
        result[...] = cast(src, dtype)
        return result

    def cases(self) -> Iterator[Case]:
        dst = View.dense((5, 6, 7), dtypes.FLOAT32)
        column = View.dense((6, 1), dtypes.FLOAT32)
        yield Case("broadcast into a window", self.name, (column,), out=dst[1:, :, ::2])
        yield Case("cast", self.name, (View.dense([7], dtypes.FLOAT16),), out=dst)
        yield Case("onto itself", self.name, (dst,), out=dst)


OP = Copy()
