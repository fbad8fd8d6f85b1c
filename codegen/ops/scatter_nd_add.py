"""scatter_nd under the name that selects only the kernels that add."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.indexing import (
    Bounds,
    Negative,
    Reduction,
)
from codegen.ir.op import Indexing, Op
from codegen.ir.options import BOUNDS, NEGATIVE
from codegen.ir.program import Program
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.scatter_nd import ScatterNd
from codegen.ops.shared.scatters import DETERMINISTIC


class ScatterNdAdd(Op):
    """`scatter_nd` with `reduce="add"`."""

    name = "scatter_nd_add"
    aliases = ("scatter_add",)
    inputs = ScatterNd.inputs
    options = (BOUNDS, NEGATIVE, DETERMINISTIC)
    primitives = (Primitive.SCATTER_ADD,)
    reserves_name = True
    added_later = ("negative",)
    cxx_summary = "scatter_nd with Reduction::kAdd."
    in_place = True
    cxx_options = ScatterNd.cxx_options
    is_linear = True
    gradient_reads = ScatterNd.gradient_reads

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> View:
        return ScatterNd().result(
            x, indices, updates, Reduction.ADD, True, bounds, negative, deterministic
        )

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        bounds: Bounds,
        negative: Negative,
        deterministic: bool,
    ) -> None:
        ScatterNd().plan(
            program,
            out,
            x,
            indices,
            updates,
            Reduction.ADD,
            True,
            bounds,
            negative,
            deterministic,
        )

    def reference(
        self, x: NDArray[Any], indices: NDArray[Any], updates: NDArray[Any], **how: Any
    ) -> NDArray[Any]:
        return ScatterNd().reference(x, indices, updates, Reduction.ADD, True, **how)

    def indexing(self, *inputs: Any, **options: Any) -> Indexing:
        return ScatterNd().indexing(*inputs, **options)

    def cases(self) -> Iterator[Case]:
        x, indices = View.dense((4, 5), dtypes.INT32), View.dense((3, 1), dtypes.INT64)
        inputs = x, indices, View.dense((3, 5), dtypes.INT32)
        twice, bad = {1: np.array([[3], [-1], [0]])}, {1: np.array([[1], [4], [1]])}
        yield Case("duplicates", self.name, inputs, values=twice)
        yield Case("clipped, in place", self.name, inputs, {"bounds": "clip"}, x, bad)

    def gradient(self, context: Context, *tensors: Tensor, **options: Any) -> Any:
        return ScatterNd().gradient(context, *tensors, reduce=Reduction.ADD, **options)

    def batched(self, context: Context, *inputs: Tensor, **options: Any) -> Tensor:
        return ScatterNd().batched(context, *inputs, reduce=Reduction.ADD, **options)


OP = ScatterNdAdd()
