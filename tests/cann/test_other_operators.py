"""The exported tile, gather and scatter, from inference to the entry on the model."""

import random

import numpy as np
import pytest

from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import Bounds
from codegen.ops.shared.reference import resolve_tuples
from tests.ascend.programs import assert_same_bits, random_array, sparse_array
from tests.cann.operators import Input, constant, misaligned, operator, random_platform
from tests.proof.rounds import ROUNDS

SIZES = [1, 2, 3, 5, 16, 33, 70] * 3 + [0]


def random_shape(draw, rank, most):
    while np.prod(shape := draw.choices(SIZES, k=rank)) > most:
        pass
    return tuple(shape)


@pytest.mark.parametrize("seed", ROUNDS)
@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
def test_tile(dtype, seed):
    draw, keys = random.Random(f"{dtype} {seed}"), set()
    calls = [((), []), ((5000,), [3, 1]), ((9, 70), [2, 2]), ((40, 1), [1, 70])]
    calls += [((2,), [2]), ((2,) * 5, [2] * 5), ((2,) * 8, [2] * 8)]
    for _ in range(25):
        reps = draw.choices([1, 1, 2, 2, 3] * 4 + [0], k=draw.randint(0, 4))
        calls.append((random_shape(draw, draw.randint(0, 4), 1500), reps))
    for shape, reps in calls:
        x = misaligned(random_array(shape, dtype))
        y, key = operator("tile").run(x, reps, platform=random_platform(draw))
        assert_same_bits(y, np.tile(x, reps))
        keys.add(key)
    assert keys >= {1000, 1001, 1002, 1004} | ({21004} if dtype == "int8" else set())


def test_a_tile_by_threads_counts_in_64_bits_from_2_to_the_31():
    def plan(rows):
        return operator("tile").plan(Input((rows, 2, 2), "int8"), constant([1, 2, 2]))

    assert (plan(2**27 - 1)["key"], plan(2**27)["key"]) == (1004, 11004)


def test_a_tile_that_keeps_its_axes_in_ub_asks_for_it():
    answer = operator("tile").plan(Input((2,) * 8, "int8"), constant([2] * 8))
    assert (answer["key"], answer["simt_ub_bytes"]) == (21004, 640)


