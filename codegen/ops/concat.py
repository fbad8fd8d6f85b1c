"""Arrays joined along an axis that they have."""

import math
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
from codegen.ops.shared.parts import joined_dtype, plus, stretch_of
from codegen.ops.shared.reference import cast


class Concat(Op):
    """`arrays` joined along `axis` as `numpy.concatenate` does; with None, flattened.

    They must have one dtype, unless `dtype` is given to cast them to.
    """

    name = "concat"
    inputs = (Input("arrays", many=True),)
    options = (
        Option("axis", OptionKind.INTEGER, 0, takes_none=True, help="To join along."),
        replace(CAST, by_name_only=True),
    )
    primitives = (Primitive.REGIONS, Primitive.COPY)
    cxx_summary = "Joins the arrays along an axis. It casts to the dtype of `out`."
    is_linear = True

    def result(self, arrays: Many[View], axis: int | None, dtype: DType | None) -> View:
        result_type = joined_dtype(arrays, dtype)
        if axis is None:
            size = 0
            for array in arrays:
                size = plus(size, array.size)
            return View.dense([size], result_type)
        first = arrays[0]
        joined = _concat_axis(first.rank, axis)
        shape = list(first.shape)
        for number in range(1, len(arrays)):
            if not _matches_but_along(arrays[number], first, joined):
                raise ValueError(
                    f"arrays[{number}] has shape {arrays[number].shape} and arrays[0]"
                    f" has {first.shape}; pass arrays that differ only along axis"
                    f" {axis}"
                )
            shape[joined] = plus(shape[joined], arrays[number].shape[joined])
        return View.dense(shape, result_type)

    def plan(
        self,
        program: Program,
        out: View,
        arrays: Many[View],
        axis: int | None,
        dtype: DType | None,
    ) -> None:
        joined = 0 if axis is None else axis % out.rank
        regions: Many[Region] = []
        start = 0
        for array in arrays:
            if not array.size:
                continue
            if axis is None:
                regions.append(Region(stretch_of(out, start, array.shape), array))
                start += array.size
            else:
                offset = out.offset + start * out.strides[joined]
                regions.append(
                    Region(
                        View(array.shape, out.strides, out.dtype, offset, out.slot),
                        array,
                    )
                )
                start += array.shape[joined]
        program.copy_regions(regions)

    def reference(
        self, arrays: Sequence[NDArray[Any]], axis: int | None, dtype: DType | None
    ) -> NDArray[Any]:
        return np.concatenate([cast(array, dtype) for array in arrays], axis)

    def cases(self) -> Iterator[Case]:
        x = View.dense((6, 5), dtypes.FLOAT32)
        parts = [x[::-1], x[:, :0], View.dense((2, 6), dtypes.FLOAT32).transpose()]
        yield Case("views, one of them empty", self.name, (parts,), {"axis": -1})
        yield Case("flattened", self.name, (parts,), {"axis": None})
        halves = View.dense((2, 5), dtypes.FLOAT16)
        yield Case("cast", self.name, ([x, halves, x],), {"dtype": dtypes.FLOAT32})
        yield Case("many parts", self.name, ([x[:, :1], x[:, 2:]] * 90,), {"axis": 1})

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        arrays: Sequence[Tensor],
        axis: int | None,
        **_: Any,
    ) -> Sequence[Tensor]:
        if axis is not None:
            return list(grad.split([array.shape[axis] for array in arrays], axis))
        pieces = grad.split([math.prod(array.shape) for array in arrays])
        return [
            piece.reshape(array.shape)
            for piece, array in zip(pieces, arrays, strict=True)
        ]

    def batched(
        self, context: Context, arrays: Sequence[Tensor], axis: int | None, **rest: Any
    ) -> Tensor:
        if axis is None:
            arrays, axis = [array[..., None].flatten(1) for array in arrays], 0
        joined = _concat_axis(arrays[0].ndim - 1, axis)
        return context.run(self, arrays, axis=joined + 1, **rest)


def _concat_axis(rank: int, axis: int) -> int:
    if not rank:
        raise ValueError(
            f"axis is {axis}, but arrays[0] has rank 0; use stack, or no axis to"
            " flatten them"
        )
    if not -rank <= axis < rank:
        raise ValueError(
            f"axis is {axis}; with arrays of rank {rank}, use {-rank} to {rank - 1}"
        )
    return axis % rank


def _matches_but_along(array: View, other: View, axis: int) -> bool:
    if array.rank != other.rank:
        return False
    for number in range(array.rank):
        if number != axis and array.shape[number] != other.shape[number]:
            return False
    return True


OP = Concat()
