"""Which copy strategy serves a pair of layouts."""

from collections.abc import Iterator
from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.layout.axes import Pairing, count
from codegen.layout.planes import Planes, find_planes
from codegen.targets.cuda.copy import (
    channels,
    fill,
    pack,
    repeat,
    rows,
    staged,
    strided,
    transpose,
)

# A plane this small stays in L1 while it is read out of order.
SMALL_PLANE_BYTES = 4096
# From this many repeats, copying the first costs less than rearranging each.
MIN_REPEATS = 12


def specs(matrix: Matrix) -> Iterator[Spec]:
    for strategy in (strided, rows, fill, pack, channels, transpose, staged, repeat):
        yield from strategy.specs(matrix)


def plan_copy(program: Program, dst: View, src: View) -> None:
    """Copy, casting if need be. The views have one shape and do not overlap."""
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
    is_splat = inner.src == 0 and size < 16 and not items.casts
    repeats = repeat.find_repeats(items) if word < 8 else None
    # Short rows that end inside words would make a splat store many fragments.
    if is_splat and row_bytes >= (
        1024 if repeats and row_bytes % 16 else fill.LONG_ROW_BYTES
    ):
        return fill.plan_splat(program, items)
    if repeats:
        return repeat.plan(program, items, repeats)

    planes = find_planes(items)
    planes = planes if planes and _needs_tiles(planes) else None
    if items.has_contiguous_rows and not planes:
        if word >= 8 and not (row_bytes >= 64 and items.splits_sectors):
            return strided.plan(program, pairing)
        if row_bytes >= rows.MIN_ROW_BYTES and not items.casts:
            return rows.plan(program, items)
    tile = transpose.find_tile(planes) if planes else None
    is_cheap = tile is not None and tile.aligned == "both"
    if not is_cheap and _plan_from_first_repeat(program, pairing):
        return None
    lines = channels.find_lines(items)
    # One channel of several is better left to tiles, which read each sector once.
    if lines and not (planes and lines.spec.channels == 1):
        return channels.plan(program, items, lines)
    if planes and tile:
        return transpose.plan(program, planes, tile)
    if planes:
        return staged.plan(program, planes)
    if pack.suits(program, items):
        return pack.plan(program, items)
    return strided.plan(program, pairing)


def _plan_from_first_repeat(program: Program, pairing: Pairing) -> bool:
    """Where a costly layout is broadcast, rearrange it once and copy the result."""
    inner, *outer = pairing.axes
    repeats = [n for n, axis in enumerate(outer, start=1) if axis.src == 0]
    times = count(pairing.axes[n] for n in repeats)
    if (
        times < MIN_REPEATS
        or pairing.dst.nbytes < 256 * program.target.tuned_from_bytes  # more launches
        or inner.extent * inner.dst < 64
        or (pairing.has_contiguous_rows and not pairing.casts)
    ):
        return False
    dst, src = pairing.views
    done = [slice(0, 1) if n in repeats else slice(None) for n in range(dst.rank)]
    plan_copy(program, dst[tuple(done)], src[tuple(done)])
    first = dst[tuple(done)]
    for number in repeats:
        rest = dst[(*done[:number], slice(1, None), *done[number + 1 :])]
        plan_copy(program, rest, first.broadcast_to(rest.shape))
        done[number] = slice(None)
    return True


def _with_rows_as_items(pairing: Pairing, vec_size: int) -> Pairing:
    """Treat a row that is one aligned word, such as an RGBA pixel, as an item."""
    inner, *outer = pairing.axes
    if pairing.casts or inner.extent != vec_size or vec_size == 1 or not outer:
        return pairing
    item = dtypes.OF_SIZE[vec_size * inner.dst]
    rows = (view.select(range(1, view.rank)) for view in pairing.views)
    return Pairing.of(*(replace(view, dtype=item) for view in rows))


def _needs_tiles(planes: Planes) -> bool:
    plane_bytes = count(planes.a) * count(planes.b) * planes.dst_pixel
    # Pixels of a sector or more waste nothing unless they are read far apart.
    in_cache = planes.dst_pixel >= 32 and planes.reuse_bytes <= 1 << 20
    return plane_bytes > SMALL_PLANE_BYTES and not in_cache
