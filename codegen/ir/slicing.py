"""From begin, end, strides and the five masks to one range per axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir.view import MAX_RANK, View

NEW_AXIS = -1


class Masks(NamedTuple):
    """Bit i of each mask belongs to entry i of begin, end and strides."""

    begin: int = 0
    end: int = 0
    ellipsis: int = 0
    new_axis: int = 0
    shrink_axis: int = 0


class Subscript(NamedTuple):
    """x[begin[0]:end[0]:strides[0], ...], as the masks change it."""

    begin: tuple[int, ...]
    end: tuple[int, ...]
    strides: tuple[int, ...]
    masks: Masks


class Picked(NamedTuple):
    """Indices of one axis, as Python's `range` would list them."""

    start: int
    stop: int
    step: int

    @property
    def length(self) -> int:
        return max(-((self.start - self.stop) // self.step), 0)


@dataclass(frozen=True)
class Slicing:
    picked: tuple[Picked, ...]  # for each input axis
    origins: tuple[int, ...]  # each result axis's input axis, or NEW_AXIS

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(
            1 if axis == NEW_AXIS else self.picked[axis].length for axis in self.origins
        )

    def apply(self, x: View) -> View:
        offset = x.offset
        strides = [0] * x.rank
        for axis in range(x.rank):
            picked = self.picked[axis]
            if picked.length:
                offset += picked.start * x.strides[axis]
            if picked.length > 1:
                strides[axis] = picked.step * x.strides[axis]
        kept = tuple(0 if axis == NEW_AXIS else strides[axis] for axis in self.origins)
        return View(self.shape, kept, x.dtype, offset, x.slot)


def has_bit(mask: int, entry: int) -> bool:
    return (mask >> entry) & 1 == 1


def resolve_slice(shape: Sequence[int], subscript: Subscript) -> Slicing:
    """On one entry, ellipsis beats new axis, which beats shrink, then begin and end."""
    masks = subscript.masks
    sliced = _count_sliced_axes(shape, subscript)
    picked = [Picked(0, extent, 1) for extent in shape]
    origins: list[int] = []
    axis = 0
    for entry in range(len(subscript.begin)):
        if has_bit(masks.ellipsis, entry):
            for _ in range(len(shape) - sliced):
                origins.append(axis)
                axis += 1
        elif has_bit(masks.new_axis, entry):
            origins.append(NEW_AXIS)
        elif subscript.strides[entry] == 0:
            raise ValueError(f"strides[{entry}] is 0; use a positive or negative step")
        elif has_bit(masks.shrink_axis, entry):
            index = _single_index(subscript, entry, axis, shape[axis])
            picked[axis] = Picked(index, index + 1, 1)
            axis += 1
        else:
            picked[axis] = _clamped_range(subscript, entry, shape[axis])
            origins.append(axis)
            axis += 1
    return Slicing(tuple(picked), (*origins, *range(axis, len(shape))))


def _count_sliced_axes(shape: Sequence[int], subscript: Subscript) -> int:
    """The entries that take an axis of x each, if the subscript fits x at all."""
    masks = subscript.masks
    entries = len(subscript.begin)
    if not entries == len(subscript.end) == len(subscript.strides):
        raise ValueError(
            f"begin, end and strides have {entries}, {len(subscript.end)} and"
            f" {len(subscript.strides)} entries; give them the same length"
        )
    ellipses, added, sliced = 0, 0, 0
    rank = len(shape)
    for entry in range(entries):
        if has_bit(masks.ellipsis, entry):
            ellipses += 1
        elif has_bit(masks.new_axis, entry):
            added += 1
        else:
            sliced += 1
            rank -= int(has_bit(masks.shrink_axis, entry))
    if ellipses > 1:
        raise ValueError(f"ellipsis_mask is {masks.ellipsis}; set at most one bit")
    if sliced > len(shape):
        raise ValueError(
            f"begin slices {sliced} axes but x has shape {tuple(shape)};"
            f" give at most {len(shape)} entries besides new axes and an ellipsis"
        )
    if added and rank + added > MAX_RANK:
        raise ValueError(f"the result has rank {rank + added}; the limit is {MAX_RANK}")
    return sliced


def _clamped_range(subscript: Subscript, entry: int, extent: int) -> Picked:
    step = subscript.strides[entry]
    lowest = -1 if step < 0 else 0
    highest = extent + lowest
    start = highest if step < 0 else lowest
    stop = lowest if step < 0 else highest
    if not has_bit(subscript.masks.begin, entry):
        start = min(max(_from_start(subscript.begin[entry], extent), lowest), highest)
    if not has_bit(subscript.masks.end, entry):
        stop = min(max(_from_start(subscript.end[entry], extent), lowest), highest)
    return Picked(start, stop, step)


def _single_index(subscript: Subscript, entry: int, axis: int, extent: int) -> int:
    index, step = subscript.begin[entry], subscript.strides[entry]
    if step < 0:
        raise ValueError(
            f"strides[{entry}] is {step} on an entry of shrink_axis_mask; use 1"
        )
    if not -extent <= index < extent:
        raise IndexError(
            f"begin[{entry}] is {index}, out of range for axis {axis} of length"
            f" {extent}; a shrunk axis needs -{extent} <= index < {extent}"
        )
    return _from_start(index, extent)


def _from_start(index: int, extent: int) -> int:
    return index + extent if index < 0 else index
