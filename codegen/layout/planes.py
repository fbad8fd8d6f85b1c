"""A transposing copy, read as a batch of planes with two contiguous sides."""

from collections.abc import Sequence
from dataclasses import dataclass

from codegen.layout.axes import Axis, Pairing, count, dst_steps, merge, src_steps

# A side takes in further axes up to this length, so that partial tiles are few.
LONG_SIDE_BYTES = 4096
# Source pixels further apart than this share no sector, so tiles would gain nothing.
MAX_SRC_STEP = 32
# Rows this long are whole cache lines already, and need no tile.
MAX_PIXEL_BYTES = 127


@dataclass(frozen=True)
class Planes:
    """Side A advances evenly through the source, and side B densely through `dst`.

    Any factors advance evenly along both.
    """

    pairing: Pairing
    pixel_items: int  # that stay together: the length of a short contiguous row, or 1
    a: tuple[Axis, ...]  # innermost first
    b: tuple[Axis, ...]
    batch: tuple[Axis, ...]

    @property
    def src_pixel(self) -> int:
        return self.pixel_items * self.pairing.src_size

    @property
    def dst_pixel(self) -> int:
        return self.b[0].dst

    @property
    def src_step(self) -> int:
        return self.a[0].src

    @property
    def src_row_bits(self) -> int:
        """A power of two that divides this divides the start of every row along A."""
        bits = self.pairing.src.offset
        for axis in self.b + self.batch:
            bits |= axis.src
        return bits

    @property
    def dst_row_bits(self) -> int:
        """The same for the rows along B."""
        bits = self.pairing.dst.offset
        for axis in self.a + self.batch:
            bits |= axis.dst
        return bits

    @property
    def rank(self) -> int:
        return max(len(self.a), len(self.b), len(self.batch))

    @property
    def reuse_bytes(self) -> int:
        """What a plain copy writes before it has used all of one source row."""
        return abs(self.a[0].dst) * self.a[0].extent


def find_planes(pairing: Pairing) -> Planes | None:
    """None unless the source is densest along another axis than the destination."""
    axes = pairing.axes
    first = 1 if pairing.has_contiguous_rows else 0
    pixel_items = axes[0].extent if first else 1
    dst_pixel = pixel_items * pairing.dst_size
    src_pixel = pixel_items * pairing.src_size
    moving = [n for n in range(first + 1, len(axes)) if axes[n].src]
    if not moving or axes[first].dst != dst_pixel:
        return None
    densest = sorted(moving, key=lambda n: abs(axes[n].src))[0]
    step = abs(axes[densest].src)
    if (
        max(src_pixel, dst_pixel) > MAX_PIXEL_BYTES
        or step > max(MAX_SRC_STEP, src_pixel + src_pixel // 2)
        or step >= max(abs(axis.src) for axis in axes[first:densest])
    ):
        return None
    forward = pairing.flip(densest) if axes[densest].src < 0 else pairing

    a, b = [forward.axes[densest]], [axes[first]]
    rest = [*axes[first + 1 : densest], *axes[densest + 1 :]]
    while True:  # the shorter side takes in an axis that continues it
        a_bytes, b_bytes = count(a) * step, count(b) * dst_pixel
        after_a = _continuing(a[-1], a_bytes, rest, src_steps(rest))
        after_b = _continuing(b[-1], b_bytes, rest, dst_steps(rest))
        if after_a >= 0 and (after_b < 0 or a_bytes <= b_bytes):
            a.append(rest.pop(after_a))
        elif after_b >= 0:
            b.append(rest.pop(after_b))
        else:
            return Planes(forward, pixel_items, tuple(a), tuple(b), merge(rest))


def _continuing(
    last: Axis, side_bytes: int, rest: Sequence[Axis], steps: Sequence[int]
) -> int:
    """Which of the rest continues a side that is still short, or -1."""
    if side_bytes >= LONG_SIDE_BYTES or side_bytes not in steps:
        return -1
    number = steps.index(side_bytes)
    return number if last.factors_run_into(rest[number]) else -1
