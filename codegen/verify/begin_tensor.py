"""Slices whose `begin` is a tensor, as CANN passes it to an exported operator.

No function of the package makes that call, so an op of the verifier's own does.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.targets.ascend.slice import launch_slice
from codegen.targets.ascend.slice_specs import SliceSpec
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import plan_ascend_slice
from codegen.targets.ascend.tiling.words import is_dense

_SHAPE = (5, 3, 7, 2)


class PickedByTensor(Op):
    """x[begin[0], :, begin[2], ::-1]. An index out of range is clipped."""

    name = "picked_by_tensor"
    inputs = ("x", "begin")

    def result(self, x: View, begin: View) -> View:
        return View.dense(x.shape[1::2], x.dtype)

    def plan(
        self, program: Program[AscendTarget], out: View, x: View, begin: View
    ) -> None:
        if not all(map(is_dense, (out, x, begin))):
            raise ValueError("the operator takes only dense arrays")
        plan = plan_ascend_slice(
            x.shape,
            x.dtype,
            begin=[0] * 4,
            end=[0] * 4,
            strides=[1, 1, 1, -1],
            begin_mask=0b1010,
            end_mask=0b1010,
            shrink_axis_mask=0b0101,
            platform=program.target.platform,
            non_const=["begin"],
        )
        launch_slice(program, plan, out.pointer, x.pointer, begin.pointer)

    def reference(self, x: NDArray[Any], begin: NDArray[Any]) -> NDArray[Any]:
        first, third = (np.clip(begin[n], -x.shape[n], x.shape[n] - 1) for n in (0, 2))
        return np.asarray(x[first, :, third, ::-1])


def begin_tensor_cases(spec: Spec) -> Iterator[tuple[Case, Op]]:
    if isinstance(spec, SliceSpec):
        op = PickedByTensor()
        inputs = View.dense(_SHAPE, spec.dtype), View.dense([4], dtypes.INT64)
        for first, third in ((0, 6), (1, -1), (-5, -6), (5, -8), (-99, 99)):
            label, begin = f"begin {first}, {third}", np.array([first, 9, third, 9])
            yield Case(label, op.name, inputs, values={1: begin}), op
