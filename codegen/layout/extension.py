"""A padded or rolled array and its source, reduced to as few axes as possible."""

import math
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.regions import Extension, PadMode, Region
from codegen.ir.view import Pointer, View
from codegen.layout.arithmetic import alignment


class ExtendedAxis(NamedTuple):
    extent: int  # in the result
    length: int  # in x
    start: int  # where item 0 of x lies in the result
    src: int  # strides in bytes
    dst: int

    @property
    def is_plain(self) -> bool:
        """Whether the result shows all of x along it, once, and nothing else."""
        return self.start == 0 and self.length == self.extent

    def keeps_neighbours(self, mode: PadMode) -> bool:
        """Whether neighbours in x stay so, and in their order, and can move as one."""
        return self.is_plain or mode in (PadMode.CONSTANT, PadMode.WRAP)


class Extended(NamedTuple):
    """Which item of x each item of the result shows."""

    dtype: DType
    dst: Pointer
    src: Pointer
    mode: PadMode
    axes: tuple[ExtendedAxis, ...]  # in the result's order, innermost first

    @property
    def size(self) -> int:
        return math.prod(axis.extent for axis in self.axes)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def result(self) -> View:
        shape = tuple(axis.extent for axis in self.axes)
        strides = tuple(axis.dst for axis in self.axes)
        return View(shape, strides, self.dtype, self.dst.offset, self.dst.slot)

    @property
    def x(self) -> View:
        shape = tuple(axis.length for axis in self.axes)
        strides = tuple(axis.src for axis in self.axes)
        return View(shape, strides, self.dtype, self.src.offset, self.src.slot)

    @property
    def as_copy(self) -> Region:
        """What it would be if every axis were plain."""
        x, result = self.x, self.result
        return Region(result.with_axes(x.shape, result.strides), x)

    @property
    def is_dense(self) -> bool:
        """Whether the result's items adjoin, in the order of their numbers."""
        span = self.result.span
        return span.begin == self.dst.offset and span.nbytes == self.nbytes

    def in_words(self) -> "Extended":
        """With the widest aligned words as its items."""
        row, size = self.axes[0], self.dtype.itemsize
        if row.src != size or row.dst != size or not row.keeps_neighbours(self.mode):
            return self
        # A power of two that divides the bitwise or divides every step.
        bits = (row.extent | row.length | row.start) * size
        for axis in self.axes[1:]:
            bits |= axis.src | axis.dst
        word = alignment([bits, self.dst.offset, self.src.offset])
        each = word // size
        inner = ExtendedAxis(
            row.extent // each, row.length // each, row.start // each, word, word
        )
        return self._replace(dtype=dtypes.OF_SIZE[word], axes=(inner, *self.axes[1:]))


def extended_of(out: View, x: View, extension: Extension) -> Extended:
    """For views that hold items."""
    starts = extension.starts
    axes = tuple(
        ExtendedAxis(out.shape[n], x.shape[n], starts[n], x.strides[n], out.strides[n])
        for n in range(out.rank)
    )
    extended = Extended(x.dtype, out.pointer, x.pointer, extension.mode, axes)
    return _simplified_extension(extended)


def window_of(extended: Extended, number: int, begin: int, end: int) -> Extended:
    """Only some positions of the result, along one axis."""
    axes = list(extended.axes)
    axis = axes[number]
    axes[number] = axis._replace(extent=end - begin, start=axis.start - begin)
    dst = extended.dst.advanced(begin * axis.dst)
    return _simplified_extension(extended._replace(dst=dst, axes=tuple(axes)))


def _simplified_extension(extended: Extended) -> Extended:
    src, mode = extended.src, extended.mode
    moving: list[ExtendedAxis] = []
    for given in extended.axes:
        axis = _showing_most_of_x(given, mode)
        if axis.start <= 0 and axis.start + axis.length >= axis.extent:
            src = src.advanced(-axis.start * axis.src)
            axis = axis._replace(length=axis.extent, start=0)
        if axis.extent > 1 or not axis.is_plain:
            # A stride that is never taken may have any value.
            src_step = axis.src if axis.length > 1 else 0
            dst_step = axis.dst if axis.extent > 1 else 0
            moving.append(axis._replace(src=src_step, dst=dst_step))
    axes: list[ExtendedAxis] = []
    for outer in sorted(moving, key=lambda other: abs(other.dst)):
        if axes and _extends_as_one(axes[-1], outer, mode):
            inner = axes[-1]
            axes[-1] = inner._replace(
                extent=outer.extent * inner.extent,
                length=outer.length * inner.extent,
                start=outer.start * inner.extent,
            )
        else:
            axes.append(outer)
    return extended._replace(src=src, axes=tuple(axes))


def _showing_most_of_x(axis: ExtendedAxis, mode: PadMode) -> ExtendedAxis:
    """The same axis, with the start or the length that leaves the least to extend."""
    if axis.length == 1 and mode != PadMode.CONSTANT:
        return ExtendedAxis(axis.extent, axis.extent, 0, 0, axis.dst)
    if mode != PadMode.WRAP:
        return axis
    start = axis.start % axis.length
    is_earlier_better = start > min(axis.extent - start, axis.length)
    return axis._replace(start=start - axis.length if is_earlier_better else start)


def _extends_as_one(inner: ExtendedAxis, outer: ExtendedAxis, mode: PadMode) -> bool:
    return (
        inner.is_plain
        and outer.keeps_neighbours(mode)
        and outer.dst == inner.extent * inner.dst
        and (outer.src == inner.extent * inner.src or outer.length == 1)
    )
