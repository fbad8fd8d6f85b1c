"""How index tuples select slices of an array."""

import math
from dataclasses import dataclass, replace
from typing import Self

from codegen.ir.view import View
from codegen.layout.axes import Pairing, merge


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
        return self.table.select(range(self.batch_dims, self.batch_dims + self.depth))

    @property
    def table_slice(self) -> View:
        return self.table.select(range(self.batch_dims + self.depth, self.table.rank))

    @property
    def one_slice(self) -> View:
        return self.slices.select(range(self.indices.rank - 1, self.slices.rank))

    @property
    def row_axes(self) -> list[tuple[int, ...]]:
        """Extents with their strides in indices, slices and table; innermost first.

        They keep C order, so that a row's number gives its position in `indices`.
        """
        rank = self.indices.rank - 1
        in_table = self.table.strides[: self.batch_dims] + (0,) * (
            rank - self.batch_dims
        )
        axes = zip(
            self.indices.shape[:-1],
            self.indices.strides,
            self.slices.strides,
            in_table,
            strict=False,
        )
        return merge(reversed(list(axes))) or [(1, 0, 0, 0)]

    def pair_slices(self, into_table: bool) -> tuple[Pairing, int, str]:
        """One row's pairing, with the VecSize that all rows allow and why."""
        in_slices = [axis[2] for axis in self.row_axes]
        in_table = [axis[3] for axis in self.row_axes]
        in_table += [
            s
            for n, s in zip(self.indexed.shape, self.indexed.strides, strict=True)
            if n > 1
        ]
        if into_table:
            pairing = Pairing.of(self.table_slice, self.one_slice)
            return pairing, *pairing.vec_size(in_table, in_slices)
        pairing = Pairing.of(self.one_slice, self.table_slice)
        return pairing, *pairing.vec_size(in_slices, in_table)

    def dense_row_bytes(self, pairing: Pairing) -> int:
        """A slice's bytes if it is contiguous and `slices` is dense; else 0."""
        if len(pairing.axes) > 1 or not pairing.has_contiguous_rows:
            return 0
        step = pairing.dst.nbytes
        for extent, _, stride, _ in self.row_axes:
            if extent > 1 and stride != step:
                return 0
            step *= extent
        return pairing.dst.nbytes

    def without_data(self) -> Self:
        """Only what checking the indices needs: the other arrays have zero strides."""
        return replace(
            self,
            table=replace(self.table, strides=(0,) * self.table.rank),
            slices=replace(self.slices, strides=(0,) * self.slices.rank),
        )
