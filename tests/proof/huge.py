"""Calls at any size, whose inputs are made and whose results are checked on the device.

Each scenario allocates its arrays and returns three steps, so that a machine with no
GPU can run it small, or only plan it at full size.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.launch import LIMIT_32
from codegen.targets.cuda.regions.base import TableSpec
from tests.proof.layouts import placed

# A prime, so that an offset that is wrong by a power of two reads another value.
PERIOD = 65521
POISON = 0xFF
GUARD_BYTES = 4096
# CuPy is given less than 2^31 items at a time, so its own limits play no part.
CHUNK_ITEMS = 2**28


@dataclass(frozen=True)
class Size:
    bytes: int
    is_exceeded: bool

    def count(self, item_bytes):
        """How many items come closest, on this side."""
        return (self.bytes - 1) // item_bytes + 2 * self.is_exceeded


SIZES = {
    "the most for 32 bits": Size(LIMIT_32, False),
    "under 2^31": Size(2**31, False),
    "over 2^31": Size(2**31, True),
    "under 2^32": Size(2**32, False),
    "over 2^32": Size(2**32, True),
    "over 2^33": Size(2**33, True),
}
FOR_BYTES = tuple(SIZES)[:-1]
FOR_WIDE_ITEMS = ("the most for 32 bits", "over 2^31", "over 2^32", "over 2^33")


@dataclass(frozen=True)
class Steps:
    fill: Callable[[], None]
    call: Callable[[object], None]  # takes the backend
    verify: Callable[[], None]


@dataclass(frozen=True)
class Scenario:
    allocate: Callable[..., Steps]  # takes the device and the size
    strategies: frozenset[str]
    sizes: tuple[str, ...] = FOR_BYTES


def chunks(array):
    """Index tuples that cut the array along its longest axis."""
    axis = array.shape.index(max(array.shape))
    step = max(CHUNK_ITEMS // (array.size // array.shape[axis]), 1)
    for first in range(0, array.shape[axis], step):
        yield (*[slice(None)] * axis, slice(first, first + step))


def assert_equal(got, expected):
    """`expected` is an array of the same shape, or a number."""
    for part in chunks(got):
        right = expected if isinstance(expected, int) else expected[part]
        assert bool((got[part] == right).all()), f"a wrong element in {part}"


def set_all(array, value):
    for part in chunks(array):
        array[part] = value


def random_block(dtype, low, high):
    return np.random.default_rng(0).integers(low, high, PERIOD).astype(dtype)


def repeat_into(device, array, block):
    flat, block = array.reshape(-1), device.put(block)
    whole = flat.size // PERIOD
    periods, step = flat[: whole * PERIOD].reshape(whole, PERIOD), CHUNK_ITEMS // PERIOD
    for first in range(0, whole, step):
        periods[first : first + step] = block
    flat[whole * PERIOD :] = block[: flat.size % PERIOD]


def guarded(device, view):
    """Memory with guard bytes on both sides, and the view laid over it."""
    view = placed(view, GUARD_BYTES)
    memory = device.xp.empty(view.span[1] + GUARD_BYTES, np.uint8)
    return memory, device.view(memory, view)


def copying(layout, dtype, device, size):
    """`layout` gives the destination and the source, or None to fill, for an extent."""

    def measure(extent):
        views = [view for view in layout(extent, dtype) if view]
        if size.is_exceeded:
            return min(view.nbytes for view in views)
        return max(view.span[1] - view.span[0] for view in views) + 1

    extent = bisect.bisect(range(2**34), size.bytes, lo=1, key=measure)
    dst_view, src_view = layout(extent - (not size.is_exceeded), dtype)
    dst_memory, dst = guarded(device, dst_view)
    src_memory, src = guarded(device, src_view) if src_view else (None, 7)

    def fill():
        set_all(dst_memory, POISON)
        if src_view:
            repeat_into(device, src_memory, random_block(np.uint8, 0, POISON))

    def verify():
        assert_equal(dst, src)
        set_all(dst, int(np.iinfo(dst.dtype).max))
        assert_equal(dst_memory, POISON)

    return Steps(fill, lambda on: codegen.copy(dst, src, backend=on), verify)


def _into_dense(src, dtype=None):
    return dense(src.shape, dtype or src.dtype), src


def _transposed(rows, columns, dtype):
    return dense((columns, rows), dtype).transpose()


# From an extent and a dtype to the destination and the source.
LAYOUTS = {
    ("strided", "dense"): lambda n, t: _into_dense(dense([16 * n], t)),
    ("strided", "stepped"): lambda n, t: (stepped([n], t, 2), dense([n], t)),
    ("rows", "crop"): lambda n, t: _into_dense(flipped(padded((n, 67), t, 2, 1), 0)),
    ("fill", "window"): lambda n, t: (padded((n, 1001), t, 1, 1), None),
    ("splat", "column"): lambda n, t: _into_dense(
        dense((n, 1), t).broadcast_to((n, 5001))
    ),
    ("pack", "small planes"): lambda n, t: _into_dense(
        dense((n, 9, 11), t).transpose(0, 2, 1)
    ),
    ("repeat", "short rows"): lambda n, t: _into_dense(
        dense((n, 1, 7), t).broadcast_to((n, 19, 7))
    ),
    ("strided", "a large transpose repeated"): lambda n, t: _into_dense(
        _transposed(81, 592, t).broadcast_to((n, 81, 592))
    ),
    ("bricks", "one transpose repeated"): lambda n, t: _into_dense(
        _transposed(81, 144, t).broadcast_to((n, 81, 144))
    ),
    ("channels", "reversed"): lambda n, t: _into_dense(flipped(dense([n], t), 0)),
    ("channels", "split"): lambda n, t: _into_dense(_transposed(2, n, t)),
    ("channels", "merge"): lambda n, t: _into_dense(_transposed(n, 3, t)),
    ("transpose", "tall"): lambda n, t: _into_dense(_transposed(16 * n, 272, t)),
    ("transpose", "wide and odd"): lambda n, t: _into_dense(
        _transposed(131, 2 * n + 1, t)
    ),
    ("bricks", "a shared axis"): lambda n, t: _into_dense(
        dense((n, 65, 11, 3, 7), t).transpose(2, 4, 0, 1, 3)
    ),
    ("staged", "pixels"): lambda n, t: _into_dense(
        dense((45, n, 3), t).transpose(1, 0, 2)
    ),
}


def new_result(op, device, size):
    """The ops that allocate their result. 65,536 of these rows just pass 2^31."""
    columns = 32769
    rows = size.count(columns)
    x = device.xp.empty((rows, 1 if op == "tile" else columns), np.uint8)
    arguments, expected = {
        "contiguous": ([x.T], x.T),
        "strided_slice": ([x, [-1, 0], [-rows - 1, columns], [-1, 1]], x[::-1]),
        "tile": ([x, [1, columns]], device.xp.broadcast_to(x, (rows, columns))),
    }[op]
    results = []

    def verify():
        assert results[0].shape == expected.shape
        assert_equal(results[0], expected)

    return Steps(
        lambda: repeat_into(device, x, random_block(np.uint8, 0, 256)),
        lambda on: results.append(getattr(codegen, op)(*arguments, backend=on)),
        verify,
    )


def moving(lay_out, row, out_row, device, size):
    """`lay_out` gives the call, and windows of its result with what they must show."""
    rows = size.count(math.prod(out_row))
    x = device.xp.empty((rows, *row), np.uint8)
    memory, out = guarded(device, dense((rows, *out_row), dtypes.UINT8))
    call, windows = lay_out(x, out)

    def fill():
        set_all(memory, POISON)
        repeat_into(device, x, random_block(np.uint8, 0, POISON))

    def verify():
        for got, expected in windows:
            assert_equal(got, expected)
        set_all(out, POISON)
        assert_equal(memory, POISON)

    return Steps(fill, lambda on: call(out=out, backend=on), verify)


def _columns_swapped(x, out):
    parts = [x[:, 4:], x[:, :4]]
    windows = zip((out[:, :-4], out[:, -4:]), parts, strict=True)
    return functools.partial(codegen.concat, parts, 1), windows


def _blocks_reversed(x, out):
    ends = [len(x) * n // 9 for n in range(10)]
    blocks = list(itertools.pairwise(ends))
    parts = [x[len(x) - end : len(x) - begin, : out.shape[1]] for begin, end in blocks]
    windows = zip((out[begin:end] for begin, end in blocks), parts, strict=True)
    return functools.partial(codegen.concat, parts), windows


def _rolled(x, out):
    windows = [(out[:, 16:], x[:, :-16]), (out[:, :16], x[:, -16:])]
    return functools.partial(codegen.roll, x, 16, 1), windows


def _padded_rows(x, out):
    windows = [(out[:, 1:-2], x), (out[:, 0], 7), (out[:, -2:], 7)]
    widths = (0, 0), (1, 2)
    return functools.partial(codegen.pad, x, widths, constant_values=7), windows


def _fill_backwards(device, indices, group):
    """Row i selects the last of the ith group from the end; half count from the end."""
    rows, step = len(indices), CHUNK_ITEMS // 4
    for first in range(0, rows, step):
        at = device.xp.arange(first, min(first + step, rows), dtype=np.int64)
        at = rows - 1 - at // group * group
        indices[first : first + step, 0] = device.xp.where(2 * at < rows, at, at - rows)


def _rows(device, size, width, dtype, group=1):
    """Two arrays of one shape, and int32 indices for all of their rows."""
    rows = size.count(width * group * np.dtype(dtype).itemsize) * group
    arrays = [device.xp.empty((rows, width), dtype) for _ in range(2)]
    return *arrays, device.xp.empty((rows, 1), np.int32)


def gathering(width, device, size):
    x, out, indices = _rows(device, size, width, np.uint8)

    def fill():
        repeat_into(device, x, random_block(np.uint8, 0, POISON))
        set_all(out, POISON)
        _fill_backwards(device, indices, 1)

    return Steps(
        fill,
        lambda on: codegen.gather_nd(x, indices, out=out, backend=on),
        lambda: assert_equal(out, x[::-1]),
    )


def taking_columns(is_shared, device, size):
    """Every row reversed, by one row of indices or by a row for each."""
    x, out, _ = _rows(device, size, 101, np.uint8)
    indices = device.xp.empty((1 if is_shared else len(x), 101), np.int8)

    def fill():
        repeat_into(device, x, random_block(np.uint8, 0, POISON))
        set_all(out, POISON)
        backwards = device.put(np.arange(-1, -102, -1, dtype=np.int8))
        for first in range(0, len(indices), CHUNK_ITEMS // 101):
            indices[first : first + CHUNK_ITEMS // 101] = backwards

    return Steps(
        fill,
        lambda on: codegen.take_along_axis(x, indices, out=out, backend=on),
        lambda: assert_equal(out, x[:, ::-1]),
    )


def taking_and_negating(width, taken, device, size):
    """The last `taken` rows, or all, from the end, times -1 as another dtype."""
    x, out, indices = _rows(device, size, width, np.uint8)
    out, picks = out[:taken].view(np.int8), indices[:taken, 0]

    def fill():
        repeat_into(device, x, random_block(np.uint8, 0, 128))
        set_all(out, 1)
        _fill_backwards(device, indices, 1)

    def verify():
        for part in chunks(out):
            assert_equal(-out[part], x[::-1][:taken][part])

    options = {"dtype": "int8", "scale": -1, "out": out}
    return Steps(
        fill, lambda on: codegen.take(x, picks, 0, **options, backend=on), verify
    )


def scattering(reduce, deterministic, dtype, width, group, device, size):
    """Each `group` of neighbouring rows goes to one row of x, which starts as ones."""
    x, updates, indices = _rows(device, size, width, dtype, group)
    options = {"reduce": reduce, "deterministic": deterministic, "out": x}

    def fill():
        repeat_into(device, updates, random_block(dtype, 2, 15))
        set_all(x, 1)
        _fill_backwards(device, indices, group)

    def verify():
        targets = x.reshape(-1, group, width)[::-1]
        offered = updates.reshape(-1, group, width)
        expected = offered[:, -1]
        if reduce == "add":
            for part in chunks(expected):
                expected[part] += sum(
                    (offered[:, k][part] for k in range(group - 1)), 1
                )
        assert_equal(targets[:, -1], expected)
        if group > 1:
            assert_equal(targets[:, :-1], 1)

    return Steps(
        fill,
        lambda on: codegen.scatter_nd(x, indices, updates, **options, backend=on),
        verify,
    )


def reducing_rows(options, dtype, width, device, size):
    """Pairs of equal rows go to one row of x, which must take their value."""
    x, updates, indices = _rows(device, size, width, dtype, 2)

    def fill():
        repeat_into(device, updates, random_block(dtype, 2, 15))
        updates[::2] = updates[1::2]
        set_all(x, 1)
        _fill_backwards(device, indices, 2)

    def verify():
        targets = x.reshape(-1, 2, width)[::-1]
        assert_equal(targets[:, 1], updates[::2])
        assert_equal(targets[:, 0], 1)

    def call(on):
        codegen.index_reduce(x, indices[:, 0], updates, **options, out=x, backend=on)

    return Steps(fill, call, verify)


def scaling_a_few_rows(device, size):
    """They are spread over two large arrays."""
    x, out, _ = _rows(device, size, 1001, np.uint8)
    step = (len(x) - 1) // 24
    src, dst = x[::step][:25], out[::-step][:25]

    def fill():
        src[...] = device.xp.arange(src.size).reshape(src.shape) % 100
        dst[...] = 1

    return Steps(
        fill,
        lambda on: codegen.copy(dst, src, scale=2, backend=on),
        lambda: assert_equal(dst, 2 * src),
    )


def gathering_from_a_small_table(device, size):
    count = size.count(1)
    indices, out = device.xp.empty((count, 1), np.int8), device.xp.empty(
        count, np.uint8
    )
    table = device.put(np.arange(128, dtype=np.uint8))

    def fill():
        repeat_into(device, indices, random_block(np.int8, -128, 128))
        set_all(out, POISON)

    def verify():
        for part in chunks(out):
            assert_equal(out[part], indices.reshape(-1).view(np.uint8)[part] & 127)

    return Steps(
        fill, lambda on: codegen.gather_nd(table, indices, out=out, backend=on), verify
    )


def gathering_at_random(device, size):
    """From a table of up to 128 MB, whose items are their own positions."""
    count = size.count(4)
    extent = min(2**25, 1 << count.bit_length())
    table, out = (device.xp.arange(extent, dtype="i4"), device.xp.empty(count, "i4"))
    indices = device.xp.empty((count, 1), "i4")

    def fill():
        repeat_into(device, indices, random_block("i4", -extent, extent))
        set_all(out, -1)

    def verify():
        for part in chunks(out):
            assert_equal(out[part], indices.reshape(-1)[part] & (extent - 1))

    return Steps(
        fill, lambda on: codegen.gather_nd(table, indices, out=out, backend=on), verify
    )


def histogram(device, size):
    """Each index is its own weight too."""
    count, block = size.count(1), random_block(np.uint8, 0, 100)
    indices, x = device.xp.empty((count, 1), np.uint8), device.put(np.zeros(100, "u8"))
    options = {"bounds": "drop", "out": x}

    def verify():
        counts = np.bincount(block, minlength=100) * (count // PERIOD)
        counts += np.bincount(block[: count % PERIOD], minlength=100)
        assert device.get(x).tolist() == (counts * np.arange(100)).tolist()

    return Steps(
        lambda: repeat_into(device, indices, block),
        lambda on: codegen.scatter_nd_add(
            x, indices, indices.reshape(-1), **options, backend=on
        ),
        verify,
    )


def one_bad_index_at_the_end(device, size):
    rows = size.count(2)
    indices, x = device.xp.empty((rows, 2), np.int8), device.xp.empty((9, 9, 0), "u1")

    def fill():
        set_all(indices, 8)
        set_all(indices[-1, 1:], 9)

    def verify():
        with pytest.raises(IndexError, match=rf"flat\[{2 * rows - 1}\] is 9"):
            codegen.check_bounds()

    return Steps(
        fill,
        lambda on: codegen.gather_nd(x, indices, bounds="defer", backend=on),
        verify,
    )


def _scenario(strategies, allocate, *arguments, sizes=FOR_BYTES):
    allocate = functools.partial(allocate, *arguments)
    return Scenario(allocate, frozenset(strategies.split()), sizes)


# With one byte to a row, int32 indices reach 2^32 items: half of them from the end.
_FOR_POINTS = ("over 2^31", "under 2^32")
SCENARIOS = {
    **{
        f"copy {strategy}, {name}": _scenario(strategy, copying, layout, dtypes.UINT8)
        for (strategy, name), layout in LAYOUTS.items()
    },
    "copy transpose, 4-byte items": _scenario(
        "transpose",
        copying,
        LAYOUTS["transpose", "wide and odd"],
        dtypes.UINT32,
        sizes=FOR_WIDE_ITEMS,
    ),
    "copy staged, with a cast": _scenario(
        "staged",
        copying,
        lambda n, t: _into_dense(_transposed(n, 272, t), dtypes.UINT16),
        dtypes.UINT8,
        sizes=("the most for 32 bits", "over 2^32"),
    ),
    "contiguous": _scenario("transpose", new_result, "contiguous"),
    "strided_slice": _scenario("rows", new_result, "strided_slice"),
    "tile": _scenario("splat", new_result, "tile"),
    "concat narrow parts": _scenario("joined", moving, _columns_swapped, [7], [7]),
    "concat long parts": _scenario("flat", moving, _blocks_reversed, [33], [33]),
    "concat crops": _scenario("boxes", moving, _blocks_reversed, [48], [32]),
    "roll aligned rows": _scenario("extend_words", moving, _rolled, [112], [112]),
    "pad odd rows": _scenario("extend_pack", moving, _padded_rows, [110], [113]),
    "gather aligned rows": _scenario("check words", gathering, 1024),
    "gather odd rows": _scenario("check rows", gathering, 1001),
    "gather points": _scenario("check words", gathering, 1, sizes=_FOR_POINTS),
    "gather from a small table": _scenario("check words", gathering_from_a_small_table),
    "gather at random": _scenario("sweep", gathering_at_random),
    "take columns": _scenario("staged", taking_columns, True),
    "take along rows": _scenario("staged", taking_columns, False),
    "take and cast aligned rows": _scenario("cast", taking_and_negating, 1024, None),
    "take and cast odd rows": _scenario("cast_rows", taking_and_negating, 1001, None),
    "take and cast a few rows": _scenario("any", taking_and_negating, 1001, 9),
    "gather a bad index": _scenario("check", one_bad_index_at_the_end),
    "scatter points": _scenario(
        "check atomic", scattering, "set", False, "u1", 1, 1, sizes=_FOR_POINTS
    ),
    "scatter odd rows": _scenario("atomic", scattering, "set", False, "u1", 1001, 1),
    "scatter sums": _scenario("atomic", scattering, "add", False, "u1", 2048, 4),
    "scatter odd halves": _scenario(
        "halves", scattering, "add", False, "f2", 31, 2, sizes=FOR_WIDE_ITEMS
    ),
    "scatter narrow sums": _scenario(
        "hot", scattering, "add", False, "f4", 4, 2, sizes=FOR_WIDE_ITEMS
    ),
    "scatter scaled rows": _scenario(
        "scaled",
        reducing_rows,
        {"reduce": "set", "scale": 1},
        "f2",
        512,
        sizes=FOR_WIDE_ITEMS,
    ),
    "scatter means": _scenario(
        "settle",
        reducing_rows,
        {"reduce": "mean", "include_self": False},
        "f2",
        31,
        sizes=FOR_WIDE_ITEMS,
    ),
    "scale a few rows": _scenario("any_cast", scaling_a_few_rows),
    "scatter a histogram": _scenario("private", histogram),
    "scatter the last": _scenario(
        "keys sort_count sort_scan sort_place last",
        scattering,
        "set",
        True,
        "u1",
        1001,
        4,
    ),
    "scatter sorted sums": _scenario(
        "keys partials segments",
        scattering,
        *("add", True, "f2", 31, 9),
        sizes=FOR_WIDE_ITEMS,
    ),
    "scatter sorted rows": _scenario(
        "keys offsets walk join",
        scattering,
        *("add", True, "f2", 1001, 9),
        sizes=FOR_WIDE_ITEMS,
    ),
}
EVERY_SIZE = [(name, size) for name, it in SCENARIOS.items() for size in it.sizes]


def answers_for(name):
    """These are often nearly as cheap as each other, so a scenario asks for its own."""
    wanted = SCENARIOS[name].strategies & {"splat", "pack", "staged", "bricks"}
    return dict.fromkeys(wanted, True) | {"haste": not wanted}


def run(name, device, size, **target):
    """Returns the kernels that ran."""
    steps = SCENARIOS[name].allocate(device, size)
    backend = device.recorder(answers=answers_for(name), **target)
    steps.fill()
    steps.call(backend)
    steps.verify()
    return backend.specs


def assert_strategies(name, size, specs):
    """The scenario's strategies ran, with 64-bit offsets where 32 cannot do."""
    strategies = SCENARIOS[name].strategies
    names = sorted({spec.name for spec in specs})
    assert strategies <= {spec.strategy for spec in specs}, f"these ran: {names}"
    widest = max(spec.offset_bits for spec in specs if spec.strategy in strategies)
    if all(isinstance(spec, TableSpec) for spec in specs):
        return  # their offsets count from many 64-bit addresses
    assert widest == 64 or size.bytes < 2**31, f"these ran: {names}"
