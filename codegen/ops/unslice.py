"""The gradient of a slice."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import index_of
from codegen.ops.shared.tensors import after_batch_axis
from codegen.ops.strided_slice import SUBSCRIPT


class Unslice(Op):
    """Zeros of the given shape, but for `values` at the slice."""

    name = "unslice"
    inputs = ("values",)
    options = (Option("shape", OptionKind.SIZES, help="Of the result."), SUBSCRIPT)
    primitives = (Primitive.COPY, Primitive.FILL)
    has_function = False
    has_cxx_entry = False
    is_linear = True

    def result(
        self, values: View, shape: tuple[int, ...], subscript: Subscript
    ) -> View:
        if any(extent < 0 for extent in shape):
            raise ValueError(f"shape is {shape}; every entry must be 0 or more")
        slicing = resolve_slice(shape, subscript)
        values.broadcast_to(slicing.shape, "values")
        return View.dense(shape, values.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        values: View,
        shape: tuple[int, ...],
        subscript: Subscript,
    ) -> None:
        slicing = resolve_slice(shape, subscript)
        program.fill(out, bytes(out.dtype.itemsize))
        program.copy(slicing.apply(out), values)

    def reference(
        self, values: NDArray[Any], shape: tuple[int, ...], subscript: Subscript
    ) -> NDArray[Any]:
        result = np.zeros(shape, values.dtype)
        result[index_of(subscript)] = values
        return result

    def cases(self) -> Iterator[Case]:
        values = View.dense((3, 2), dtypes.FLOAT32)
        subscript = (1, 5), (-1, 0), (1, -3), (0, 0, 0, 0, 0)
        options = {"shape": (5, 6), "subscript": subscript}
        yield Case("[1:-1, 5:0:-3]", self.name, (values,), options)
        yield Case("broadcast", self.name, (values[:1],), options)

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        values: Tensor,
        shape: tuple[int, ...],
        subscript: Subscript,
    ) -> Tensor:
        return context.run("strided_slice", grad, subscript=subscript)

    def batched(
        self,
        context: Context,
        values: Tensor,
        shape: tuple[int, ...],
        subscript: Subscript,
    ) -> Tensor:
        shape, subscript = (values.shape[0], *shape), after_batch_axis(subscript)
        return context.run(self, values, shape=shape, subscript=subscript)

    def traced_shape(
        self, values: Tensor, shape: tuple[int, ...], subscript: Subscript
    ) -> Sequence[int]:
        return shape


OP = Unslice()
