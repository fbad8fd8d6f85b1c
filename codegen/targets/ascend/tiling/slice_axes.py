"""Stage 1: from a slice spec to the fewest axes that CANN's rules reach."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from codegen.ir.slicing import Picked, Slicing, Subscript, has_bit, resolve_slice
from codegen.ir.view import times
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES

# A begin of FIRST_MARKER - i stands for entry i of the run-time begin tensor.
FIRST_MARKER = -10
# Where `times` stops, so a count that equals it may be larger.
SATURATED = 0x7FFFFFFFFFFFFFFF


class RunTime(NamedTuple):
    """Which lists are known only at run time. Just their length is used."""

    begin: bool
    end: bool


@dataclass(frozen=True)
class SliceAxis:
    """`length` of the axis's `size` indices, from `begin` in steps of `stride`."""

    size: int
    begin: int
    stride: int
    length: int

    @property
    def is_whole(self) -> bool:
        return self.length == self.size

    @property
    def spacing(self) -> int:
        """The stride without its sign."""
        return abs(max(self.stride, -SATURATED))

    @property
    def reach(self) -> int:
        """How many indices lie from the first picked one to the last."""
        return (self.length - 1) * self.spacing + 1


@dataclass(frozen=True)
class Geometry:
    """A slice of a dense input, after merging."""

    axes: tuple[SliceAxis, ...]
    itemsize: int

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def row(self) -> SliceAxis:
        return self.axes[-1]

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(axis.length for axis in self.axes)

    def inputs_from(self, first: int) -> int:
        """Input items in an axis and those after it."""
        return math.prod(axis.size for axis in self.axes[first:])

    def outputs_from(self, first: int) -> int:
        return math.prod(self.lengths[first:])

    def bytes_of(self, items: int) -> int:
        return times(items, self.itemsize)

    @property
    def output_bytes(self) -> int:
        return self.bytes_of(self.outputs_from(0))

    @property
    def is_empty(self) -> bool:
        return 0 in self.lengths

    @property
    def is_reversed(self) -> bool:
        return any(axis.stride < 0 for axis in self.axes)

    @property
    def is_big(self) -> bool:
        return self.inputs_from(0) >= 1 << 32

    def distance(self, axis: int) -> int:
        """Input items from one picked index of `axis` to the next, without sign."""
        return times(self.axes[axis].spacing, self.inputs_from(axis + 1))


def resolve_known(
    shape: Sequence[int], subscript: Subscript, run_time: RunTime
) -> Slicing:
    """The slicing, if it is the same for any values of the run-time lists."""
    masks = subscript.masks
    if 0 in subscript.strides:
        zero = subscript.strides.index(0)
        raise ValueError(f"strides[{zero}] is 0; use a positive or negative step")
    # CANN counts the bits past the last entry too.
    if masks.ellipsis and sum(masks.ellipsis >> bit & 1 for bit in range(64)) > 1:
        raise ValueError(f"ellipsis_mask is {masks.ellipsis}; set at most one bit")
    begin = (0,) * len(subscript.begin) if run_time.begin else subscript.begin
    slicing = resolve_slice(shape, subscript._replace(begin=begin))
    for entry in range(len(begin)):
        if not has_bit(masks.ellipsis | masks.new_axis | masks.shrink_axis, entry):
            _require_masked("begin", run_time.begin, masks.begin, entry)
            _require_masked("end", run_time.end, masks.end, entry)
    return slicing


def _require_masked(name: str, is_unknown: bool, mask: int, entry: int) -> None:
    if is_unknown and not has_bit(mask, entry):
        raise ValueError(
            f"{name}[{entry}] bounds a range but {name} is not constant, so the"
            f" result's shape is unknown; set bit {entry} of {name}_mask"
        )


