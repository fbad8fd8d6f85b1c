"""Random calls of every op. `rng` is a `random.Random`, or hypothesis's stand-in."""

import itertools
import math
import random
from dataclasses import dataclass, field, replace

from codegen.ir import dtypes
from codegen.ir.view import MAX_BYTES, View
from codegen.targets.ascend.tiling import AscendPlatform
from tests.proof import layouts
from tests.proof.layouts import any_order, lay_out, placed, small_shape

TUNED_COPIES = [
    "transpose",
    "splat",
    "rows",
    "channels",
    "repeat",
    "staged",
    "first_repeat",
    "bricks",
]
GUARD_BYTES = 64
PLATFORMS = (
    AscendPlatform(),
    AscendPlatform(cores=3, ub_bytes=24 << 10),
    AscendPlatform(cores=2, ub_bytes=24 << 10, cache_line=4),  # for keys 302 and 303
)
_KINDS = ("bool", "uint", "int", "float", "complex")


@dataclass(frozen=True)
class Call:
    """A call of a public function. The offsets of all views count from one buffer."""

    op: str
    inputs: tuple[View, ...]
    options: dict
    out: View | None
    seed: int  # for the values
    target: dict = field(default_factory=dict)  # changes to the backend's
    has_bad_indices: bool = False

    @property
    def views(self):
        return (*self.inputs, self.out) if self.out else self.inputs

    @property
    def buffer_bytes(self):
        return max(view.span[1] for view in self.views) + GUARD_BYTES


@dataclass(frozen=True)
class Palette:
    """The choices that cost a compile each. One round keeps to a few of them."""

    dtypes: tuple
    casts: tuple  # pairs, from and to
    index_type: dtypes.DType
    offset_bits: int = 32
    min_rank: int = 0

    @classmethod
    def of_round(cls, number):
        if number == 0:
            some = dtypes.FLOAT16, dtypes.INT8, dtypes.FLOAT32
            return cls(some, ((dtypes.UINT8, dtypes.FLOAT16),), dtypes.INT16)
        rng = random.Random(number)
        pair = sorted(rng.sample(dtypes.NUMERIC, 2), key=_kind_number)
        if pair[1].kind != "complex" and number % 3 == 0:
            pair.reverse()
        return cls(
            (rng.choice(dtypes.FLOATS), *rng.sample(dtypes.NUMERIC, 2)),
            (tuple(pair),),
            dtypes.INTEGERS[number % len(dtypes.INTEGERS)],
            rng.choice((32, 32, 64)),
            rng.choice((0, 0, 9, 2)),
        )

    def pair(self, rng):
        if self.casts and rng.randint(0, 3) == 3:
            return rng.choice(self.casts)
        return (rng.choice(self.dtypes),) * 2


def _kind_number(dtype):
    return _KINDS.index(dtype.kind)


def _call(rng, palette, op, inputs, options, shape, dtype, **more):
    """Lay the inputs out in turn, and the destination after them or over one."""
    views, end = [], 0
    for view in inputs:
        views.append(placed(view, end + GUARD_BYTES))
        end = views[-1].span[1]
    where = rng.choice(("apart",) * 4 + ("new",) * 2 + ("over",))
    if op == "scatter_nd" and rng.randint(0, 1):
        where = "in place"
    out = lay_out(rng, shape, dtype, any_order(rng, len(shape)))
    if where == "in place":
        out = views[0]
    elif where == "over" and views:
        start = rng.choice(views).span[0] + rng.choice((0, -16, 16, 160))
        out = placed(out, start)
    elif where == "new" and op != "copy":
        out = None
    else:
        out = placed(out, end + GUARD_BYTES)
    target = {
        "tuned_from_bytes": rng.choice((0,) * 6 + (MAX_BYTES,)),
        "l2_bytes": rng.choice((0, 50 << 20)),
        "min_offset_bits": palette.offset_bits,
        "min_rank": palette.min_rank,
        "multiprocessors": rng.choice((1, 3, 132)),
        "platform": rng.choice(PLATFORMS),
        # Those seldom pay on small arrays.
        "answers": rng.choice(
            ({}, {"hot": True, "haste": False, rng.choice(TUNED_COPIES): True})
        ),
    }
    seed = rng.randint(0, 2**16)
    return Call(op, tuple(views), options, out, seed, target, **more)


