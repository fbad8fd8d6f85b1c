"""Seeded random calls of the ops that join, pad, scale, and index along an axis."""

import functools
import math
import random

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.regions import PadMode
from codegen.ir.view import View
from tests.host.draws import CASTS, MOVED, random_layout, random_shape

_SIZES = (40, 2000, 70_000, 70_000, 10**6, 2 * 10**7, 10**10)
_INDEX_TYPES = (dtypes.INT32, dtypes.INT64)
_ROUNDED = (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32, dtypes.FLOAT32)


@functools.cache
def random_op_cases():
    rng = random.Random(3)
    kinds = (
        *(_concat, _stack, _copy_many, _roll, _pad, _flip, _scaled_copy),
        *(_take, _take_along, _index_reduce, _put_along, _segment_reduce, _float8_rows),
    )
    drawn = [rng.choice(kinds)(rng, f"op draw {number}") for number in range(3000)]
    return [*drawn, _set_in_order_far_apart()]


def _set_in_order_far_apart():
    """The draws sort only small arrays."""
    x = View.dense((10**9, 4), dtypes.FLOAT32)
    inputs = x, View.dense([500], dtypes.INT64), View.dense((500, 4), x.dtype), None
    options = {"axis": 0, "reduce": "set", "include_self": True, "deterministic": True}
    options |= {"bounds": "drop", "negative": "wrap"}
    return Case("a set in order, far apart", "index_reduce", inputs, options, x)


def _array(rng, dtype, most_rank=4):
    shape = random_shape(rng, rng.choice(_SIZES), most_rank)
    return random_layout(rng, shape, dtype, 0.1)


def _axis(rng, x):
    return rng.randrange(-x.rank, x.rank)


def _with_extent(shape, axis, *extents):
    axis %= len(shape)
    return (*shape[:axis], *extents, *shape[axis + 1 :])


def _part_count(rng):
    return rng.choice((1, 2, 2, 3, 3, 7, 7, 7, 70, 300 if rng.random() < 0.3 else 4))


def _factor(rng, shape):
    kept = [extent if rng.random() < 0.4 else 1 for extent in shape]
    array = random_layout(rng, kept[rng.randint(0, len(kept)) :], dtypes.FLOAT32, 0.1)
    return rng.choice((None, rng.random(), array))


def _policy(rng):
    bounds = rng.choice(("defer", "drop", "clip"))
    return {"bounds": bounds, "negative": rng.choice(("wrap", "skip"))}


def _concat(rng, label):
    source, dtype = rng.choice(CASTS) if rng.random() < 0.2 else [rng.choice(MOVED)] * 2
    x = _array(rng, source, 3)
    axis = _axis(rng, x)
    parts = [
        random_layout(
            rng,
            _with_extent(x.shape, axis, rng.choice((0, 1, 3, 16, 48, 130))),
            rng.choice((source, dtype)),
            0.08,
        )
        for _ in range(_part_count(rng) if x.size < 10**9 else 2)
    ]
    return Case(label, "concat", (parts,), {"axis": axis, "dtype": dtype})


