"""SgStridedSlice: its result's shape, and its tiling."""

from typing import NamedTuple

import numpy as np

from codegen.emit.cann.arguments import Tensor, Values, constant_items
from codegen.emit.cann.operator import ANY_WORD, Operator
from codegen.ir.dtypes import DType
from codegen.ir.slicing import Masks, Subscript
from codegen.targets.ascend.slice_specs import slice_spec
from codegen.targets.ascend.tiling.hardware import AscendPlatform
from codegen.targets.ascend.tiling.slice_axes import RunTime, resolve_known
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES, SliceKey
from codegen.targets.ascend.tiling.slice_tiling import SliceTiling, tile_slice


class Arguments(NamedTuple):
    x: Tensor
    begin: Values
    end: Values
    strides: Values
    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0


def result_shape(call: Arguments) -> tuple[int, ...]:
    subscript = _subscript_of(call)
    slicing = resolve_known(call.x.shape, subscript, _run_time_of(call))
    return slicing.shape


def plan_launch(call: Arguments, dtype: DType, platform: AscendPlatform) -> SliceTiling:
    subscript, run_time = _subscript_of(call), _run_time_of(call)
    return tile_slice(call.x.shape, dtype.itemsize, subscript, run_time, platform)


def _subscript_of(call: Arguments) -> Subscript:
    strides = constant_items("strides", call.strides)
    masks = Masks(
        call.begin_mask,
        call.end_mask,
        call.ellipsis_mask,
        call.new_axis_mask,
        call.shrink_axis_mask,
    )
    return Subscript(call.begin.items, call.end.items, strides, masks)


def _run_time_of(call: Arguments) -> RunTime:
    return RunTime(not call.begin.is_constant, not call.end.is_constant)


_X = np.arange(24, dtype=np.float32).reshape(4, 6)

OPERATOR = Operator(
    op="strided_slice",
    summary=(
        "`y` is a dense copy of `x[begin[0]:end[0]:strides[0], ...]`. Bit i of a mask"
        " changes entry i, as in TensorFlow. Keys, block counts and tiling structs are"
        " those of CANN's StridedSlice for arch35."
    ),
    limits=(
        "`strides` must be constant. `begin` and `end` need not be, if every range has"
        " that bound masked. The kernel then reads a shrunk axis's index from `begin`,"
        " wraps it once and clamps it.",
        f"A slice may keep {MAX_AXES} axes once those that are taken whole are merged.",
    ),
    arguments=Arguments,
    shape_rule=result_shape,
    tiling_rule=plan_launch,
    kernels={key: slice_spec(key, ANY_WORD.itemsize) for key in SliceKey},
    example={"x": _X, "begin": [1, 5], "end": [4, 0], "strides": [1, -2]},
    expected=_X[1:4, 5:0:-2],
)
