"""The ops that only change a layout: contiguous, copy, fill, strided_slice and tile."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import DType, check_cast
from codegen.ir.matrix import Matrix
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.layout.slicing import Masks, resolve_slice
from codegen.ops.shared.reference import cast
from codegen.targets import ascend
from codegen.targets.cuda import copy

Shape = tuple[int, ...]
Order = Literal["C", "F"]


def plan_copy(program: Program, dst: View, src: View) -> None:
    """A copy between views of one shape, on the program's target."""
    planner = ascend if program.target.name == "ascend" else copy
    planner.plan_copy(program, dst, src)


class LayoutOp(Op):
    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from (spec for spec in copy.specs(matrix) if "src" in spec.buffers)
        yield from ascend.specs(self.name, matrix)


class Contiguous(LayoutOp):
    name = "contiguous"

    def result(self, x: View, dtype: DType | None, order: Order) -> View:
        check_cast(x.dtype, dtype or x.dtype)
        return View.dense(x.shape, dtype or x.dtype, order)

    def plan(self, program: Program, out: View, x: View, **_: Any) -> None:
        plan_copy(program, out, x)

    def reference(
        self, x: NDArray[Any], dtype: DType | None, order: Order
    ) -> NDArray[Any]:
        return cast(x, dtype)


class Copy(LayoutOp):
    """`shape` and `dtype` are the destination's."""

    name = "copy"
    inputs = ("src",)
    destination = "dst"

    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from copy.specs(matrix)
        yield from ascend.specs(self.name, matrix)

    def result(self, src: View, shape: Shape, dtype: DType) -> View:
        check_cast(src.dtype, dtype)
        src.broadcast_to(shape, "src")
        return View.dense(shape, dtype)

    def plan(self, program: Program, out: View, src: View, **_: Any) -> None:
        plan_copy(program, out, src.broadcast_to(out.shape))

    def reference(self, src: NDArray[Any], shape: Shape, dtype: DType) -> NDArray[Any]:
        result = np.empty(shape, dtype.numpy)
        result[...] = cast(src, dtype)
        return result


class Fill(Op):
    """A copy whose source is a scalar. `value` holds the bytes of one item."""

    name = "fill"
    inputs = ()
    destination = "dst"

    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from (spec for spec in copy.specs(matrix) if "src" not in spec.buffers)
        yield from ascend.specs(self.name, matrix)

    def result(self, shape: Shape, dtype: DType, value: bytes) -> View:
        return View.dense(shape, dtype)

    def plan(self, program: Program, out: View, value: bytes, **_: Any) -> None:
        planner = ascend if program.target.name == "ascend" else copy
        planner.plan_fill(program, out, value)

    def reference(self, shape: Shape, dtype: DType, value: bytes) -> NDArray[Any]:
        return np.broadcast_to(np.frombuffer(value, dtype.numpy).reshape(()), shape)


class StridedSlice(LayoutOp):
    name = "strided_slice"

    def result(
        self, x: View, begin: Shape, end: Shape, strides: Shape, masks: Masks
    ) -> View:
        return View.dense(
            resolve_slice(x.shape, begin, end, strides, masks).shape, x.dtype
        )

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        begin: Shape,
        end: Shape,
        strides: Shape,
        masks: Masks,
    ) -> None:
        if program.target.name == "ascend":
            ascend.plan_slice(program, out, x, begin, end, strides, masks)
        else:
            slicing = resolve_slice(x.shape, begin, end, strides, masks)
            copy.plan_copy(program, out, slicing.apply(x))

    def reference(
        self, x: NDArray[Any], begin: Shape, end: Shape, strides: Shape, masks: Masks
    ) -> NDArray[Any]:
        index: list[Any] = []
        for entry, (start, stop, step) in enumerate(
            zip(begin, end, strides, strict=True)
        ):
            bit = 1 << entry
            if masks.ellipsis & bit:
                index.append(...)
            elif masks.new_axis & bit:
                index.append(None)
            elif masks.shrink_axis & bit:
                index.append(start)
            else:
                index.append(
                    slice(
                        None if masks.begin & bit else start,
                        None if masks.end & bit else stop,
                        step,
                    )
                )
        return np.asarray(x[tuple(index)])


class Tile(LayoutOp):
    name = "tile"

    def result(self, x: View, reps: Shape, dtype: DType | None, order: Order) -> View:
        if any(count < 0 for count in reps):
            raise ValueError(f"reps is {reps}; every entry must be 0 or more")
        check_cast(x.dtype, dtype or x.dtype)
        x, reps = self._to_one_rank(x, reps)
        shape = [extent * count for extent, count in zip(x.shape, reps, strict=True)]
        return View.dense(shape, dtype or x.dtype, order)

    def plan(self, program: Program, out: View, x: View, reps: Shape, **_: Any) -> None:
        x, reps = self._to_one_rank(x, reps)
        # Each axis becomes two: which repeat, and where within it.
        shape: Shape = ()
        src_strides: Shape = ()
        dst_strides: Shape = ()
        for axis, count in enumerate(reps):
            shape += (count, x.shape[axis])
            src_strides += (0, x.strides[axis])
            dst_strides += (out.strides[axis] * x.shape[axis], out.strides[axis])
        plan_copy(
            program,
            replace(out, shape=shape, strides=dst_strides),
            replace(x, shape=shape, strides=src_strides),
        )

    def reference(
        self, x: NDArray[Any], reps: Shape, dtype: DType | None, order: Order
    ) -> NDArray[Any]:
        return np.tile(cast(x, dtype), reps)

    @staticmethod
    def _to_one_rank(x: View, reps: Shape) -> tuple[View, Shape]:
        extra = len(reps) - x.rank
        return x.broadcast_to((1,) * extra + x.shape), (1,) * -extra + reps


CONTIGUOUS, COPY, FILL, STRIDED_SLICE, TILE = (
    Contiguous(),
    Copy(),
    Fill(),
    StridedSlice(),
    Tile(),
)
