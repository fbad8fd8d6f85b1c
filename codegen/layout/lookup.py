"""How index tuples select slices of an array."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

from codegen.ir.view import View
from codegen.ir.wire import Divisor, Offset
from codegen.layout.arithmetic import alignment
from codegen.layout.axes import Pairing


class RowAxis(NamedTuple):
    extent: Divisor
    tuple_stride: Annotated[Offset, "in indices"]
    slice_stride: Annotated[Offset, "in the result or the updates"]
    table_stride: Annotated[Offset, "in x; 0 but for batch axes"]

    def is_continued_by(self, outer: "RowAxis") -> bool:
        return (
            outer.tuple_stride == self.extent * self.tuple_stride
            and outer.slice_stride == self.extent * self.slice_stride
            and outer.table_stride == self.extent * self.table_stride
        )


@dataclass(frozen=True)
class Lookup:
    """The three arrays of a gather or scatter. A row is one index tuple and its slice.

    table    batch axes, indexed axes, slice axes: x
    indices  batch axes, row axes, then the tuple
    slices   batch axes, row axes, slice axes: a gather's result, or a scatter's updates
    """

    table: View
    indices: View
    slices: View
    batch_dims: int = 0

    @property
    def depth(self) -> int:
        return self.indices.shape[-1]

    @property
    def rows(self) -> int:
        return math.prod(self.indices.shape[:-1])

    @property
    def indexed(self) -> View:
        return self.table.axes(self.batch_dims, self.batch_dims + self.depth)

    @property
    def table_slice(self) -> View:
        return self.table.axes(self.batch_dims + self.depth, self.table.rank)

    @property
    def one_slice(self) -> View:
        return self.slices.axes(self.indices.rank - 1, self.slices.rank)

    @property
    def row_axes(self) -> list[RowAxis]:
        """Merged, innermost first, and never empty.

        They keep C order, so that a row's number gives its position in `indices`.
        """
        merged: list[RowAxis] = []
        for n in range(self.indices.rank - 2, -1, -1):
            axis = RowAxis(
                self.indices.shape[n],
                self.indices.strides[n],
                self.slices.strides[n],
                self.table.strides[n] if n < self.batch_dims else 0,
            )
            if axis.extent == 1:
                continue
            if merged and merged[-1].is_continued_by(axis):
                merged[-1] = merged[-1]._replace(extent=merged[-1].extent * axis.extent)
            else:
                merged.append(axis)
        return merged if merged else [RowAxis(1, 0, 0, 0)]

    @property
    def table_step(self) -> int:
        """What every step from one slice of x to another is a multiple of."""
        return alignment(self.table.steps[: self.batch_dims + self.depth])

    @property
    def slices_step(self) -> int:
        """The same, from one row of `slices` to another."""
        return alignment(self.slices.steps[: self.indices.rank - 1])

    def dense_row_bytes(self, pairing: Pairing) -> int:
        """A slice's bytes if it is contiguous and `slices` is dense; else 0."""
        if len(pairing.axes) > 1 or not pairing.has_contiguous_rows:
            return 0
        step = pairing.dst_bytes
        for axis in self.row_axes:
            if axis.extent > 1 and axis.slice_stride != step:
                return 0
            step *= axis.extent
        return pairing.dst_bytes

    def without_data(self) -> Self:
        """Only what checking the indices needs: the other arrays have zero strides."""
        return replace(
            self,
            table=replace(self.table, strides=(0,) * self.table.rank),
            slices=replace(self.slices, strides=(0,) * self.slices.rank),
        )
