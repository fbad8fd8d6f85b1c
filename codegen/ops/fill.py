"""A copy whose source is a number."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View


class Fill(Op):
    """Sets every item of `dst` to `value`."""

    name = "fill"
    implied_by = "value"
    inputs = ()
    options = (Option("value", OptionKind.ITEM, help="The number to store."),)
    primitives = (Primitive.FILL,)
    reserves_name = True
    cxx_summary = "`value` is one item of dst's dtype, in host memory."
    destination = "dst"
    has_function = False  # `copy` takes a number

    def result(self, shape: tuple[int, ...], dtype: DType, value: bytes) -> View:
        return View.dense(shape, dtype)

    def plan(
        self,
        program: Program,
        out: View,
        shape: tuple[int, ...],
        dtype: DType,
        value: bytes,
    ) -> None:
        program.fill(out, value)

    def reference(
        self, shape: tuple[int, ...], dtype: DType, value: bytes
    ) -> NDArray[Any]:
        return np.broadcast_to(np.frombuffer(value, dtype.numpy).reshape(()), shape)

    def cases(self) -> Iterator[Case]:
        dst, options = View.dense((5, 30), dtypes.FLOAT32), {
            "value": b"\x01\x02\x03\x04"
        }
        yield Case("dense", self.name, (), options, dst)
        yield Case("stepped", self.name, (), options, dst[::-1, 1::3])


OP = Fill()
