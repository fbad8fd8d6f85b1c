"""Random shapes and layouts, in families that between them reach every strategy."""

import math
from dataclasses import replace

from codegen.ir.view import View

# On both sides of the powers of two, where words and tiles end.
LENGTHS = (2, 3, 5, 7, 8, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 127, 128)
LENGTHS += (129, 144, 200, 255, 256, 257, 272, 300, 513, 1040, 2051)
MAX_BYTES = 100_000
FAMILIES = ("rows", "planes", "planes", "channels", "pixels", "repeats", "any")


def small_shape(rng, most_axes, least_axes=0):
    rank = rng.randint(least_axes, most_axes)
    return tuple(rng.choice((2, 3, 1, 4, 5, 8)) for _ in range(rank))


def shrunk(shape, most_items):
    shape = list(shape)
    while math.prod(shape) > most_items:
        longest = shape.index(max(shape))
        shape[longest] = (shape[longest] + 1) // 2
    return tuple(shape)


def shape_and_order(rng, itemsize):
    """A shape, and the order of its axes in a source's memory, outermost first.

    An axis that the order leaves out is broadcast.
    """
    family = rng.choice(FAMILIES)
    outer = small_shape(rng, rng.choice((0, 1, 2)))
    if family == "rows":
        inner, order = (rng.randint(1, 20), rng.choice(LENGTHS)), (0, 1)
    elif family == "planes":
        inner, order = (rng.choice(LENGTHS), rng.choice(LENGTHS)), (1, 0)
    elif family == "channels":
        inner = (rng.choice(LENGTHS[6:]), rng.randint(2, 9))
        inner, order = rng.choice(
            ((inner, (0, 1)), (inner, (1, 0)), (inner[::-1], (1, 0)))
        )
    elif family == "repeats":
        inner = (
            rng.choice(LENGTHS),
            rng.choice(LENGTHS[3:-5]),
            rng.choice(LENGTHS[:12]),
        )
        order = (0, 2)
    elif family == "pixels":
        pixel = rng.choice((3, 2, 4, 5, 8, 12, 31, 40))
        inner, order = (rng.choice(LENGTHS), rng.choice(LENGTHS), pixel), (1, 0, 2)
    else:
        inner = [rng.choice((2, 2, 3, 1, 4, 7, 16)) for _ in range(rng.randint(0, 11))]
        if inner and rng.randint(0, 9) == 9:
            inner[rng.randrange(len(inner))] = 0
        outer, order = (), rng.sample(range(len(inner)), len(inner))
    order = [*range(len(outer)), *(len(outer) + axis for axis in order)]
    if rng.randint(0, 5) == 5:
        order = rng.sample(order, len(order))
    return shrunk((*outer, *inner), MAX_BYTES // itemsize), order


def lay_out(rng, shape, dtype, order=None, broadcasts=False):
    """A view whose items are distinct, unless `broadcasts` lets strides be zero."""
    size = dtype.itemsize
    style = rng.choice(("dense", "dense", "aligned", "skewed", "rough", "rough"))
    unit = 16 if style == "aligned" else size
    if style == "rough" and rng.randint(0, 7) == 7:
        unit = 1  # as a field of a packed record
    pads = style in ("aligned", "rough")
    strides, stride, spread = [0] * len(shape), size, 1
    for axis in reversed(order or range(len(shape))):
        if broadcasts and style != "dense" and rng.randint(0, 7) == 7:
            continue
        step = 1
        if style == "rough" and spread < 8:
            step = rng.choice((1, 1, 1, 1, 2, 3, 9))
        sign = -1 if pads and rng.randint(0, 3) == 3 else 1
        strides[axis], spread = sign * step * stride, spread * step
        stride *= step * max(shape[axis], 1)
        if pads and rng.randint(0, 1):
            stride += -stride % unit + unit * rng.randint(0, 2)
    offset = 0 if style in ("dense", "aligned") else unit * rng.randint(0, 15)
    return View(tuple(shape), tuple(strides), dtype, offset)


def any_order(rng, rank):
    """Mostly C order."""
    return rng.sample(range(rank), rank) if rng.randint(0, 3) == 3 else None


def placed(view, start):
    """The view moved to the first place from `start` on that keeps its alignment."""
    shift = start - view.span[0]
    return replace(view, offset=view.offset + shift + -shift % 16)
