"""A transposing copy, read as a batch of planes with two contiguous sides."""

from dataclasses import dataclass

from codegen.layout.axes import Axis, Pairing, count, merge_axes

# A side takes in further axes up to this length, so that partial tiles are few.
LONG_SIDE_BYTES = 4096
# Source pixels further apart than this share no sector, so tiles would gain nothing.
MAX_SRC_STEP = 32
# Rows this long are whole cache lines already, and need no tile.
MAX_PIXEL_BYTES = 127


@dataclass(frozen=True)
class Planes:
    """Side A advances evenly through the source, and side B densely through `dst`."""

    pairing: Pairing
    pixel_items: int  # that stay together: the length of a short contiguous row, or 1
    a: tuple[Axis, ...]  # innermost first
    b: tuple[Axis, ...]
    batch: tuple[Axis, ...]

    @property
    def src_pixel(self) -> int:
        return self.pixel_items * self.pairing.src.dtype.itemsize

    @property
    def dst_pixel(self) -> int:
        return self.b[0].dst

    @property
    def src_step(self) -> int:
        return self.a[0].src

    @property
    def reuse_bytes(self) -> int:
        """What a plain copy writes before it has used all of one source row."""
        return abs(self.a[0].dst) * self.a[0].extent


def find_planes(pairing: Pairing) -> Planes | None:
    """None unless the source is densest along another axis than the destination."""
    pixel_items, first = 1, 0
    if pairing.has_contiguous_rows:
        pixel_items, first = pairing.axes[0].extent, 1
    dst_pixel = pixel_items * pairing.dst.dtype.itemsize
    src_pixel = pixel_items * pairing.src.dtype.itemsize
    axes = pairing.axes
    moving = [n for n in range(first + 1, len(axes)) if axes[n].src]
    if not moving or axes[first].dst != dst_pixel:
        return None
    densest = min(moving, key=lambda n: abs(axes[n].src))
    step = abs(axes[densest].src)
    if (
        max(src_pixel, dst_pixel) > MAX_PIXEL_BYTES
        or step > max(MAX_SRC_STEP, src_pixel + src_pixel // 2)
        or step >= max(abs(axis.src) for axis in axes[first:densest])
    ):
        return None
    if axes[densest].src < 0:
        pairing = pairing.flip(densest)

    rest = list(pairing.axes)
    a, b = [rest.pop(densest)], [rest.pop(first)]
    rest = rest[first:]
    while True:
        a_bytes, b_bytes = count(a) * step, count(b) * dst_pixel
        options = [(a_bytes, a, axis) for axis in rest if axis.src == a_bytes]
        options += [(b_bytes, b, axis) for axis in rest if axis.dst == b_bytes]
        options = [option for option in options if option[0] < LONG_SIDE_BYTES]
        if not options:
            return Planes(pairing, pixel_items, tuple(a), tuple(b), merge_axes(rest))
        _, shorter_side, axis = min(options, key=lambda option: option[0])
        shorter_side.append(axis)
        rest.remove(axis)
