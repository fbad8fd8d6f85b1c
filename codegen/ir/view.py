"""Where an array's items lie, without the items themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, NamedTuple, Self

from codegen.ir.dtypes import DType
from codegen.ir.wire import Offset, Wire

# The widest access. A plan holds for any addresses that agree modulo this.
ALIGNMENT = 16
MAX_RANK = 32
MAX_BYTES = 1 << 62


def times(count: int, other: int) -> int:
    """A product of counts that may be over every limit, where C++ must not overflow."""
    return min(count * other, 2**63 - 1)


class Order(StrEnum):
    C = "C"
    F = "F"


@dataclass(frozen=True)
class Pointer:
    """`offset` bytes past the aligned base of one of a call's buffers."""

    slot: int
    offset: int = 0

    def advanced(self, nbytes: int) -> "Pointer":
        return Pointer(self.slot, self.offset + nbytes)


Address = Annotated[Pointer, Wire.ADDRESS]


class Span(NamedTuple):
    """The offset of the lowest byte, and of the byte after the highest."""

    begin: Offset
    end: Offset

    @property
    def nbytes(self) -> int:
        return self.end - self.begin

    def counted_from(self, start: int) -> "Span":
        return Span(self.begin - start, self.end - start)

    def repeated(self, extent: int, stride: int) -> "Span":
        reach = (extent - 1) * stride
        return Span(self.begin + min(reach, 0), self.end + max(reach, 0))


@dataclass(frozen=True)
class View:
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes, of either sign
    dtype: DType
    offset: int = 0  # of item (0, ..., 0), from the buffer's aligned base
    slot: int = 0  # which of the call's buffers

    @classmethod
    def dense(
        cls,
        shape: Sequence[int],
        dtype: DType,
        order: Order | str = Order.C,
        offset: int = 0,
    ) -> Self:
        strides = [0] * len(shape)
        step = dtype.itemsize
        for number in range(len(shape)):
            axis = len(shape) - 1 - number if order == Order.C else number
            strides[axis] = step
            step = times(step, max(shape[axis], 1))
        return cls(tuple(shape), tuple(strides), dtype, offset)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def pointer(self) -> Pointer:
        return Pointer(self.slot, self.offset)

    @property
    def span(self) -> Span:
        span = Span(self.offset, self.offset + self.dtype.itemsize)
        for axis in range(self.rank):
            if self.shape[axis] == 0:
                return Span(self.offset, self.offset)
            span = span.repeated(self.shape[axis], self.strides[axis])
        return span

    @property
    def steps(self) -> tuple[int, ...]:
        """The strides, with 0 for an axis along which no step can be taken."""
        return tuple(
            self.strides[axis] if self.shape[axis] > 1 else 0
            for axis in range(self.rank)
        )

    @property
    def is_aligned(self) -> bool:
        """Whether every item starts at a multiple of its size."""
        bits = self.offset
        for axis in range(self.rank):
            bits |= self.strides[axis] if self.shape[axis] > 1 else 0
        return bits & (self.dtype.itemsize - 1) == 0

    def is_same_as(self, other: "View") -> bool:
        """`==`, which C++ does not have for records."""
        is_there = self.slot == other.slot and self.offset == other.offset
        return is_there and self.has_layout_of(other)

    def has_layout_of(self, other: "View") -> bool:
        return (
            self.dtype == other.dtype
            and self.shape == other.shape
            and self.strides == other.strides
        )

    def with_axes(self, shape: Sequence[int], strides: Sequence[int]) -> "View":
        """Other axes from the same first item."""
        return View(tuple(shape), tuple(strides), self.dtype, self.offset, self.slot)

    def axes(self, first: int, stop: int) -> "View":
        """Only these neighbouring axes, with every other coordinate at 0."""
        return self.with_axes(self.shape[first:stop], self.strides[first:stop])

    def select(self, axes: Sequence[int]) -> "View":
        """Only the given axes, with every other coordinate at 0."""
        return self.with_axes(
            [self.shape[axis] for axis in axes], [self.strides[axis] for axis in axes]
        )

    def transpose(self, *axes: int) -> "View":
        """The given axes, in that order; reversed if none is given."""
        return self.select(axes or range(self.rank)[::-1])

    def __getitem__(self, index: slice | tuple[slice, ...]) -> Self:
        shape, strides, offset = list(self.shape), list(self.strides), self.offset
        for axis, part in enumerate(index if isinstance(index, tuple) else (index,)):
            picked = range(*part.indices(shape[axis]))
            offset += picked.start * strides[axis] if picked else 0
            shape[axis] = len(picked)
            strides[axis] *= picked.step if len(picked) > 1 else 1
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset)

    def broadcasts_to(self, shape: Sequence[int]) -> bool:
        for axis in range(self.rank):
            target = axis + len(shape) - self.rank
            if self.shape[axis] != 1 and (
                target < 0 or self.shape[axis] != shape[target]
            ):
                return False
        return True

    def broadcast_to(self, shape: Sequence[int], what: str = "the array") -> "View":
        """Stretch axes of size 1, and add or drop leading ones, to reach `shape`."""
        if not self.broadcasts_to(shape):
            raise ValueError(
                f"{what} has shape {self.shape}, which does not broadcast to"
                f" {tuple(shape)}; each axis must match, from the last, or be 1"
            )
        strides = [0] * len(shape)
        for axis in range(self.rank):
            if self.shape[axis] != 1:
                strides[axis + len(shape) - self.rank] = self.strides[axis]
        return self.with_axes(shape, strides)

    def split_items(self, part: DType) -> "View":
        """The same bytes, with a new last axis over the parts of each item."""
        shape = (*self.shape, self.dtype.itemsize // part.itemsize)
        return View(shape, (*self.strides, part.itemsize), part, self.offset, self.slot)


def check_matches(name: str, view: View, shape: Sequence[int], dtype: DType) -> None:
    if view.shape != tuple(shape):
        raise ValueError(
            f"{name} has shape {view.shape}; pass an array of shape {tuple(shape)}"
        )
    if view.dtype != dtype:
        raise TypeError(f"{name} has dtype {view.dtype}; pass an array of {dtype}")