def _source(rng, src, dst, most_bytes=layouts.MAX_BYTES):
    itemsize = max(src.itemsize, dst.itemsize)
    shape, order = layouts.shape_and_order(rng, itemsize)
    shape = layouts.shrunk(shape, most_bytes // itemsize)
    return lay_out(rng, shape, src, order, broadcasts=True)


def contiguous(rng, palette):
    src, dst = palette.pair(rng)
    x = _source(rng, src, dst)
    options = {"dtype": dst.name, "order": rng.choice("CCCF")}
    return _call(rng, palette, "contiguous", [x], options, x.shape, dst)


def copy(rng, palette):
    src, dst = palette.pair(rng)
    x = _source(rng, src, dst)
    shape, kind = x.shape, rng.choice(("same",) * 4 + ("scalar", "column", "repeated"))
    if kind == "scalar":
        options = {"src": rng.choice((3, -1.5, True, -0.0, 1e300, float("nan")))}
        return _call(rng, palette, "copy", [], options, shape, dst)
    if kind == "column" and x.rank:
        x = replace(x, shape=(*shape[:-1], 1))
    elif kind == "repeated":
        shape = (rng.randint(2, 4), *shape)
    return _call(rng, palette, "copy", [x], {}, shape, dst)


def tile(rng, palette):
    src, dst = palette.pair(rng)
    x = _source(rng, src, dst, layouts.MAX_BYTES // rng.choice((4, 8, 200)))
    reps = [rng.choice((1, 1, 1, 2, 3, 6, 50)) for _ in range(x.rank + 1)]
    reps = layouts.shrunk(reps, layouts.MAX_BYTES // max(x.nbytes, 16))
    reps = reps[rng.choice((0, 1, 1, 2)) :]
    if reps and rng.randint(0, 29) == 29:
        reps = (0, *reps[1:])
    pairs = itertools.zip_longest(x.shape[::-1], reps[::-1], fillvalue=1)
    shape = [extent * count for extent, count in pairs][::-1]
    options = {"reps": reps, "dtype": dst.name, "order": rng.choice("CCCF")}
    return _call(rng, palette, "tile", [x], options, shape, dst)


def strided_slice(rng, palette):
    dtype = rng.choice(palette.dtypes)
    x = _source(rng, dtype, dtype)
    if rng.randint(0, 1):
        x = View.dense(x.shape, dtype)  # all that the Ascend tiling describes
    index, shape, axis = [], [], 0
    while axis < x.rank:
        extent = x.shape[axis]
        kind = rng.choice(("range",) * 9 + ("new", "shrink", "ellipsis"))
        if kind == "new" and len(shape) < 12:
            index.append(None)
            shape.append(1)
            continue
        if kind == "ellipsis" and ... not in index:
            skipped = x.shape[axis : axis + rng.randint(0, 2)]
            index.append(...)
            shape += skipped
            axis += len(skipped)
            continue
        if kind == "shrink" and extent:
            index.append(rng.randint(-extent, extent - 1))
        else:
            index.append(_slice(rng, extent))
            shape.append(len(range(extent)[index[-1]]))
        axis += 1
    options = slice_options(index)
    return _call(rng, palette, "strided_slice", [x], options, shape, dtype)


def _slice(rng, extent):
    step = rng.choice((1,) * 6 + (-1, -1, 2, -2, 3, 17, -17, -20))
    low = rng.choice((None, None, 0, extent // 8, -extent - 2, extent // 3 - extent))
    high = rng.choice((None, None, extent, extent - 1, extent + 5, 2**62))
    return slice(low, high, step) if step > 0 else slice(high, low, step)


def slice_options(index):
    """The arguments of `strided_slice` that mean `x[tuple(index)]`."""

    def mask(test):
        return sum(1 << n for n, entry in enumerate(index) if test(entry))

    def part(name, other):
        return tuple(getattr(entry, name, other(entry)) or 0 for entry in index)

    return {
        "begin": part("start", lambda entry: isinstance(entry, int) and entry),
        "end": part("stop", lambda _: 0),
        "strides": part("step", lambda _: 1),
        "begin_mask": mask(lambda entry: getattr(entry, "start", 0) is None),
        "end_mask": mask(lambda entry: getattr(entry, "stop", 0) is None),
        "ellipsis_mask": mask(lambda entry: entry is ...),
        "new_axis_mask": mask(lambda entry: entry is None),
        "shrink_axis_mask": mask(lambda entry: isinstance(entry, int)),
    }


def _lookup(rng, itemsize):
    """The extents of the indexed axes, the rows of tuples, and the shape of a slice."""
    depth = rng.choice((1, 1, 1, 1, 2, 2, 3, 0, 10))
    indexed = [rng.choice((3, 1, 2, 7, 40, 300)) for _ in range(depth)]
    width = rng.choice(layouts.LENGTHS[:-3])
    one_slice = rng.choice(((), (width,), (width,), small_shape(rng, 3)))
    rows = rng.choice(((rng.choice(layouts.LENGTHS),), small_shape(rng, 3)))
    most = max(layouts.MAX_BYTES // 4 // itemsize // math.prod(one_slice), 2)
    parts = [layouts.shrunk(indexed, most), layouts.shrunk(rows, most), one_slice]
    if rng.randint(0, 11) == 11:
        emptied = rng.randrange(3)
        parts[emptied] = (*parts[emptied], 0)
    return parts


def _indices(rng, palette, rows, depth):
    shape = (*rows, depth)
    order = any_order(rng, len(shape))
    return lay_out(rng, shape, palette.index_type, order, broadcasts=True)


def _bounds(rng):
    bounds = rng.choice(("raise", "defer", "drop", "clip"))
    return bounds, rng.randint(0, 5) >= (5 if bounds == "raise" else 3)


def gather_nd(rng, palette):
    dtype = rng.choice(palette.dtypes)
    indexed, rows, one_slice = _lookup(rng, dtype.itemsize)
    batch = small_shape(rng, rng.choice((0, 0, 2)))
    shape = (*batch, *indexed, *one_slice)
    x = lay_out(rng, shape, dtype, any_order(rng, len(shape)), broadcasts=True)
    inputs = x, _indices(rng, palette, (*batch, *rows), len(indexed))
    bounds, bad = _bounds(rng)
    options = {"batch_dims": len(batch), "bounds": bounds}
    shape = (*batch, *rows, *one_slice)
    return _call(
        rng, palette, "gather_nd", inputs, options, shape, dtype, has_bad_indices=bad
    )


def scatter_nd(rng, palette):
    src, dst = palette.pair(rng)
    if _kind_number(src) > _kind_number(dst):
        src = dst
    indexed, rows, one_slice = _lookup(rng, dst.itemsize)
    if rng.randint(0, 3) == 3:  # many updates into few items
        indexed, one_slice = layouts.shrunk(indexed, 4), layouts.shrunk(one_slice, 3)
        rows = (rng.choice((1, 3)), rng.randint(1100, 2200))
    shape = (*indexed, *one_slice)
    x = lay_out(rng, shape, dst, any_order(rng, len(shape)))
    full = (*rows, *one_slice)[rng.choice((0,) * 8 + (1, 99)) :]
    updates = lay_out(rng, full, src, any_order(rng, len(full)), broadcasts=True)
    inputs = x, _indices(rng, palette, rows, len(indexed)), updates
    reductions = ("add", "add", "set", "mul", "min", "max")
    bounds, bad = _bounds(rng)
    options = {
        "reduce": rng.choice(reductions[: 4 if dst.kind == "complex" else None]),
        "bounds": bounds,
        "deterministic": rng.randint(0, 2) == 2,
        "include_self": rng.randint(0, 3) != 3,
    }
    return _call(
        rng, palette, "scatter_nd", inputs, options, shape, dst, has_bad_indices=bad
    )


DRAWS = {
    draw.__name__: draw
    for draw in (contiguous, copy, strided_slice, tile, gather_nd, scatter_nd)
}
