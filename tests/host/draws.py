"""Seeded random calls, of sizes and layouts that reach every strategy."""

import functools
import math
import random
from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.indexing import Reduction
from codegen.ir.slicing import Masks, Subscript, resolve_slice
from codegen.ir.view import ALIGNMENT, View
from codegen.ops.registry import find_op

CASTS = ((dtypes.UINT8, dtypes.FLOAT16), (dtypes.FLOAT32, dtypes.BFLOAT16))
MOVED = (*dtypes.OF_SIZE.values(), dtypes.BOOL, dtypes.FLOAT16, dtypes.FLOAT32)
_SHORT = (1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64, 67, 128, 256)
_SIZES = (40, 2000, 40_000, 40_000, 70_000, 70_000, 10**6, 2 * 10**7, 10**8, 10**10)


@functools.cache
def random_cases():
    rng = random.Random(0)
    kinds = (*[_copy] * 6, _fill, _slice, _tile, _tile, _gather, _gather, _scatter)
    return [rng.choice(kinds)(rng, f"draw {number}") for number in range(8000)]


def flat_lookups():
    rng = random.Random(0)
    return [_flat_lookup(rng, f"flat {number}") for number in range(600)]


def spoiled(case, rng):
    """The call with one array changed, which often makes it a bad one."""
    op = find_op(case.op)
    given = op.completed(case.inputs)
    views = [*op.named_arrays(given).values(), *filter(None, [case.out])]
    old = rng.choice(views)
    axis = rng.randrange(old.rank) if old.rank else None

    def at_axis(values, new):
        return tuple(new if n == axis else value for n, value in enumerate(values))

    dtype = rng.choice(dtypes.ALL)
    new = rng.choice(
        (
            View.dense(old.shape, dtype),
            replace(old, offset=(old.offset + 1) % ALIGNMENT),
            replace(old, shape=at_axis(old.shape, rng.choice((0, 1, 2)))),
            replace(old, strides=at_axis(old.strides, 0)),
            old.select(range(1, old.rank)),
        )
    )
    inputs = tuple(op.map_arrays(lambda _, __, x: new if x is old else x, given))
    return replace(case, inputs=inputs, out=new if case.out is old else case.out)


def random_shape(rng, size, most_rank=5):
    shape = [rng.choice(_SHORT) for _ in range(rng.randrange(most_rank))]
    while math.prod(shape) > size:
        shape.pop()
    rest = size // math.prod(shape)
    shape.append(rest + rng.choice((0, 1, -rest % 16, -rest % 16)))
    rng.shuffle(shape)
    return tuple(shape)


def random_layout(rng, shape, dtype, disorder=0.25):
    """A dense array that may be permuted, padded, stepped, flipped and shifted."""
    axes = list(range(len(shape)))
    if rng.random() < 2 * disorder:
        rng.shuffle(axes)
    strides, step, offset = [0] * len(shape), dtype.itemsize, 0
    for axis in reversed(axes):
        step *= rng.choice((2, 2, 3, 11)) if rng.random() < disorder / 3 else 1
        strides[axis] = step
        if rng.random() < disorder / 2:
            strides[axis], offset = -step, offset + step * (shape[axis] - 1)
        step *= shape[axis] + (rng.choice((1, 3, 16)) if rng.random() < disorder else 0)
    offset += dtype.itemsize * rng.randrange(16) if rng.random() < disorder else 0
    return View(tuple(shape), tuple(strides), dtype, offset % ALIGNMENT)


def _dtypes(rng):
    return rng.choice(CASTS) if rng.random() < 0.15 else (rng.choice(MOVED),) * 2


def _copy(rng, label):
    shape, (source, dtype) = random_shape(rng, rng.choice(_SIZES)), _dtypes(rng)
    kept = [1 if rng.random() < 0.12 else extent for extent in shape]
    src, dst = random_layout(rng, kept, source, 0.35), random_layout(
        rng, shape, dtype, 0.12
    )
    return Case(label, "copy", (src,), {"shape": shape, "dtype": dtype}, dst)


def _fill(rng, label):
    shape, dtype = random_shape(rng, rng.choice(_SIZES)), rng.choice(MOVED[:5])
    options = {"shape": shape, "dtype": dtype, "value": rng.randbytes(dtype.itemsize)}
    return Case(label, "fill", (), options, random_layout(rng, shape, dtype))


