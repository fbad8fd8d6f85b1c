"""Two layouts of one shape, reduced to as few axes as possible."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from codegen.ir.dtypes import DType
from codegen.ir.scaling import Scaling
from codegen.ir.view import ALIGNMENT, Pointer, Span, View, times
from codegen.layout.arithmetic import alignment, most_items
from codegen.layout.factors import Factors, factor_strides, factors_of

SECTOR_BYTES = 32
DRAM_GRANULE = 2 * SECTOR_BYTES
LINE_BYTES = 128  # of L1 and L2


class Axis(NamedTuple):
    extent: int
    src: int  # strides in bytes
    dst: int
    scale: int = 0  # of the factors, where they are arrays
    bias: int = 0

    @property
    def repeats(self) -> bool:
        """Whether every position along it gets the same values."""
        return self.src == 0 and self.scale == 0 and self.bias == 0

    def with_steps_of(self, steps: int, extent: int) -> "Axis":
        """The axis that takes `steps` of this one's at a time."""
        return Axis(
            extent,
            steps * self.src,
            steps * self.dst,
            steps * self.scale,
            steps * self.bias,
        )

    def factors_run_into(self, outer: "Axis") -> bool:
        """Whether both factors walk this axis and `outer` as one."""
        return (
            outer.scale == self.extent * self.scale
            and outer.bias == self.extent * self.bias
        )


UNIT_AXIS = Axis(1, 0, 0)


