"""Cuts a scatter along one axis into tiles that share no item of x.

A line is all of the indexed axis, at one place on the other axes. A tile has three
axes: `lines`, the indexed one, and `columns`, whose lines are interleaved in memory.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from codegen.ir.view import View
from codegen.ir.wire import U32, Count, Divisor, Flag, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import SECTOR_BYTES
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.params import Room

# Of x, and of the updates: two rounds of loads for each thread.
OWNED_TILE_ITEMS = 4096
# A thread takes this many items at once.
OWNED_SHARE = 8


class OwnedAxis(NamedTuple):
    extent: Divisor
    out_stride: Offset
    x_stride: Offset
    index_stride: Offset
    update_stride: Offset
    position_stride: Annotated[Count, "in the caller's indices, for reports"]

    def scaled(self, extent: int, steps: int) -> "OwnedAxis":
        """An axis of which one step is that many of this one."""
        return OwnedAxis(
            extent,
            steps * self.out_stride,
            steps * self.x_stride,
            steps * self.index_stride,
            steps * self.update_stride,
            steps * self.position_stride,
        )

    def in_tiles_of(self, extent: int) -> "OwnedAxis":
        tiles = ceil_div(self.extent, extent)
        return self.scaled(tiles, extent if tiles > 1 else 0)

    def is_continued_by(self, outer: "OwnedAxis") -> bool:
        end = self.scaled(1, self.extent)
        return (
            outer.out_stride == end.out_stride
            and outer.x_stride == end.x_stride
            and outer.index_stride == end.index_stride
            and outer.update_stride == end.update_stride
            and outer.position_stride == end.position_stride
        )


OwnedAxes = Annotated[Sequence[OwnedAxis], Room()]


class OwnedSweep(NamedTuple):
    """How threads share out a tile of x, or of the updates."""

    length: Annotated[U32, "of the middle axis"]
    steps_lines: Annotated[Flag, "or else a thread steps along the middle axis"]
    step: Annotated[OwnedAxis, "between a thread's items; its extent is how far"]
    middle: Annotated[OwnedAxis, "as far along it as a thread's first item may be"]


class OwnedTiles(NamedTuple):
    lines: OwnedAxis
    along: OwnedAxis  # the indexed axis of x
    picks: OwnedAxis  # in its place, the updates of one line, in order
    columns: OwnedAxis
    all_lines: int
    all_columns: int
    axes: list[OwnedAxis]  # from tile to tile: along columns, along lines, then others

    @property
    def blocks(self) -> int:
        return math.prod(axis.extent for axis in self.axes)

    def sweep(self, middle: OwnedAxis) -> OwnedSweep:
        """Either way, neighbouring threads take neighbouring items."""
        if self.lines.extent >= OWNED_SHARE:
            apart = ceil_div(self.lines.extent, OWNED_SHARE)
            step = self.lines.scaled(apart, apart)
            return OwnedSweep(middle.extent, True, step, middle)
        apart = ceil_div(middle.extent, OWNED_SHARE)
        step = middle.scaled(apart, apart)
        return OwnedSweep(middle.extent, False, step, middle._replace(extent=apart))


def owned_tiles(lookup: Lookup, x: View, most_items: int) -> OwnedTiles | None:
    """None if no tile with at most that many items of x can take whole sectors."""
    axis, unit = lookup.batch_dims, OwnedAxis(1, 0, 0, 0, 0, 0)
    out = lookup.table
    along = OwnedAxis(out.shape[axis], out.steps[axis], x.steps[axis], 0, 0, 0)
    every = _axes_of_updates(lookup, x)
    within = _merged_owned_axes([one for one in every if one.out_stride == 0])
    across = [one for one in every if one.out_stride != 0]
    apart = _merged_owned_axes(sorted(across, key=lambda one: abs(one.out_stride)))
    if len(within) > 1 or not apart or along.extent > most_items:
        return None
    picks = within[0] if within else unit
    if abs(apart[0].out_stride) > abs(along.out_stride) > 0:
        apart = [unit, *apart]
    columns, lines = apart[0], apart[1] if len(apart) > 1 else unit

    # How many lines fit, and how many are wanted. A warp reads at least 32 columns.
    room = most_items // along.extent
    wanted = OWNED_TILE_ITEMS // max(along.extent, picks.extent)
    width = _tile_width(columns.extent, min(max(wanted, 32), room), out.dtype.itemsize)
    if not width:
        return None
    most = max(min(wanted, room) // width, 1)
    whole_shares = most if most < OWNED_SHARE else most - most % OWNED_SHARE
    height = min(whole_shares, lines.extent)
    return OwnedTiles(
        lines=lines._replace(extent=height),
        along=along,
        picks=picks,
        columns=columns._replace(extent=width),
        all_lines=lines.extent,
        all_columns=columns.extent,
        axes=[columns.in_tiles_of(width), lines.in_tiles_of(height), *apart[2:]],
    )


def _tile_width(columns: int, most: int, itemsize: int) -> int:
    """All the columns, or an even share of them in whole sectors; 0 if none fits."""
    if columns <= most:
        return columns
    sector = SECTOR_BYTES // itemsize
    if most < sector:
        return 0
    sectors = ceil_div(columns, sector)
    return ceil_div(sectors, ceil_div(sectors, most // sector)) * sector


def _axes_of_updates(lookup: Lookup, x: View) -> list[OwnedAxis]:
    """Innermost first. One along which updates meet in a line has no stride in x."""
    out, updates, rows = lookup.table, lookup.slices, lookup.indices.rank - 1
    out_steps, x_steps, positions = out.steps, x.steps, lookup.position_strides
    axes: list[OwnedAxis] = []
    for n in range(updates.rank - 1, -1, -1):
        axis = OwnedAxis(updates.shape[n], 0, 0, 0, updates.strides[n], 0)
        if n < lookup.batch_dims or n >= rows:
            own = n if n < rows else n + out.rank - updates.rank
            axis = axis._replace(out_stride=out_steps[own], x_stride=x_steps[own])
        if n < rows:
            axis = axis._replace(
                index_stride=lookup.indices.strides[n], position_stride=positions[n]
            )
        if axis.extent > 1:
            axes.append(axis)
    return axes


def _merged_owned_axes(axes: Sequence[OwnedAxis]) -> list[OwnedAxis]:
    merged: list[OwnedAxis] = []
    for axis in axes:
        if merged and merged[-1].is_continued_by(axis):
            merged[-1] = merged[-1]._replace(extent=merged[-1].extent * axis.extent)
        else:
            merged.append(axis)
    return merged