def merged_axes(
    shape: Sequence[int], slicing: Slicing, subscript: Subscript, run_time: RunTime
) -> tuple[SliceAxis, ...]:
    is_constant = not (run_time.begin or run_time.end)
    axes = [
        _slice_axis(shape[n], slicing.picked[n], clamps_reversed=is_constant)
        for n in range(len(shape))
    ]
    if run_time.begin:
        axes = _with_markers(axes, slicing, subscript)

    merged = _merge_forward(axes)
    if is_constant and any(picked.step < 0 for picked in slicing.picked):
        merged = _merge_reversed(merged)
    elif is_constant:
        split = _merge_forward(_split_last(axes, slicing.picked[-1].step))
        if len(split) <= MAX_AXES:
            merged = split
    if len(merged) > MAX_AXES:
        raise ValueError(
            f"the slice of shape {tuple(shape)} keeps {len(merged)} axes after merging"
            f" and the tiling struct holds {MAX_AXES}; slice in two steps"
        )
    return tuple(merged)


def _slice_axis(size: int, picked: Picked, clamps_reversed: bool) -> SliceAxis:
    """A stride longer than the range is cut down to it, which helps merging."""
    distance, stride = picked.stop - picked.start, picked.step
    if distance > 0:
        stride = min(stride, distance)
    elif clamps_reversed:
        stride = max(stride, distance)
    return SliceAxis(size, picked.start, stride, picked.length)


def _with_markers(
    axes: Sequence[SliceAxis], slicing: Slicing, subscript: Subscript
) -> list[SliceAxis]:
    """Each shrunk axis's begin names its entry of the run-time begin tensor."""
    masks = subscript.masks
    shrunk = [
        entry
        for entry in range(len(subscript.begin))
        if has_bit(masks.shrink_axis, entry)
        and not has_bit(masks.ellipsis | masks.new_axis, entry)
    ]
    marked = list(axes)
    for n in range(len(axes)):
        if n not in slicing.origins:
            marked[n] = replace(axes[n], begin=FIRST_MARKER - shrunk.pop(0))
        elif axes[n].begin < 0:
            # CANN marks any negative begin, so also the -1 of an empty, reversed axis.
            marked[n] = replace(axes[n], begin=FIRST_MARKER - n)
    return marked


def _split_last(axes: Sequence[SliceAxis], stride: int) -> list[SliceAxis]:
    """Recast x[..., b::s] as x.reshape(..., -1, s)[..., b], whose strides are 1."""
    last = axes[-1]
    is_even = last.size % stride == 0 and last.size // stride == last.length
    if stride > 1 and last.begin < stride and is_even:
        rows = SliceAxis(last.length, 0, 1, last.length)
        return [*axes[:-1], rows, SliceAxis(stride, last.begin, 1, 1)]
    return list(axes)


def _merge_forward(axes: Sequence[SliceAxis]) -> list[SliceAxis]:
    """Fold each whole axis of stride 1 into an axis of stride 1 before it."""
    merged = [axes[0]]
    for axis in axes[1:]:
        outer = merged[-1]
        known = min(outer.begin, axis.begin) > FIRST_MARKER
        if known and axis.is_whole and outer.stride == axis.stride == 1:
            merged[-1] = _fold(outer, axis.size, times(outer.begin, axis.size))
        else:
            merged.append(axis)
    return merged


def _merge_reversed(axes: Sequence[SliceAxis]) -> list[SliceAxis]:
    """The same for stride -1. Axes of size 1 go, and single indices face forward."""
    merged = [axes[0]]
    for axis in axes[1:]:
        outer = merged[-1]
        if axis.size == axis.length == 1:
            continue
        if axis.is_whole and outer.stride == axis.stride == -1:
            merged[-1] = _fold(outer, axis.size, times(outer.begin + 1, axis.size) - 1)
        else:
            merged.append(axis)
    return [
        replace(axis, stride=1) if axis.length == 1 and axis.stride < 0 else axis
        for axis in merged
    ]


def _fold(outer: SliceAxis, size: int, begin: int) -> SliceAxis:
    length = times(outer.length, size)
    return SliceAxis(times(outer.size, size), begin, outer.stride, length)
