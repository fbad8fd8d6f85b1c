"""Where an array's items lie, without the items themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from codegen.ir.dtypes import DType

# The widest access. A plan holds for any addresses that agree modulo this.
ALIGNMENT = 16
MAX_RANK = 32
MAX_BYTES = 1 << 62


@dataclass(frozen=True)
class Pointer:
    """`offset` bytes past the aligned base of one of a call's buffers."""

    slot: int
    offset: int = 0


@dataclass(frozen=True)
class View:
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes, of either sign
    dtype: DType
    offset: int = 0  # of item (0, ..., 0), from the buffer's aligned base
    slot: int = 0  # which of the call's buffers

    @classmethod
    def dense(
        cls, shape: Sequence[int], dtype: DType, order: str = "C", offset: int = 0
    ) -> Self:
        strides, step = [0] * len(shape), dtype.itemsize
        axes = range(len(shape))
        for axis in reversed(axes) if order == "C" else axes:
            strides[axis] = step
            step *= max(shape[axis], 1)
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
    def span(self) -> tuple[int, int]:
        """The offset of the lowest byte, and of the byte after the highest."""
        if self.size == 0:
            return self.offset, self.offset
        reach = [(n - 1) * s for n, s in zip(self.shape, self.strides, strict=True)]
        low = sum(step for step in reach if step < 0)
        high = sum(step for step in reach if step > 0)
        return self.offset + low, self.offset + high + self.dtype.itemsize

    @property
    def is_aligned(self) -> bool:
        """Whether every item starts at a multiple of its size."""
        steps = (s for n, s in zip(self.shape, self.strides, strict=True) if n > 1)
        return math.gcd(self.offset, *steps) % self.dtype.itemsize == 0

    def transpose(self, *axes: int) -> Self:
        """The given axes, in that order; reversed if none is given."""
        return self.select(axes or range(self.rank)[::-1])

    def select(self, axes: Sequence[int]) -> Self:
        """Only the given axes, with every other coordinate at 0."""
        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in axes),
            strides=tuple(self.strides[axis] for axis in axes),
        )

    def __getitem__(self, index: slice | tuple[slice, ...]) -> Self:
        shape, strides, offset = list(self.shape), list(self.strides), self.offset
        for axis, part in enumerate(index if isinstance(index, tuple) else (index,)):
            picked = range(*part.indices(shape[axis]))
            offset += picked.start * strides[axis] if picked else 0
            shape[axis] = len(picked)
            strides[axis] *= picked.step if len(picked) > 1 else 1
        return replace(self, shape=tuple(shape), strides=tuple(strides), offset=offset)

    def broadcast_to(self, shape: Sequence[int], what: str = "the array") -> Self:
        """Stretch axes of size 1, and add or drop leading ones, to reach `shape`."""
        rank = max(self.rank, len(shape))
        have = (1,) * (rank - self.rank) + self.shape
        want = (1,) * (rank - len(shape)) + tuple(shape)
        if any(n not in (1, m) for n, m in zip(have, want, strict=True)):
            raise ValueError(
                f"{what} has shape {self.shape}, which does not broadcast to"
                f" {tuple(shape)}; each axis must match, from the last, or be 1"
            )
        steps = (0,) * (rank - self.rank) + self.strides
        strides = tuple(0 if n == 1 else s for n, s in zip(have, steps, strict=True))
        return replace(self, shape=tuple(shape), strides=strides[rank - len(shape) :])

    def split_items(self, part: DType) -> Self:
        """The same bytes, with a new last axis over the parts of each item."""
        return replace(
            self,
            shape=(*self.shape, self.dtype.itemsize // part.itemsize),
            strides=(*self.strides, part.itemsize),
            dtype=part,
        )
