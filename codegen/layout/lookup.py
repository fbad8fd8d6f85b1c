"""How indices select slices of an array."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

from codegen.ir.dtypes import UINT8
from codegen.ir.indexing import IndexForm, Negative, Selection
from codegen.ir.view import View
from codegen.ir.wire import Count, Divisor, Offset
from codegen.layout.arithmetic import alignment
from codegen.layout.axes import Pairing


class RowAxis(NamedTuple):
    extent: Divisor
    tuple_stride: Annotated[Offset, "in indices"]
    slice_stride: Annotated[Offset, "in the result or the updates"]
    table_stride: Annotated[Offset, "in x; 0 but for batch axes"]
    position_stride: Annotated[
        Count, "in the caller's indices, in C order; for reports"
    ]

    def is_continued_by(self, outer: "RowAxis") -> bool:
        return (
            outer.tuple_stride == self.extent * self.tuple_stride
            and outer.slice_stride == self.extent * self.slice_stride
            and outer.table_stride == self.extent * self.table_stride
            and outer.position_stride == self.extent * self.position_stride
        )


@dataclass(frozen=True)
class Lookup:
    """The three arrays of a gather or scatter. A row is one index tuple and its slice.

    table    batch axes, indexed axes, slice axes: x
    indices  batch axes, row axes, then the tuple
    slices   batch axes, row axes, slice axes: a gather's result, or a scatter's updates

    `of` brings every form of selection to this one. To change a view, use `replace`.
    """

    table: View
    indices: View
    slices: View
    batch_dims: int = 0
    given: Selection | None = None  # as the caller made it, if these are other views

    @classmethod
    def of(cls, x: View, selection: Selection, slices: View) -> "Lookup":
        """With the largest slices that the selection allows, and so the fewest rows."""
        indices, axis = selection.indices, selection.axis
        if selection.form == IndexForm.TUPLES:
            return cls(x, indices, slices, axis, selection)
        if selection.form == IndexForm.ITEMS:
            return Lookup.of_items(x, selection, slices)
        table = _with_axes_first(x, axis, axis + 1)
        rows = _with_axes_first(slices, axis, axis + indices.rank)
        return cls(table, _as_tuples(indices), rows, 0, selection)

    @classmethod
    def in_order(cls, x: View, selection: Selection, slices: View) -> "Lookup":
        """With `slices` as it is: the axes before a take's axis are batch axes."""
        if selection.form != IndexForm.SLICES:
            return Lookup.of(x, selection, slices)
        indices, axis = selection.indices, selection.axis
        repeated = indices.with_axes(
            x.shape[:axis] + indices.shape, (0,) * axis + indices.strides
        )
        return cls(x, _as_tuples(repeated), slices, axis, selection)

    @classmethod
    def of_items(cls, x: View, selection: Selection, slices: View) -> "Lookup":
        """Each item is a row, but for last axes along which the index is the same."""
        axis, shape = selection.axis, slices.shape
        index_steps, table_steps = selection.indices.steps, list(x.steps)
        rows = x.rank
        while rows - 1 > axis and index_steps[rows - 1] == 0:
            # An empty axis has no index to read, and a slice must not repeat an item.
            if shape[rows - 1] == 0 or shape[rows - 1] != x.shape[rows - 1]:
                break
            rows -= 1
        table_steps[axis] = 0
        batch_dims = axis if rows - 1 == axis else rows
        table = x.with_axes(
            (*shape[:batch_dims], x.shape[axis], *shape[rows:]),
            (*table_steps[:batch_dims], x.strides[axis], *x.strides[rows:]),
        )
        indices = selection.indices.with_axes(shape[:rows], index_steps[:rows])
        return cls(table, _as_tuples(indices), slices, batch_dims, selection)

    @property
    def skips_negative(self) -> bool:
        return self.given is not None and self.given.negative == Negative.SKIP

    @property
    def given_indices(self) -> View:
        """Those that a report names."""
        return self.indices if self.given is None else self.given.indices

    @property
    def given_axis(self) -> int:
        return self.batch_dims if self.given is None else self.given.axis

    @property
    def position_strides(self) -> tuple[int, ...]:
        """How far each axis of `indices` steps through `given_indices`, in C order."""
        steps = View.dense(self.given_indices.shape, UINT8).steps
        if self.given is not None and self.given.form == IndexForm.SLICES:
            return (0,) * self.batch_dims + steps
        return steps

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

        They keep C order, so the first bad row holds the first bad index.
        """
        merged: list[RowAxis] = []
        positions = self.position_strides
        for n in range(self.indices.rank - 2, -1, -1):
            axis = RowAxis(
                self.indices.shape[n],
                self.indices.strides[n],
                self.slices.strides[n],
                self.table.strides[n] if n < self.batch_dims else 0,
                positions[n],
            )
            if axis.extent == 1:
                continue
            if merged and merged[-1].is_continued_by(axis):
                merged[-1] = merged[-1]._replace(extent=merged[-1].extent * axis.extent)
            else:
                merged.append(axis)
        return merged if merged else [RowAxis(1, 0, 0, 0, 0)]

    @property
    def row_rank(self) -> int:
        return 1 if self.indices.rank <= 2 else len(self.row_axes)

    @property
    def table_step(self) -> int:
        """What every step from one slice of x to another is a multiple of."""
        return _step_of_first(self.table, self.batch_dims + self.depth)

    @property
    def slices_step(self) -> int:
        """The same, from one row of `slices` to another."""
        return _step_of_first(self.slices, self.indices.rank - 1)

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


def _step_of_first(view: View, axes: int) -> int:
    bits = 0
    for axis in range(axes):
        bits |= view.strides[axis] if view.shape[axis] > 1 else 0
    return alignment([bits])


def _as_tuples(indices: View) -> View:
    return indices.with_axes(
        (*indices.shape, 1), (*indices.strides, indices.dtype.itemsize)
    )


def _with_axes_first(view: View, first: int, stop: int) -> View:
    return view.with_axes(
        view.shape[first:stop] + view.shape[:first] + view.shape[stop:],
        view.strides[first:stop] + view.strides[:first] + view.strides[stop:],
    )
