"""Which copy strategy serves a pair of layouts."""

from collections.abc import Iterator
from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.ops.copy import channels, fill, pack, rows, staged, strided, transpose
from codegen.plan.axes import Pairing, count
from codegen.plan.planes import Planes, find_planes

# A plane this small stays in L1 while it is read out of order.
SMALL_PLANE_BYTES = 2048


def specs(matrix: Matrix) -> Iterator[Spec]:
    for strategy in (strided, rows, fill, pack, channels, transpose, staged):
        yield from strategy.specs(matrix)


def plan_copy(program: Program, dst: View, src: View) -> None:
    """Copy, and cast if the dtypes differ. The views have one shape and do not overlap."""
    if not dst.size:
        return
    pairing = Pairing.of(dst, src)
    vec_size, reason = pairing.vec_size()
    extents = " x ".join(str(axis.extent) for axis in reversed(pairing.axes))
    program.notes += [f"merged axes, in the destination's order: {extents}", reason]
    if dst.nbytes < program.target.tuned_from_bytes:
        program.notes.append("too small for a tuned kernel to pay off")
        return strided.plan(program, pairing)

    word = vec_size * max(dst.dtype.itemsize, src.dtype.itemsize)
    items = _with_rows_as_items(pairing, vec_size)
    inner, size = items.axes[0], items.dst.dtype.itemsize
    row_bytes = inner.extent * size
    if inner.dst != size:
        return strided.plan(program, pairing)
    if (
        inner.src == 0
        and row_bytes >= fill.LONG_ROW_BYTES
        and size < 16
        and not items.casts
    ):
        return fill.plan_splat(program, items)

    planes = find_planes(items)
    planes = planes if planes and _needs_tiles(planes) else None
    if items.has_contiguous_rows and not planes:
        if word >= 8:
            return strided.plan(program, pairing)
        if row_bytes >= rows.MIN_ROW_BYTES and not items.casts:
            return rows.plan(program, items)
    lines = channels.find_lines(items)
    # One channel of several is better left to tiles, which read each sector once.
    if lines and not (planes and lines.spec.channels == 1):
        return channels.plan(program, items, lines)
    if planes:
        strategy = transpose if transpose.suits(planes) else staged
        return strategy.plan(program, planes)
    if pack.suits(items, size):
        return pack.plan(program, items)
    return strided.plan(program, pairing)


def _with_rows_as_items(pairing: Pairing, vec_size: int) -> Pairing:
    """Where each contiguous row is one aligned word, such as RGBA, treat it as an item."""
    inner, *outer = pairing.axes
    if pairing.casts or inner.extent != vec_size or vec_size == 1 or not outer:
        return pairing
    item = dtypes.OF_SIZE[vec_size * inner.dst]

    def as_items(view: View, start: int, strides: list[int]) -> View:
        shape = tuple(axis.extent for axis in outer)
        return replace(
            view, shape=shape, strides=tuple(strides), dtype=item, offset=start
        )

    return Pairing.of(
        as_items(pairing.dst, pairing.dst_start, [axis.dst for axis in outer]),
        as_items(pairing.src, pairing.src_start, [axis.src for axis in outer]),
    )


def _needs_tiles(planes: Planes) -> bool:
    plane_bytes = count(planes.a) * count(planes.b) * planes.dst_pixel
    # Pixels of a sector or more waste nothing unless they are read far apart.
    in_cache = planes.dst_pixel >= 32 and planes.reuse_bytes <= 1 << 20
    return plane_bytes > SMALL_PLANE_BYTES and not in_cache
