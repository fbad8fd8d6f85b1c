"""An array repeated along its axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import DType, check_cast
from codegen.ir.op import Op
from codegen.ir.options import CAST, ORDER, Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.regions import Region
from codegen.ir.target import Primitive
from codegen.ir.view import Order, View, times
from codegen.ops.shared.reference import cast
from codegen.ops.shared.tensors import batch_with_rank


class Tile(Op):
    """`x` repeated along each axis as `numpy.tile` does, cast to `dtype` if given."""

    name = "tile"
    implied_by = "reps"
    options = (
        Option("reps", OptionKind.SIZES, help="Repeats along each axis."),
        CAST,
        ORDER,
    )
    primitives = (Primitive.COPY,)
    reserves_name = True
    cxx_summary = "Repeats x along each axis. It casts if the dtypes differ."
    is_linear = True

    def result(
        self, x: View, reps: tuple[int, ...], dtype: DType | None, order: Order
    ) -> View:
        shape = tiled_shape(x.shape, reps)
        check_cast(x.dtype, dtype or x.dtype)
        return View.dense(shape, dtype or x.dtype, order)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        reps: tuple[int, ...],
        dtype: DType | None,
        order: Order,
    ) -> None:
        region = tiled_region(out, x, reps)
        program.copy(region.dst, region.src)

    def reference(
        self, x: NDArray[Any], reps: tuple[int, ...], dtype: DType | None, order: Order
    ) -> NDArray[Any]:
        return np.tile(cast(x, dtype), reps)

    def cases(self) -> Iterator[Case]:
        x = View.dense((3, 5), dtypes.FLOAT32)
        yield Case("more repeats than axes", self.name, (x[::-1],), {"reps": (2, 3, 2)})
        options = {"reps": (4,), "order": "F"}
        yield Case("fewer, in Fortran order", self.name, (x,), options)
        yield Case("no repeat", self.name, (x,), {"reps": (0, 2)})

    def gradient(
        self, context: Context, grad: Tensor, x: Tensor, reps: tuple[int, ...], **_: Any
    ) -> Tensor:
        extents = _padded(tuple(x.shape), len(reps), 1)
        # Axes that do not repeat are not split, which keeps the rank down.
        split: list[int] = []
        repeats: list[int] = []
        for count, extent in zip(_padded(reps, x.ndim, 1), extents, strict=True):
            if count != 1:
                repeats.append(len(split))
                split.append(count)
            split.append(extent)
        if repeats:
            wider = context.torch.promote_types(grad.dtype, x.dtype)
            grad = grad.reshape(split).sum(repeats, dtype=wider)
        return grad.reshape(x.shape)

    def batched(
        self, context: Context, x: Tensor, reps: tuple[int, ...], **options: Any
    ) -> Tensor:
        x = batch_with_rank(x, max(x.ndim, 1 + len(reps)))
        return context.run(self, x, reps=reps, **options)


def tiled_shape(shape: tuple[int, ...], reps: tuple[int, ...]) -> list[int]:
    if any(count < 0 for count in reps):
        raise ValueError(f"reps is {reps}; every entry must be 0 or more")
    extents = _padded(shape, len(reps), 1)
    counts = _padded(reps, len(shape), 1)
    return [times(extents[n], counts[n]) for n in range(len(extents))]


def tiled_region(out: View, x: View, reps: tuple[int, ...]) -> Region:
    """A tile as a copy. Each axis becomes two: which repeat, and where within it."""
    extents = _padded(x.shape, out.rank, 1)
    strides = _padded(x.strides, out.rank, 0)
    counts = _padded(reps, out.rank, 1)
    shape: list[int] = []
    src: list[int] = []
    dst: list[int] = []
    for axis in range(out.rank):
        shape += [counts[axis], extents[axis]]
        src += [0, strides[axis]]
        dst += [out.strides[axis] * extents[axis], out.strides[axis]]
    return Region(out.with_axes(shape, dst), x.with_axes(shape, src))


def _padded(values: tuple[int, ...], length: int, leading: int) -> tuple[int, ...]:
    return (leading,) * (length - len(values)) + values


OP = Tile()
