"""A dense copy of a slice."""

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
from codegen.ir.slicing import Subscript, has_bit, resolve_slice
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import index_of
from codegen.ops.shared.tensors import after_batch_axis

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
    is_linear = True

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

    def gradient(
        self, context: Context, grad: Tensor, x: Tensor, subscript: Subscript
    ) -> Tensor:
        return context.run("unslice", grad, shape=tuple(x.shape), subscript=subscript)

    def batched(self, context: Context, x: Tensor, subscript: Subscript) -> Tensor:
        return context.run(self, x, subscript=after_batch_axis(subscript))

    def traced_shape(self, x: Tensor, subscript: Subscript) -> Sequence[int]:
        """PyTorch's own slicing gives it, once every step points forward."""
        begin, end, steps, masks = subscript
        signs = tuple(1 if step > 0 else -1 if step < 0 else 0 for step in steps)
        # The checks that need no size.
        blank = Subscript((0,) * len(begin), (0,) * len(end), signs, masks)
        resolve_slice((1,) * x.ndim, blank)
        index: list[Any] = []
        for entry, (start, stop, step) in enumerate(
            zip(begin, end, steps, strict=True)
        ):
            if has_bit(masks.ellipsis, entry):
                index.append(...)
            elif has_bit(masks.new_axis, entry):
                index.append(None)
            elif has_bit(masks.shrink_axis, entry):
                index.append(start)
            else:
                if step < 0:  # as long as this forward slice of the reversed axis
                    start, stop, step = -1 - start, -1 - stop, -step
                first = None if has_bit(masks.begin, entry) else start
                last = None if has_bit(masks.end, entry) else stop
                index.append(slice(first, last, step))
        # With strides of 0, no step is large enough to overflow one.
        return tuple(x.new_empty(()).expand(x.shape)[tuple(index)].shape)


OP = StridedSlice()