def _slice(rng, label):
    x = random_layout(
        rng, random_shape(rng, rng.choice(_SIZES)), rng.choice(MOVED), 0.1
    )
    entries = range(rng.randint(0, x.rank))
    strides = tuple(rng.choice((1, 1, 1, -1, 2, -3, 2**63 - 1)) for _ in entries)
    shrunk = sum(1 << n for n in entries if strides[n] > 0 and rng.random() < 0.1)
    ellipsis = 1 << rng.randrange(8)
    new_axis = 1 << rng.randrange(12)
    far = (-2, 1, 2**63 - 1, -(2**63))
    options = {
        "begin": tuple(
            rng.choice((0, -1) if shrunk >> n & 1 else far) for n in entries
        ),
        "end": tuple(rng.choice(far) for _ in entries),
        "strides": strides,
        "masks": Masks(
            *(rng.getrandbits(5) | 13 for _ in "be"), ellipsis, new_axis, shrunk
        ),
    }
    options = {"subscript": Subscript(**options)}
    shape = resolve_slice(x.shape, **options).shape
    return Case(label, "strided_slice", (x,), options, View.dense(shape, x.dtype))


def _tile(rng, label):
    source, dtype = _dtypes(rng)
    x = random_layout(
        rng, random_shape(rng, rng.choice((3, 50, 900, 9000, 10**6)), 3), source, 0.2
    )
    reps = tuple(rng.choice((1, 1, 2, 5, 16, 40)) for _ in range(rng.randint(1, 3)))
    options = {"reps": reps, "dtype": dtype, "order": rng.choice("CCF")}
    return Case(label, "tile", (x,), options)


def _lookup(rng, dtype, batch=()):
    """x, indices, and the shape of the slices."""
    indexed = random_shape(rng, rng.choice((5, 30, 3000, 10**6, 5 * 10**7)), 3)
    sliced = (
        random_shape(rng, rng.choice((3, 16, 67, 1024)), 2)
        if rng.random() < 0.7
        else ()
    )
    rows = (
        *batch,
        *random_shape(rng, rng.choice((7, 600, 12_000, 10**5, 4 * 10**6)), 2),
    )
    x = random_layout(rng, (*batch, *indexed, *sliced), dtype, 0.1)
    index_type = rng.choice((dtypes.INT32, dtypes.INT64))
    indices = random_layout(rng, (*rows, len(indexed)), index_type, 0.1)
    return x, indices, (*rows, *sliced)


def _gather(rng, label):
    batch = rng.choice(((), (), (), (3,)))
    x, indices, shape = _lookup(rng, rng.choice(MOVED), batch)
    bounds = rng.choice(("defer", "drop", "clip"))
    options = {"batch_dims": len(batch), "bounds": bounds}
    out = random_layout(rng, shape, x.dtype, 0.05)
    return Case(label, "gather_nd", (x, indices), options, out)


def _scatter(rng, label):
    dtype = rng.choice((*dtypes.NUMERIC, *dtypes.FLOATS))
    allowed = list(Reduction)[: 3 if dtype.kind == "complex" else 5]
    x, indices, shape = _lookup(rng, dtype)
    updates = random_layout(rng, shape, dtype, 0.1)
    if rng.random() < 0.1:
        updates = replace(updates, shape=(1, *shape[1:]))
    options = {
        "reduce": rng.choice((*allowed, "add", "add", "add")),
        "bounds": rng.choice(("defer", "drop", "clip")),
        "deterministic": False,
    }
    return Case(label, "scatter_nd", (x, indices, updates), options, x)


def _flat_lookup(rng, label):
    """Rows of a table, of all the sizes that costs tell apart."""
    targets, rows = (int(10 ** rng.uniform(0, 10)) for _ in range(2))
    width = rng.choice((1, 3, 8, 33, 128, 200, 768, 100_000))
    x = View.dense((targets, width), rng.choice(dtypes.FLOATS))
    indices = View.dense((min(rows, 10**11 // width), 1), dtypes.INT64)
    slices = View.dense((indices.shape[0], width), x.dtype)
    if rng.randrange(2):
        options = {"batch_dims": 0, "bounds": "defer"}
        return Case(label, "gather_nd", (x, indices), options, slices)
    options = {"reduce": "add", "bounds": "defer", "deterministic": False}
    return Case(label, "scatter_nd", (x, indices, slices), options, x)