def merge(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """Drop axes of extent 1, and join neighbours that all arrays walk as one.

    The innermost axis is first.
    """
    merged: list[Axis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        inner = merged[-1] if merged else UNIT_AXIS
        src_end, dst_end = inner.extent * inner.src, inner.extent * inner.dst
        continues = axis.src == src_end and axis.dst == dst_end
        if merged and continues and inner.factors_run_into(axis):
            merged[-1] = inner._replace(extent=inner.extent * axis.extent)
        else:
            merged.append(axis)
    return tuple(merged)


def paired_axes(dst: View, src: View) -> list[Axis]:
    """The axes of two views of one shape, outermost first."""
    return [Axis(dst.shape[n], src.strides[n], dst.strides[n]) for n in range(dst.rank)]


def numbered_axes(view: View) -> tuple[Axis, ...]:
    """From an item's number in C order to its offset, as the destination's strides."""
    axes = [Axis(view.shape[n], 0, view.strides[n]) for n in range(view.rank)]
    return merge(axes[::-1])


def count(axes: Sequence[Axis]) -> int:
    items = 1
    for axis in axes:
        items = times(items, axis.extent)
    return items


def src_steps(axes: Sequence[Axis]) -> list[int]:
    return [axis.src for axis in axes]


def dst_steps(axes: Sequence[Axis]) -> list[int]:
    return [axis.dst for axis in axes]


@dataclass(frozen=True)
class Pairing:
    """Which item of `src` goes to which of `dst`: axes in the destination's order."""

    dst_type: DType
    src_type: DType
    dst: Pointer  # to the first item along the axes
    src: Pointer
    axes: tuple[Axis, ...]  # innermost first, and never empty
    factors: Factors | None = None

    @classmethod
    def of(cls, dst: View, src: View) -> "Pairing":
        """For views of one shape that hold at least one item."""
        axes = tuple(paired_axes(dst, src))
        return cls(dst.dtype, src.dtype, dst.pointer, src.pointer, axes).simplified()

    @classmethod
    def in_order(cls, dst: View, src: View) -> "Pairing":
        """With the axes in C order, so that other arrays can share its numbering."""
        merged = merge(paired_axes(dst, src)[::-1])
        axes = merged if merged else (Axis(1, src.dtype.itemsize, dst.dtype.itemsize),)
        return cls(dst.dtype, src.dtype, dst.pointer, src.pointer, axes)

    @classmethod
    def scaled(cls, dst: View, src: View, scaling: Scaling) -> "Pairing":
        """As `of`, with factors that were broadcast to that shape."""
        scale = factor_strides(scaling.scale, dst.shape)
        bias = factor_strides(scaling.bias, dst.shape)
        axes = tuple(
            Axis(dst.shape[n], src.strides[n], dst.strides[n], scale[n], bias[n])
            for n in range(dst.rank)
        )
        factors = factors_of(scaling)
        whole = cls(dst.dtype, src.dtype, dst.pointer, src.pointer, axes, factors)
        return whole.simplified()

    def simplified(self) -> "Pairing":
        """The same pairs, along the fewest axes that step forward in `dst`."""
        forward = self
        for number in range(len(self.axes)):
            if self.axes[number].dst < 0:
                forward = forward.flip(number)
        merged = merge(sorted(forward.axes, key=lambda axis: axis.dst))
        one_item = Axis(1, self.src_size, self.dst_size)
        return replace(forward, axes=merged if merged else (one_item,))

    def flip(self, number: int) -> Self:
        """The same pairing, walking one axis from its other end."""
        axis = self.axes[number]
        flipped = axis.with_steps_of(-1, axis.extent)
        reach = axis.with_steps_of(axis.extent - 1, 1)
        factors = self.factors
        return replace(
            self,
            dst=self.dst.advanced(reach.dst),
            src=self.src.advanced(reach.src),
            factors=factors.advanced(reach.scale, reach.bias) if factors else None,
            axes=(*self.axes[:number], flipped, *self.axes[number + 1 :]),
        )

    @property
    def casts(self) -> bool:
        return self.src_type != self.dst_type

    @property
    def converts(self) -> bool:
        """Whether the items are read as numbers, and not only moved."""
        return self.casts or self.factors is not None

    @property
    def dst_size(self) -> int:
        return self.dst_type.itemsize

    @property
    def src_size(self) -> int:
        return self.src_type.itemsize

    @property
    def dst_bytes(self) -> int:
        return count(self.axes) * self.dst_size

    @property
    def dst_span(self) -> Span:
        """Counted from the first item, as is `src_span`."""
        span = Span(0, self.dst_size)
        for axis in self.axes:
            span = span.repeated(axis.extent, axis.dst)
        return span

    @property
    def src_span(self) -> Span:
        span = Span(0, self.src_size)
        for axis in self.axes:
            span = span.repeated(axis.extent, axis.src)
        return span

    @property
    def has_contiguous_rows(self) -> bool:
        """Whether the innermost axis is dense on both sides."""
        return self.axes[0].src == self.src_size and self.axes[0].dst == self.dst_size

    @property
    def dst_has_gaps(self) -> bool:
        return self.dst_span.nbytes > self.dst_bytes

    @property
    def splits_sectors(self) -> bool:
        """Whether the destination's rows start or end inside sectors."""
        inner, outer = self.axes[0], self.axes[1:]
        row_bytes = self.dst_size * (inner.extent if inner.dst == self.dst_size else 1)
        if outer and outer[0].dst == row_bytes == inner.extent * inner.dst:
            return False  # the rows adjoin, so only the few ends of planes could
        edges = [row_bytes, self.dst.offset % ALIGNMENT, *dst_steps(outer)]
        return self.dst_has_gaps and alignment(edges, SECTOR_BYTES) < SECTOR_BYTES

    def vec_size(self, dst_step: int = 0, src_step: int = 0) -> int:
        """How many items one aligned access can move.

        The kernel may add any multiple of the steps to each side.
        """
        if not self.has_contiguous_rows:
            return 1
        return min(self._vec_limits(dst_step, src_step))

    def _vec_limits(self, dst_step: int, src_step: int) -> list[int]:
        # A power of two that divides the bitwise or divides every step.
        for number in range(1, len(self.axes)):
            dst_step |= self.axes[number].dst
            src_step |= self.axes[number].src
        return [
            most_items(self.dst_type, self.src_type),
            alignment([self.axes[0].extent]),
            alignment([self.src.offset]) // self.src_size,
            alignment([self.dst.offset]) // self.dst_size,
            alignment([src_step]) // self.src_size,
            alignment([dst_step]) // self.dst_size,
        ]

    def why_vec_size(self, dst_step: int = 0, src_step: int = 0) -> str:
        """For `explain`."""
        if not self.has_contiguous_rows:
            return "one item an access: the innermost axis is not contiguous"
        names = (
            "no access is wider",
            f"rows hold {self.axes[0].extent} items",
            "the source's address",
            "the destination's address",
            "a stride of the source",
            "a stride of the destination",
        )
        limits = self._vec_limits(dst_step, src_step)
        word, limit = min(limits) * self.dst_size, names[limits.index(min(limits))]
        return f"{word}-byte aligned words; the limit: {limit}"

    def axes_in_words(self, vec_size: int) -> tuple[Axis, ...]:
        row = self.axes[0]
        inner = row.with_steps_of(vec_size, row.extent // vec_size)
        merged = merge((inner, *self.axes[1:]))
        return merged if merged else (UNIT_AXIS,)