def random_lookup(draw, index_type, batched):
    """x's shape, indices of which some are out of range, and the batch axes."""
    shape = random_shape(draw, draw.randint(0, 3), 400) + draw.choice([(), (), (270,)])
    batch = draw.randint(0, len(shape) // 2) if batched else 0
    depth = draw.randint(0, min(len(shape) - batch, 2))
    rows = shape[:batch] + random_shape(draw, draw.randint(0, 2), 12)
    if np.prod(rows + shape[batch + depth :]) > 40000:
        return random_lookup(draw, index_type, batched)
    reach = np.array(shape[batch : batch + depth], np.int64) + 1
    rng = np.random.default_rng(draw.getrandbits(32))
    return shape, rng.integers(-reach, reach, (*rows, depth)).astype(index_type), batch


def selected(shape, indices, batch, clip):
    """Each row that selects a slice, and that slice's index."""
    extents = shape[batch : batch + indices.shape[-1]]
    tuples, found = resolve_tuples(
        indices, extents, Bounds.CLIP if clip else Bounds.DROP
    )
    rows = (row for row in np.ndindex(indices.shape[:-1]) if found[row])
    return [(row, (*row[:batch], *tuples[row])) for row in rows]


@pytest.mark.parametrize("seed", ROUNDS)
@pytest.mark.parametrize(
    ("dtype", "index_type"),
    [("uint8", "int32"), ("bfloat16", "int64"), ("complex64", "int32")],
)
def test_gather(dtype, index_type, seed):
    draw, keys = random.Random(f"{dtype} {seed}"), set()
    for _ in range(50):
        shape, indices, batch = random_lookup(draw, index_type, batched=True)
        x, clip = misaligned(random_array(shape, as_dtype(dtype).numpy)), draw.randint(
            0, 1
        )
        y, key = operator("gather_nd").run(
            x, indices, platform=random_platform(draw), batch_dims=batch, clip=clip
        )
        rest = shape[batch + indices.shape[-1] :]
        expected = np.zeros(indices.shape[:-1] + rest, x.dtype)
        for row, index in selected(shape, indices, batch, clip):
            expected[(*row, ...)] = x[(*index, ...)]
        assert_same_bits(y, expected)
        keys.add(key)
    assert keys == {1101, 1102}


@pytest.mark.parametrize("seed", ROUNDS)
@pytest.mark.parametrize(
    ("dtype", "index_type", "expected_keys"),
    [
        ("int8", "int64", {1200}),
        ("float16", "int32", {1200, 1201}),
        ("float32", "int64", {1200, 1201}),
        ("int64", "int32", {1201}),
    ],
)
def test_scatter(dtype, index_type, expected_keys, seed):
    draw, keys = random.Random(f"{dtype} {seed}"), set()
    rng = np.random.default_rng(seed)
    for _ in range(40):
        shape, indices, _ = random_lookup(draw, index_type, batched=False)
        rows = indices.shape[:-1] + shape[indices.shape[-1] :]
        x, updates = (
            misaligned(rng.integers(-9, 9, it).astype(dtype)) for it in (shape, rows)
        )
        expected, clip = x.copy(), draw.randint(0, 1)
        for row, index in selected(shape, indices, 0, clip):
            expected[(*index, ...)] += updates[row]
        _, key = operator("scatter_nd_add").run(
            x, indices, updates, platform=random_platform(draw), clip=clip
        )
        assert_same_bits(x, expected)
        keys.add(key)
    assert keys == expected_keys


def test_a_gather_and_a_scatter_reach_past_2_to_the_32():
    x, indices = sparse_array((2**33, 1), np.float32), np.array([[-1], [2**32], [-1]])
    updates = np.array([[1], [2], [4]], np.float32)
    assert operator("scatter_nd_add").run(x, indices, updates)[1] == 11201
    assert (x[-1, 0], x[2**32, 0]) == (5, 2)
    x = sparse_array((2**33, 1), as_dtype("bfloat16").numpy)
    x[-1] = 5
    y, key = operator("gather_nd").run(x, indices)
    assert (key, y.ravel().tolist()) == (11102, [5, 0, 5])


X = Input((4, 5), "float32")


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("tile", [X, constant([2, -1])], {}, "multiples is (2, -1); every entry"),
        ("tile", [X, Input((2,))], {}, "multiples is known only on the device"),
        ("tile", [X, constant([2**62, 2**62])], {}, "2^56 bytes"),
        ("tile", [X, constant([1] * 65)], {}, "a list of at most 64"),
        ("tile", [Input((2,) * 9, "int8"), constant([2] * 9)], {}, "in two steps"),
        ("tile", [Input((4,), "complex128"), constant([2])], {}, "does not list"),
        ("gather_nd", [X, Input((2, 3))], {}, "tuples of length 3"),
        ("gather_nd", [X, Input(())], {}, "indices has rank 0"),
        ("gather_nd", [X, Input((3, 1))], {"batch_dims": 1}, "must be equal"),
        ("gather_nd", [X, Input((3, 1))], {"batch_dims": -(2**63)}, "use 0 to 1"),
        ("gather_nd", [X, Input((3, 1))], {"clip": 2}, "clip is 2; use 0 or 1"),
        ("gather_nd", [Input((1,) * 10), Input((10,))], {}, "at most 9"),
        ("gather_nd", [Input((1, 2**40)), Input((2**40, 1))], {}, "2^56 bytes"),
        ("scatter_nd_add", [X, Input((3, 1)), X], {}, "pass one of shape (3, 5)"),
        (
            "scatter_nd_add",
            [Input((4,), "uint8"), Input((1,)), Input(())],
            {},
            "cast it",
        ),
    ],
)
def test_a_bad_call_is_refused_with_its_reason(op, inputs, attributes, message):
    answer = operator(op).plan(*inputs, **attributes)
    assert "key" not in answer
    assert message in answer["errors"]


def test_a_result_with_more_axes_than_cann_holds_is_refused():
    answer = operator("tile").plan(X, constant([1] * 26))
    assert "shape" not in answer and "holds fewer axes" in answer["errors"]
