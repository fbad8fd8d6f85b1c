"""Both sides of the 32-bit limits without a GPU: few items, in sparse memory."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.targets.cuda.launch import LIMIT_32
from codegen.targets.cuda.segments.walk import general_walk
from codegen.verify.sparse import sparse_bytes
from tests.proof.calls import DRAWS, GUARD_BYTES, Palette
from tests.proof.check import check_sparse
from tests.proof.devices import device_named, tiling_keys
from tests.proof.layouts import placed
from tests.proof.rounds import ROUNDS, calls_reaching

# The most bytes that one array spans. Items take 2, so the last passes 2^32 items.
SPANS = {
    "the most for 32 bits": LIMIT_32,
    "under 2^31": 2**31 - 1,
    "over 2^31": 2**31 + 2**19,
    "under 2^32": 2**32 - 1,
    "over 2^32": 2**32 + 2**19,
    "over 2^33": 2**33 + 2**19,
}
PALETTE = Palette((dtypes.FLOAT16,), (), dtypes.INT32)


def stretched(view, span):
    """With its widest stride grown by whole words, until it nearly fills `span`."""
    axes = [axis for axis in range(view.rank) if view.shape[axis] > 1]
    if not axes:
        return view
    axis = max(axes, key=lambda axis: abs(view.strides[axis]))
    room = span - (view.span[1] - view.span[0])
    growth = room // (view.shape[axis] - 1) // 16 * 16
    strides = list(view.strides)
    strides[axis] += growth if strides[axis] > 0 else -growth
    return replace(view, strides=tuple(strides))


def draw_stretched(rng, op, span):
    """A call with one array stretched, or None if it would not reach that far."""
    call = DRAWS[op](rng, PALETTE)
    if not all(view.size and view.is_aligned for view in call.views):
        return None
    views, chosen, end = [], rng.randrange(len(call.views)), 0
    for number, view in enumerate(call.views):
        view = stretched(view, span) if number == chosen else view
        views.append(placed(view, end + GUARD_BYTES))
        end = views[-1].span[1]
    if end < span // 2:
        return None
    inputs, out = tuple(views[: len(call.inputs)]), call.out and views[-1]
    return replace(call, inputs=inputs, out=out, has_bad_indices=False)


def is_general_walk(spec):
    return spec.strategy == "walk" and spec == general_walk(spec.dtype, spec.rank)


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("op", ["copy", "gather_nd", "scatter_nd"])
@pytest.mark.parametrize("number", ROUNDS)
def test_every_strategy(number, op, span):
    device, keys = device_named("cpu"), tiling_keys(op, "cuda")
    draw = functools.partial(draw_stretched, op=op, span=SPANS[span])
    calls = calls_reaching(keys, draw, device, f"{op} {span} {number}", times=4)
    specs = [spec for call in calls for spec in check_sparse(call, device)]
    assert keys - {spec.tiling_key for spec in specs} == set()
    # A small call takes the general walk, which has only 64 bits.
    sized = [spec for spec in specs if not is_general_walk(spec)]
    widest = max(spec.offset_bits for spec in sized)
    assert widest == (32 if SPANS[span] <= LIMIT_32 else 64)


@pytest.fixture(params=["cpu", "ascend-model"])
def host(request):
    return request.param


@pytest.fixture(params=[(65535, 32768), (65536, 32769), (65535, 65537), (65537, 65537)])
def table(request):
    """A dense array of just under or over 2^31 or 2^32 bytes, with its end rows set."""
    rows, columns = request.param
    x = sparse_bytes(rows * columns).reshape(rows, columns)
    x[[0, -2, -1]] = np.random.default_rng(0).integers(1, 100, (3, columns))
    return x


def test_slice_of_the_last_rows(table, host):
    rows, columns = table.shape
    got = codegen.strided_slice(
        table, [-1, 5], [0, columns], [1 - rows, 3], end_mask=1, backend=host
    )
    np.testing.assert_array_equal(got, table[-1 :: 1 - rows, 5::3])


def test_slice_of_one_long_axis(table, host):
    x, step = table.reshape(-1), table.size // 2 - 3
    got = codegen.strided_slice(x, [x.size - 1], [0], [-step], backend=host)
    np.testing.assert_array_equal(got, x[:0:-step])


def test_contiguous_and_tile_of_the_corners(table, host):
    corners = table[:: len(table) - 1, -40:].T
    np.testing.assert_array_equal(codegen.contiguous(corners, backend=host), corners)
    got = codegen.tile(corners, [2, 3], backend=host)
    np.testing.assert_array_equal(got, np.tile(corners, [2, 3]))


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_gather_of_the_last_rows_and_items(table, host, index_type):
    rows, columns = table.shape
    for tuples in (
        [[rows - 1], [0], [-2]],
        [[rows - 1, columns - 1], [-1, 0], [0, -1]],
    ):
        indices = np.array(tuples, index_type)
        got = codegen.gather_nd(table, indices, backend=host)
        np.testing.assert_array_equal(got, table[tuple(indices.T)])


def test_negative_int32_index_wraps_on_an_axis_of_any_length(table, host):
    x, indices = table.reshape(-1), np.array([[-1], [-7], [3]], np.int32)
    got = codegen.gather_nd(x, indices, backend=host)
    np.testing.assert_array_equal(got, x[[-1, -7, 3]])
    with pytest.raises(IndexError, match=f"is {x.size}, .* length {x.size}"):
        codegen.gather_nd(x, np.array([[x.size]]), backend=host)


@pytest.mark.parametrize("reduce, deterministic", [("add", False), ("set", True)])
def test_scatter_into_the_last_items(table, host, reduce, deterministic):
    rows, columns = table.shape
    indices = np.array([[rows - 1, columns - 1], [-1, 0], [-1, -1]], np.int32)
    updates, expected = np.array([10, 20, 30], np.uint8), table[[0, -2, -1]]
    if reduce == "add":
        np.add.at(expected[-1], indices[:, 1], updates)
    else:
        expected[-1, indices[:, 1]] = updates
    options = {"deterministic": deterministic, "out": table, "backend": host}
    codegen.scatter_nd(table, indices, updates, reduce, **options)
    np.testing.assert_array_equal(table[[0, -2, -1]], expected)


def test_ascend_slice_of_2_to_the_32_items():
    x, step = sparse_bytes(2**32 + 99), -(2**26) - 1
    x[::step] = np.arange(1, 66)
    backend = device_named("ascend-model").recorder()
    got = codegen.strided_slice(x, [-1], [0], [step], backend=backend)
    np.testing.assert_array_equal(got, np.arange(1, 66))
    assert [spec.tiling_key for spec in backend.specs] == [SliceKey.SIMT_BIG_SHAPE]
