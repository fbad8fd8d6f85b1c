"""Stage 1: from a slice spec to the fewest axes that CANN's rules reach."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from codegen.ir.slicing import Masks, Picked, Subscript, resolve_slice
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES

# A begin of FIRST_MARKER - i stands for entry i of the run-time begin tensor.
FIRST_MARKER = -10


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
    def reach(self) -> int:
        """How many indices lie from the first picked one to the last."""
        return (self.length - 1) * abs(self.stride) + 1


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

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return tuple(axis.length for axis in self.axes)

    @cached_property
    def inputs_from(self) -> tuple[int, ...]:
        """Input items in each axis and those after it, then 1."""
        return _suffix_products(axis.size for axis in self.axes)

    @cached_property
    def outputs_from(self) -> tuple[int, ...]:
        return _suffix_products(self.lengths)

    @property
    def output_bytes(self) -> int:
        return self.outputs_from[0] * self.itemsize

    @property
    def is_reversed(self) -> bool:
        return any(axis.stride < 0 for axis in self.axes)

    @property
    def is_big(self) -> bool:
        return self.inputs_from[0] >= 1 << 32

    def step(self, axis: int) -> int:
        """Input items from one picked index of `axis` to the next, with sign."""
        return self.axes[axis].stride * self.inputs_from[axis + 1]


def _suffix_products(values: Iterable[int]) -> tuple[int, ...]:
    products = [1]
    for value in reversed(tuple(values)):
        products.append(value * products[-1])
    return tuple(reversed(products))


def resolve_axes(
    shape: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    masks: Masks,
    non_const: Collection[str],
) -> tuple[tuple[int, ...], tuple[SliceAxis, ...]]:
    """The result's shape, and the merged axes."""
    if 0 in strides:
        entry = strides.index(0)
        raise ValueError(f"strides[{entry}] is 0; use a positive or negative step")
    if (masks.ellipsis % (1 << 64)).bit_count() > 1:
        raise ValueError(f"ellipsis_mask is {masks.ellipsis:#b}; set at most one bit")
    if "begin" in non_const:
        begin = [0] * len(begin)
    slicing = resolve_slice(
        shape, Subscript(tuple(begin), tuple(end), tuple(strides), masks)
    )

    not_sliced = masks.ellipsis | masks.new_axis
    entries = [i for i in range(len(begin)) if not not_sliced >> i & 1]
    shrunk = [i for i in entries if masks.shrink_axis >> i & 1]
    _require_masked([i for i in entries if i not in shrunk], masks, non_const)

    markers = {}
    if "begin" in non_const:
        # CANN marks any negative begin, so also the -1 of an empty, reversed axis.
        markers = {a: a for a, picked in enumerate(slicing.picked) if picked.start < 0}
        gone = (a for a in range(len(shape)) if a not in slicing.origins)
        markers |= zip(gone, shrunk, strict=True)
    axes = [
        _axis(size, picked, markers.get(a), clamp_reversed=not non_const)
        for a, (size, picked) in enumerate(zip(shape, slicing.picked, strict=True))
    ]

    if non_const:
        merged = _merge_forward(axes)
    elif any(picked.step < 0 for picked in slicing.picked):
        merged = _merge_reversed(_merge_forward(axes))
    else:
        merged = _merge_forward(_split_last(axes, slicing.picked[-1].step))
        if len(merged) > MAX_AXES:
            merged = _merge_forward(axes)
    if len(merged) > MAX_AXES:
        raise ValueError(
            f"the slice of shape {tuple(shape)} keeps {len(merged)} axes after merging"
            f" and the tiling struct holds {MAX_AXES}; slice in two steps"
        )
    return slicing.shape, tuple(merged)


def _require_masked(
    entries: Sequence[int], masks: Masks, non_const: Collection[str]
) -> None:
    for name in non_const:
        for entry in entries:
            if not getattr(masks, name) >> entry & 1:
                raise ValueError(
                    f"{name}[{entry}] bounds a range but non_const names {name!r}, so"
                    f" the result's shape is unknown; set bit {entry} of {name}_mask"
                )


def _axis(
    size: int, picked: Picked, marker: int | None, clamp_reversed: bool
) -> SliceAxis:
    """A stride longer than the range is cut down to it, which helps merging."""
    distance, stride = picked.stop - picked.start, picked.step
    if distance > 0:
        stride = min(stride, distance)
    elif clamp_reversed:
        stride = max(stride, distance)
    begin = picked.start if marker is None else FIRST_MARKER - marker
    return SliceAxis(size, begin, stride, picked.length)


def _split_last(axes: Sequence[SliceAxis], stride: int) -> list[SliceAxis]:
    """Recast x[..., b::s] as x.reshape(..., -1, s)[..., b], whose strides are 1."""
    *outer, last = axes
    if stride > 1 and last.begin < stride and last.length * stride == last.size:
        rows = SliceAxis(last.length, 0, 1, last.length)
        return [*outer, rows, SliceAxis(stride, last.begin, 1, 1)]
    return list(axes)


def _merge_forward(axes: Sequence[SliceAxis]) -> list[SliceAxis]:
    """Fold each whole axis of stride 1 into an axis of stride 1 before it."""
    merged = [axes[0]]
    for axis in axes[1:]:
        outer = merged[-1]
        known = min(outer.begin, axis.begin) > FIRST_MARKER
        if known and axis.is_whole and outer.stride == axis.stride == 1:
            merged[-1] = _fold(outer, axis.size, outer.begin * axis.size)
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
            merged[-1] = _fold(outer, axis.size, (outer.begin + 1) * axis.size - 1)
        else:
            merged.append(axis)
    return [
        replace(axis, stride=1) if axis.length == 1 and axis.stride < 0 else axis
        for axis in merged
    ]


def _fold(outer: SliceAxis, size: int, begin: int) -> SliceAxis:
    return SliceAxis(outer.size * size, begin, outer.stride, outer.length * size)
