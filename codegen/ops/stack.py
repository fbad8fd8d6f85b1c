"""Arrays joined along a new axis."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType
from codegen.ir.many import Many
from codegen.ir.op import Op
from codegen.ir.options import CAST, Input, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.regions import Region
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.parts import joined_dtype
from codegen.ops.shared.reference import cast


class Stack(Op):
    """`arrays`, all of one shape, joined along a new `axis` as `numpy.stack` does.

    They must have one dtype, unless `dtype` is given to cast them to.
    """

    name = "stack"
    inputs = (Input("arrays", many=True),)
    options = (
        Option("axis", OptionKind.INTEGER, 0, help="Where the new axis goes."),
        replace(CAST, by_name_only=True),
    )
    primitives = (Primitive.REGIONS, Primitive.COPY)
    cxx_summary = "Joins the arrays along a new axis. It casts to the dtype of `out`."
    is_linear = True

    def result(self, arrays: Many[View], axis: int, dtype: DType | None) -> View:
        result_type = joined_dtype(arrays, dtype)
        shape = arrays[0].shape
        position = _stack_axis(len(shape), axis)
        for number in range(1, len(arrays)):
            if arrays[number].shape != shape:
                raise ValueError(
                    f"arrays[{number}] has shape {arrays[number].shape} and arrays[0]"
                    f" has {shape}; pass arrays of one shape, or use concat"
                )
        return View.dense(
            (*shape[:position], len(arrays), *shape[position:]), result_type
        )

    def plan(
        self,
        program: Program,
        out: View,
        arrays: Many[View],
        axis: int,
        dtype: DType | None,
    ) -> None:
        if not out.size:
            return
        position = axis % out.rank
        shape = (*out.shape[:position], 1, *out.shape[position + 1 :])
        regions: Many[Region] = []
        for number in range(len(arrays)):
            array, offset = arrays[number], out.offset + number * out.strides[position]
            strides = (*array.strides[:position], 0, *array.strides[position:])
            dst = replace(out, shape=shape, offset=offset)
            regions.append(Region(dst, array.with_axes(shape, strides)))
        program.copy_regions(regions)

    def reference(
        self, arrays: Sequence[NDArray[Any]], axis: int, dtype: DType | None
    ) -> NDArray[Any]:
        return np.stack([cast(array, dtype) for array in arrays], axis)

    def cases(self) -> Iterator[Case]:
        x = View.dense((6, 6), dtypes.FLOAT32)
        parts = [x, x[::-1], x.transpose()]
        for axis in (0, 1, -1):
            yield Case(f"views, on axis {axis}", self.name, (parts,), {"axis": axis})
        yield Case("numbers", self.name, ([x.with_axes((), ())] * 3,))
        yield Case("empty", self.name, ([x[:0]] * 2,), {"axis": 2})

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        arrays: Sequence[Tensor],
        axis: int,
        **_: Any,
    ) -> Sequence[Tensor]:
        return list(grad.unbind(axis))

    def batched(
        self, context: Context, arrays: Sequence[Tensor], axis: int, **rest: Any
    ) -> Tensor:
        position = _stack_axis(arrays[0].ndim - 1, axis)
        return context.run(self, arrays, axis=position + 1, **rest)


def _stack_axis(rank: int, axis: int) -> int:
    if not -rank - 1 <= axis <= rank:
        raise ValueError(
            f"axis is {axis}; with arrays of rank {rank}, use {-rank - 1} to {rank}"
        )
    return axis % (rank + 1)


OP = Stack()
