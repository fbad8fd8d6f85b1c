"""A dense copy of a slice."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import index_of

SUBSCRIPT = Option("subscript", OptionKind.SUBSCRIPT, help="What to take.")


class StridedSlice(Op):
    """A dense copy of `x[begin[0]:end[0]:strides[0], ...]`.

    Bit i of a mask changes entry i: it ignores its begin or its end, or makes it an
    ellipsis, a new axis, or the single index `begin[i]`.
    """

    name = "strided_slice"
    aliases = ("slice",)
    implied_by = "slice"
    options = (SUBSCRIPT,)
    primitives = (Primitive.SLICE,)
    reserves_name = True
    cxx_summary = "Copies a slice of x."

    def result(self, x: View, subscript: Subscript) -> View:
        slicing = resolve_slice(x.shape, subscript)
        return View.dense(slicing.shape, x.dtype)

    def plan(self, program: Program, out: View, x: View, subscript: Subscript) -> None:
        program.slice(out, x, subscript)

    def reference(self, x: NDArray[Any], subscript: Subscript) -> NDArray[Any]:
        return np.asarray(x[index_of(subscript)])

    def cases(self) -> Iterator[Case]:
        x = View.dense((5, 6, 7), dtypes.FLOAT32)
        subscripts = {
            "[1:-1, 9:0:-2]": ((1, 9), (-1, 0), (1, -2), (0, 0, 0, 0, 0)),
            "[-2, None, ..., :]": ((-2, 0, 0, 3), (0,) * 4, (1,) * 4, (8, 8, 4, 2, 1)),
            "[3:1]": ((3,), (1,), (1,), (0, 0, 0, 0, 0)),
        }
        for label, subscript in subscripts.items():
            yield Case(label, self.name, (x,), {"subscript": subscript})


OP = StridedSlice()
