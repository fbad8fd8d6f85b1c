"""Two layouts of one shape, reduced to as few axes as possible."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from codegen.ir.view import ALIGNMENT, Pointer, View


class Axis(NamedTuple):
    extent: int
    src: int  # strides in bytes
    dst: int


UNIT_AXIS = Axis(1, 0, 0)


def merge(axes: Iterable[Sequence[int]]) -> list[tuple[int, ...]]:
    """Drop axes of extent 1, and join neighbours that every array walks as one.

    An axis is its extent followed by a stride for each array; the innermost is first.
    """
    merged: list[tuple[int, ...]] = []
    for extent, *strides in axes:
        if extent == 1:
            continue
        if merged:
            inner_extent, *inner_strides = merged[-1]
            if strides == [inner_extent * stride for stride in inner_strides]:
                merged[-1] = (inner_extent * extent, *inner_strides)
                continue
        merged.append((extent, *strides))
    return merged


def merge_axes(axes: Iterable[Axis]) -> tuple[Axis, ...]:
    return tuple(Axis(*axis) for axis in merge(axes))


def numbered_axes(view: View) -> tuple[Axis, ...]:
    """From an item's number in C order to its offset, as the destination's strides."""
    axes = zip(view.shape[::-1], view.strides[::-1], strict=True)
    return merge_axes(Axis(extent, 0, stride) for extent, stride in axes)


def count(axes: Iterable[Axis]) -> int:
    return math.prod(axis.extent for axis in axes)


def alignment(*values: int) -> int:
    """The widest access that divides them all."""
    return math.gcd(ALIGNMENT, *values)


def slots_in_run(run_bytes: int, word: int, start: int, steps: Iterable[int]) -> int:
    """The most aligned words that a run touches, starting at `start` plus any steps."""
    period = math.gcd(word, *steps)
    worst_misalignment = word - period + start % period
    return -(-(worst_misalignment + run_bytes) // word)


@dataclass(frozen=True)
class Pairing:
    """Which item of `src` goes to which of `dst`: axes in the destination's order."""

    dst: View
    src: View
    axes: tuple[Axis, ...]  # innermost first, and never empty
    dst_start: int  # offsets of the first item along those axes
    src_start: int

    @classmethod
    def of(cls, dst: View, src: View) -> Self:
        """For views of one shape that hold at least one item."""
        axes = tuple(map(Axis, dst.shape, src.strides, dst.strides))
        pairing = cls(dst, src, axes, dst.offset, src.offset)
        for number, axis in enumerate(axes):
            if axis.dst < 0:
                pairing = pairing.flip(number)
        merged = merge_axes(sorted(pairing.axes, key=lambda axis: axis.dst))
        one_item = Axis(1, src.dtype.itemsize, dst.dtype.itemsize)
        return replace(pairing, axes=merged or (one_item,))

    @property
    def casts(self) -> bool:
        return self.src.dtype != self.dst.dtype

    @property
    def pointers(self) -> tuple[Pointer, Pointer]:
        return (
            Pointer(self.dst.slot, self.dst_start),
            Pointer(self.src.slot, self.src_start),
        )

    @property
    def views(self) -> tuple[View, View]:
        """`dst` and `src` with the merged axes, innermost first."""
        shape, src, dst = zip(*self.axes, strict=True)
        return (
            replace(self.dst, shape=shape, strides=dst, offset=self.dst_start),
            replace(self.src, shape=shape, strides=src, offset=self.src_start),
        )

    @property
    def src_span(self) -> dict[str, int]:
        """The bytes that may be read, counted from the first item."""
        begin, end = self.src.span
        return {"begin": begin - self.src_start, "end": end - self.src_start}

    @property
    def has_contiguous_rows(self) -> bool:
        """Whether the innermost axis is dense on both sides."""
        return self.axes[0][1:] == (self.src.dtype.itemsize, self.dst.dtype.itemsize)

    @property
    def dst_has_gaps(self) -> bool:
        begin, end = self.dst.span
        return end - begin > self.dst.nbytes

    @property
    def splits_sectors(self) -> bool:
        """Whether the destination's rows start or end inside 32-byte sectors."""
        (extent, _, step), *outer = self.axes
        row_bytes = (
            extent if step == self.dst.dtype.itemsize else 1
        ) * self.dst.dtype.itemsize
        if outer and outer[0].dst == row_bytes == extent * step:
            return False  # the rows adjoin, so only the few ends of planes could
        edges = math.gcd(
            32, row_bytes, self.dst_start % ALIGNMENT, *(axis.dst for axis in outer)
        )
        return self.dst_has_gaps and edges < 32

    def flip(self, number: int) -> Self:
        """The same pairing, walking one axis from its other end."""
        extent, src, dst = self.axes[number]
        flipped = Axis(extent, -src, -dst)
        return replace(
            self,
            axes=(*self.axes[:number], flipped, *self.axes[number + 1 :]),
            dst_start=self.dst_start + (extent - 1) * dst,
            src_start=self.src_start + (extent - 1) * src,
        )

    def vec_size(
        self, dst_steps: Sequence[int] = (), src_steps: Sequence[int] = ()
    ) -> tuple[int, str]:
        """How many items one aligned access can move, and what refused more.

        The steps are any further strides that the kernel adds to each side.
        """
        if not self.has_contiguous_rows:
            return 1, "one item an access: the innermost axis is not contiguous"
        (extent, src_size, dst_size), *outer = self.axes
        src_strides = [*(axis.src for axis in outer), *src_steps]
        dst_strides = [*(axis.dst for axis in outer), *dst_steps]
        limits = {
            "no access is wider": ALIGNMENT // max(src_size, dst_size),
            f"rows hold {extent} items": alignment(extent),
            "the source's address": alignment(self.src_start) // src_size,
            "the destination's address": alignment(self.dst_start) // dst_size,
            "a stride of the source": alignment(*src_strides) // src_size,
            "a stride of the destination": alignment(*dst_strides) // dst_size,
        }
        limit, vec_size = min(limits.items(), key=lambda entry: entry[1])
        return vec_size, f"{vec_size * dst_size}-byte aligned words; the limit: {limit}"

    def axes_in_words(self, vec_size: int) -> tuple[Axis, ...]:
        (extent, src, dst), *outer = self.axes
        inner = Axis(extent // vec_size, src * vec_size, dst * vec_size)
        return merge_axes([inner, *outer]) or (UNIT_AXIS,)