def _stack(rng, label):
    x = _array(rng, rng.choice(MOVED), 3)
    # Each 2 GiB takes a launch, and terabytes would take thousands.
    count = min(_part_count(rng), max(2**36 // max(x.nbytes, 1), 2))
    parts = [random_layout(rng, x.shape, x.dtype, 0.08) for _ in range(count)]
    return Case(label, "stack", (parts,), {"axis": rng.randint(-x.rank - 1, x.rank)})


def _copy_many(rng, label):
    dsts, srcs = [], []
    for _ in range(_part_count(rng)):
        source, dtype = rng.choice((*CASTS, *zip(MOVED, MOVED, strict=True)))
        shape = random_shape(rng, rng.choice(_SIZES[:5]), 2)
        dsts.append(random_layout(rng, shape, dtype, 0.05))
        srcs.append(random_layout(rng, shape[rng.random() < 0.1 :], source, 0.05))
    return Case(label, "copy_many", (dsts, srcs))


def _roll(rng, label):
    x = _array(rng, rng.choice(MOVED))
    axes = tuple(_axis(rng, x) for _ in range(rng.randint(1, 3)))
    shifts = tuple(rng.choice((1, -3, 64, 2**62)) for _ in axes)
    if rng.random() < 0.2:
        axes, shifts = None, shifts[:1]
    return Case(label, "roll", (x,), {"shift": shifts, "axis": axes})


def _pad(rng, label):
    x = _array(rng, rng.choice(MOVED))
    widest = 40 if x.size < 10**9 else 4  # no grid covers a result of 100 TB
    widths = tuple(rng.choice((0, 0, 0, 1, 3, widest)) for _ in range(2 * x.rank))
    options = {"pad_width": widths, "mode": str(rng.choice(list(PadMode)))}
    return Case(label, "pad", (x,), options | {"constant_values": rng.choice((0, 7))})


def _flip(rng, label):
    source, dtype = rng.choice((*CASTS, (dtypes.FLOAT32, dtypes.FLOAT32)))
    x = _array(rng, source)
    options = {"axis": rng.choice((None, (_axis(rng, x),))), "dtype": dtype}
    inputs = x, _factor(rng, x.shape), _factor(rng, x.shape)
    return Case(label, "flip", inputs, options)


def _scaled_copy(rng, label):
    x = random_layout(rng, random_shape(rng, rng.choice(_SIZES)), rng.choice(_ROUNDED))
    dtype = rng.choice((*_ROUNDED, *dtypes.FLOAT8S[:4]))
    inputs = x, _factor(rng, x.shape), _factor(rng, x.shape)
    return Case(label, "contiguous", inputs, {"dtype": dtype, "order": "C"})


def _along(rng, dtype, by_item):
    """x, indices, their axis, and the shape of what they select."""
    x = _array(rng, dtype, 3)
    axis, picks = _axis(rng, x), rng.choice((1, 7, 500, 4096))
    picks = 1 if x.size // x.shape[axis] * picks > 10**10 else picks
    picked = (picks,) if by_item or rng.random() < 0.8 else (3, picks)
    shape = _with_extent(x.shape, axis, *picked)
    index_type = rng.choice(_INDEX_TYPES)
    indices = random_layout(rng, shape if by_item else picked, index_type, 0.1)
    return x, indices, axis, shape


def _take(rng, label):
    x, indices, axis, shape = _along(rng, rng.choice(MOVED), by_item=False)
    scale = _factor(rng, shape) if x.dtype in _ROUNDED else None
    options = {"axis": axis, "dtype": x.dtype, **_policy(rng)}
    return Case(label, "take", (x, indices, scale), options)


def _take_along(rng, label):
    x, indices, axis, _ = _along(rng, rng.choice(MOVED), by_item=True)
    return Case(label, "take_along_axis", (x, indices), {"axis": axis, **_policy(rng)})


def _reducing(rng, x, shape):
    reduce = rng.choice(("set", "add", "add", "mul", "min", "max", "mean"))
    # The standard folder sorts neither narrow products nor the largest arrays.
    is_small = x.span.nbytes < 10**7 and math.prod(shape) < 10 ** (
        7 + 2 * (reduce == "set")
    )
    sorts = is_small and (reduce != "mul" or x.dtype == dtypes.FLOAT32)
    return {
        "reduce": reduce,
        "include_self": rng.random() < 0.6,
        "deterministic": sorts and rng.random() < 0.4,
        **_policy(rng),
    }


def _index_reduce(rng, label):
    x, indices, axis, shape = _along(rng, rng.choice(_ROUNDED), by_item=False)
    updates = random_layout(rng, shape, rng.choice((x.dtype, *_ROUNDED[2:])), 0.1)
    inputs = x, indices, updates, _factor(rng, shape) if rng.random() < 0.3 else None
    return Case(
        label, "index_reduce", inputs, {"axis": axis, **_reducing(rng, x, shape)}, x
    )


def _put_along(rng, label):
    x, indices, axis, shape = _along(rng, rng.choice(_ROUNDED), by_item=True)
    inputs = x, indices, random_layout(rng, shape, x.dtype, 0.1)
    return Case(
        label, "put_along_axis", inputs, {"axis": axis, **_reducing(rng, x, shape)}, x
    )


def _float8_rows(rng, label):
    """A quantised table or cache, which has tuned kernels in the standard folder."""
    rows, width = rng.choice((50, 9000)), rng.choice((128, 131, 1024))
    table = View.dense((100_000, width), dtypes.FLOAT8S[0])
    indices = View.dense([rows], rng.choice(_INDEX_TYPES))
    if rng.random() < 0.5:
        inputs = table, indices, View.dense((rows, 1), dtypes.FLOAT32)
        return Case(
            label, "take", inputs, {"axis": 0, "dtype": dtypes.BFLOAT16, **_policy(rng)}
        )
    updates = View.dense((rows, width), dtypes.BFLOAT16)
    inputs = table, indices, updates, View.dense((), dtypes.FLOAT32)
    return Case(label, "index_reduce", inputs, {"reduce": "set", **_policy(rng)}, table)


def _segment_reduce(rng, label):
    x = _array(rng, rng.choice(_ROUNDED), 3)
    index_type = rng.choice(_INDEX_TYPES)
    offsets = random_layout(rng, [rng.choice((1, 2, 100, 30_000))], index_type, 0.1)
    terms = rng.choice((5, 4000, 10**6))
    indices = rng.choice((None, random_layout(rng, [terms], index_type, 0.1)))
    reduce = rng.choice(("add", "add", "mean", "min", "max"))
    weights = random_layout(rng, [terms] if indices else x.shape[:1], dtypes.FLOAT32)
    inputs = (
        x,
        offsets,
        indices,
        rng.choice((None, weights)) if reduce == "add" else None,
    )
    return Case(label, "segment_reduce", inputs, {"reduce": reduce, **_policy(rng)})
