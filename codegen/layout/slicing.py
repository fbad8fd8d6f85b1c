"""From begin, end, strides and the five masks to one range per axis."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from codegen.ir.view import View


class Masks(NamedTuple):
    """Bit i of each mask belongs to entry i of begin, end and strides."""

    begin: int = 0
    end: int = 0
    ellipsis: int = 0
    new_axis: int = 0
    shrink_axis: int = 0


@dataclass(frozen=True)
class Slicing:
    picked: tuple[range, ...]  # for each input axis
    origins: tuple[int | None, ...]  # each result axis's input axis; None if it is new

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(1 if a is None else len(self.picked[a]) for a in self.origins)

    def apply(self, x: View) -> View:
        offset, strides = x.offset, []
        for picked, stride in zip(self.picked, x.strides, strict=True):
            offset += picked.start * stride if picked else 0
            strides.append(picked.step * stride if len(picked) > 1 else 0)
        kept = tuple(0 if axis is None else strides[axis] for axis in self.origins)
        return replace(x, shape=self.shape, strides=kept, offset=offset)


def as_integer(what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{what} is {value!r}; pass an integer") from None


def as_integers(what: str, values: Iterable[Any]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"{what} is {values!r}; pass a sequence of integers") from None


def resolve_slice(
    shape: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int],
    masks: Masks,
) -> Slicing:
    """On one entry, ellipsis beats new axis, which beats shrink, then begin and end."""
    if not len(begin) == len(end) == len(strides):
        raise ValueError(
            f"begin, end and strides have {len(begin)}, {len(end)} and {len(strides)}"
            " entries; give them the same length"
        )
    entries = range(len(begin))
    if sum(masks.ellipsis >> i & 1 for i in entries) > 1:
        raise ValueError(f"ellipsis_mask is {masks.ellipsis:#b}; set at most one bit")
    sliced = sum(not (masks.ellipsis | masks.new_axis) >> i & 1 for i in entries)
    if sliced > len(shape):
        raise ValueError(
            f"begin slices {sliced} axes but x has shape {tuple(shape)};"
            f" give at most {len(shape)} entries besides new axes and an ellipsis"
        )

    picked: list[range] = []
    origins: list[int | None] = []

    def keep_whole(count: int) -> None:
        for _ in range(count):
            origins.append(len(picked))
            picked.append(range(shape[len(picked)]))

    for i in entries:
        axis = len(picked)
        if masks.ellipsis >> i & 1:
            keep_whole(len(shape) - sliced)
        elif masks.new_axis >> i & 1:
            origins.append(None)
        elif strides[i] == 0:
            raise ValueError(f"strides[{i}] is 0; use a positive or negative step")
        elif masks.shrink_axis >> i & 1:
            picked.append(_shrink(i, begin[i], strides[i], axis, shape[axis]))
        else:
            start = None if masks.begin >> i & 1 else begin[i]
            stop = None if masks.end >> i & 1 else end[i]
            origins.append(axis)
            picked.append(range(shape[axis])[start : stop : strides[i]])
    keep_whole(len(shape) - len(picked))
    return Slicing(tuple(picked), tuple(origins))


def _shrink(entry: int, index: int, stride: int, axis: int, extent: int) -> range:
    if stride < 0:
        raise ValueError(
            f"strides[{entry}] is {stride} on an entry of shrink_axis_mask; use 1"
        )
    if not -extent <= index < extent:
        raise IndexError(
            f"begin[{entry}] is {index}, out of range for axis {axis} of length"
            f" {extent}; a shrunk axis needs -{extent} <= index < {extent}"
        )
    return range(index % extent, index % extent + 1)
