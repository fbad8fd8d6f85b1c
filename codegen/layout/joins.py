"""Regions whose destinations lie side by side, read as one array of rows."""

from typing import NamedTuple

from codegen.ir.many import Many
from codegen.ir.regions import Region
from codegen.ir.view import Pointer, Span, View
from codegen.layout.arithmetic import alignment, most_items


class JoinAxis(NamedTuple):
    extent: int
    dst: int
    number: int  # of the views' axis that has its strides; -1 if it is in none

    def step_in(self, view: View) -> int:
        moves = self.number >= 0 and view.shape[self.number] > 1
        return view.strides[self.number] if moves else 0


class JoinPosition(NamedTuple):
    axis: JoinAxis
    at: int


class Join(NamedTuple):
    """A row is dense in the destination, and holds a piece of each part in turn."""

    axis: int  # of the views, along which the parts follow each other
    axes: tuple[JoinAxis, ...]  # merged as far as all parts allow, innermost first
    row_rank: int  # how many of them make a row. At least one more follows
    origin: tuple[JoinPosition, ...]  # where it starts, in a larger one

    @property
    def slice_bytes(self) -> int:
        """What the destination spans at one position of the outermost axis."""
        span = Span(0, self.axes[0].dst)
        for axis in self.axes[:-1]:
            span = span.repeated(axis.extent, axis.dst)
        return span.nbytes

    def band(self, first: int, count: int) -> "Join":
        """Only some positions of the outermost axis."""
        outermost = self.axes[-1]
        return self._replace(
            axes=(*self.axes[:-1], outermost._replace(extent=count)),
            origin=(*self.origin, JoinPosition(outermost, first)),
        )

    def dst_of(self, region: Region) -> Pointer:
        return region.dst.pointer.advanced(sum(p.at * p.axis.dst for p in self.origin))

    def src_of(self, region: Region) -> Pointer:
        offset = region.src.offset
        for position in self.origin:
            offset += position.at * position.axis.step_in(region.src)
        return Pointer(region.src.slot, offset)

    def piece_bytes(self, region: Region) -> int:
        return region.dst.shape[self.axis] * region.dst.strides[self.axis]


def joining_axis(one: Region, other: Region) -> int:
    """The axis along which `other` continues `one`, or -1."""
    for axis in range(one.dst.rank):
        if continues_along(one, other, axis):
            return axis
    return -1


def continues_along(one: Region, other: Region, axis: int) -> bool:
    """Both must cast alike, if they do."""
    dst, after = one.dst, other.dst
    if dst.slot != after.slot or dst.strides != after.strides:
        return False
    for number in range(dst.rank):
        if number != axis and dst.shape[number] != after.shape[number]:
            return False
    return (
        after.offset - dst.offset == dst.shape[axis] * dst.strides[axis]
        and dst.dtype == after.dtype
        and one.src.dtype == other.src.dtype
    )


def find_join(regions: Many[Region], parts: Many[int], axis: int) -> Join | None:
    """Of regions that continue each other. None if the rows have gaps."""
    dst = regions[parts[0]].dst
    shape = list(dst.shape)
    for part in parts[1:]:
        shape[axis] += regions[part].dst.shape[axis]
    moving = [number for number in range(dst.rank) if shape[number] > 1]
    axes: list[JoinAxis] = []
    row_rank, inner, end = 0, axis, dst.dtype.itemsize
    for outer in sorted(moving, key=lambda number: abs(dst.strides[number])):
        adjoins = dst.strides[outer] == end
        if not adjoins and not row_rank:
            return None
        if adjoins and inner != axis and _merge_in_all(regions, parts, inner, outer):
            axes[-1] = axes[-1]._replace(extent=axes[-1].extent * shape[outer])
        else:
            axes.append(JoinAxis(shape[outer], dst.strides[outer], outer))
        if outer == axis:
            row_rank = len(axes)
        inner, end = outer, dst.strides[outer] * shape[outer]
    if len(axes) == row_rank:
        axes.append(JoinAxis(1, 0, -1))
    return Join(axis, tuple(axes), row_rank, ())


def _merge_in_all(
    regions: Many[Region], parts: Many[int], inner: int, outer: int
) -> bool:
    for part in parts:
        src = regions[part].src
        end = src.shape[inner] * src.strides[inner]
        if src.shape[outer] > 1 and src.strides[outer] != end:
            return False
    return True


def joined_vec_size(regions: Many[Region], parts: Many[int], join: Join) -> int:
    """How many items one aligned access can move, in every part."""
    head = regions[parts[0]]
    dst_size, src_size = head.dst.dtype.itemsize, head.src.dtype.itemsize
    others = join.axes[1:]
    # A power of two that divides the bitwise or divides every step.
    dst_bits, src_bits = head.dst.offset, 0
    for axis in others:
        dst_bits |= axis.dst
    for part in parts:
        region = regions[part]
        if join.axes[0].step_in(region.src) != src_size:
            return 1
        dst_bits |= join.piece_bytes(region)
        src_bits |= region.src.offset
        for axis in others:
            src_bits |= axis.step_in(region.src)
    widest = most_items(head.dst.dtype, head.src.dtype)
    return alignment([dst_bits // dst_size, src_bits // src_size], widest)
