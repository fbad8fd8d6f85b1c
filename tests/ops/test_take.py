"""take, take_along_axis and padding indices, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.verify.sparse import sparse_bytes
from tests.machine import CUDA_BACKENDS
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

everywhere = pytest.mark.parametrize("where", [*CUDA_BACKENDS, "ascend-model"])
each_round = pytest.mark.parametrize("number", ROUNDS)
# Small arrays then reach the tuned kernels, with several stages for each block.
TUNED = {"tuned_from_bytes": 0, "multiprocessors": 1, "min_rank": 9}


def some_layout(rng, values):
    """The same values at an odd address, with axes that may be padded or reversed."""
    shape = [n + rng.choice([0, 0, 0, 3]) for n in values.shape]
    memory = np.zeros(np.prod(shape, dtype=int) + 8, values.dtype)
    view = memory[rng.integers(8) :][: memory.size - 8].reshape(shape)
    view = view[(*map(slice, values.shape), ...)]
    view = view[(*(slice(None, None, rng.choice([1] * 5 + [-1])) for _ in shape), ...)]
    view[...] = values
    return view


def some_policy(rng):
    return {
        "bounds": str(rng.choice(["raise", "drop", "clip"])),
        "negative": str(rng.choice(["wrap", "skip"])),
    }


def some_indices(rng, shape, length, bounds, negative):
    reach = length + 2 * (bounds != "raise")
    return some_layout(rng, np.asarray(rng.integers(-reach, max(reach, 1), shape)))


def numpy_gather(function, x, indices, axis, bounds, negative):
    """NumPy's function, on an axis that ends in one more item, a zero."""
    length = x.shape[axis]
    at = np.where(indices < 0, indices + length, indices)
    at = at.clip(0, length - 1) if bounds == "clip" else at
    missing = (at < 0) | (at >= length) | ((indices < 0) & (negative == "skip"))
    ended = np.insert(x, length, 0, axis)
    return np.asarray(function(ended, np.where(missing, length, at), axis))


def assert_same(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert got.tobytes() == expected.tobytes()


def check_call(rng, name, x, indices, axis, policy, backend):
    expected = numpy_gather(getattr(np, name), x, indices, axis, **policy)
    out = some_layout(rng, np.ones_like(expected)) if rng.random() < 0.5 else None
    got = getattr(codegen, name)(x, indices, axis, **policy, out=out, backend=backend)
    assert_same(got, expected)


@everywhere
@each_round
def test_any_axis_and_any_shape_of_indices(number, where):
    rng = np.random.default_rng(number)
    for _ in range(120):
        shape, policy = rng.integers(1, 6, rng.integers(1, 5)), some_policy(rng)
        x = some_layout(rng, rng.integers(1, 256, shape).astype(np.uint8))
        axis = int(rng.integers(-x.ndim, x.ndim))
        rows = rng.choice([0, 1, 2, 3, 3, 4], rng.integers(4))
        indices = some_indices(rng, rows, shape[axis], **policy)
        check_call(rng, "take", x, indices, axis, policy, where)

        rows = [rng.choice([1, n, n]) if n > 1 else rng.integers(4) for n in shape]
        rows[axis] = rng.integers(6)
        varying = [n if rng.random() < 0.6 else 1 for n in rows]
        indices = some_indices(rng, varying, shape[axis], **policy)
        indices = np.broadcast_to(indices, rows)
        check_call(rng, "take_along_axis", x, indices, axis, policy, where)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@each_round
def test_short_axes_are_staged(number, dtype, backend):
    rng, recorder = np.random.default_rng(number), device_named(backend).recorder(
        **TUNED
    )
    for _ in range(30):
        planes, length, picks = [
            (rng.integers(1, 900), rng.integers(1, 9), rng.integers(1, 9)),
            (rng.integers(1, 40), rng.integers(1, 600), rng.integers(900, 1200)),
            (rng.integers(1, 3), rng.integers(9000, 20000), rng.integers(1, 20000)),
        ][rng.integers(3)]
        inner, policy = (3,) * int(rng.random() < 0.4 and length < 9), some_policy(rng)
        x = some_layout(rng, rng.integers(1, 256, (planes, length, *inner), dtype))
        name, rows = "take", (picks,)
        if rng.random() < 0.5:
            name, rows = "take_along_axis", (rng.choice([1, planes]), picks, *inner)
        indices = some_indices(rng, rows, length, **policy)
        check_call(rng, name, x, indices, 1, policy, recorder)
    assert sum(spec.strategy == "staged" for spec in recorder.specs) >= 8


def scaled_take(x, indices, axis, dtype, scale, policy):
    taken = numpy_gather(np.take, x.astype(np.float32), indices, axis, **policy)
    found = numpy_gather(np.take, np.ones(x.shape, bool), indices, axis, **policy)
    with np.errstate(all="ignore"):
        return np.where(found, taken * np.float32(scale), 0).astype(dtype)


@pytest.mark.parametrize("kernels", ["cast cast_rows", "any", "ascend-model"])
@each_round
def test_a_float8_table_is_dequantised(number, kernels, backend):
    rng, on = np.random.default_rng(number), "ascend-model"
    if kernels != on:
        on = device_named(backend).recorder(**TUNED if "cast" in kernels else {})
    for _ in range(40):
        shape = rng.integers(1, 4), rng.integers(1, 6), rng.choice([16, 24, 17, 35])
        x = rng.normal(size=shape).astype(ml_dtypes.float8_e4m3fn)
        x, policy = some_layout(rng, x) if shape[2] % 8 else x, some_policy(rng)
        x = x[..., ::-1] if x.strides[2] < 0 else x
        indices = some_indices(rng, [7], shape[1], **policy)
        lengths = rng.choice([1, shape[0]]), 7, rng.choice([1, shape[2]])
        scale = rng.choice([0.3, -7.7, np.inf], lengths).astype(np.float32)
        x[x == 0] = 1  # as a product of zero and infinity has no agreed bits
        got = codegen.take(
            x, indices, 1, dtype="bfloat16", scale=scale, **policy, backend=on
        )
        assert_same(got, scaled_take(x, indices, 1, ml_dtypes.bfloat16, scale, policy))
    if kernels != "ascend-model":
        assert {spec.strategy for spec in on.specs} == set(kernels.split())


@everywhere
@pytest.mark.parametrize(
    "source, target",
    [("i8", "i2"), ("i8", "f4"), ("f4", "c8"), ("c16", "c8"), ("u1", "?")],
)
def test_casts(source, target, where):
    x = np.array([0, 2**24 + 1, 70000, 3]).astype(source)
    x = x + 2j if source == "c16" else x
    options = {"dtype": np.dtype(target), "bounds": "drop", "backend": where}
    got = codegen.take(x, [3, 1, 9, 2, 0], **options)
    assert_same(got, np.append(x, x[:1] * 0)[[3, 1, 4, 2, 0]].astype(target))


@everywhere
def test_a_number_scales_and_missing_items_stay_zero(where):
    x, options = np.float32([1, -2]), {"negative": "skip", "backend": where}
    assert codegen.take(x, [1, -1, 0], scale=2.5, **options).tolist() == [-5, 0, 2.5]
    assert_same(codegen.take(x, [-1], scale=np.nan, **options), np.float32([0]))
    empty = codegen.take(x[:0], [-1, -2], dtype="float16", scale=np.inf, **options)
    assert_same(empty, np.float16([0, 0]))


@everywhere
@pytest.mark.parametrize("bounds", ["raise", "defer", "drop", "clip"])
def test_gather_nd_skips_a_tuple_with_a_negative_index(bounds, where):
    x, tuples = np.arange(1, 7, dtype="u1").reshape(2, 3), [[1, 2], [-1, 0], [0, -99]]
    got = codegen.gather_nd(x, tuples, bounds=bounds, negative="skip", backend=where)
    codegen.check_bounds()
    assert got.tolist() == [6, 0, 0]


@pytest.mark.parametrize("where", ["cpu", "ascend-model"])
def test_offsets_past_32_bits(where):
    x = sparse_bytes(65537 * 65537).reshape(65537, 65537)[::32768, 1:2001]
    rng, on = np.random.default_rng(0), where
    x[...] = rng.integers(1, 256, x.shape)
    if where == "cpu":
        on = device_named(where).recorder(**TUNED)
    columns, rows = rng.integers(-2000, 2000, (3, 1500)), np.array([2, 0, -1])
    got = codegen.take_along_axis(x, columns, backend=on)
    assert_same(got, np.take_along_axis(x, columns, -1))
    assert_same(codegen.take(x, columns[0], 1, backend=on), x.take(columns[0], 1))
    got = codegen.take(x, rows, 0, dtype="float16", scale=0.5, backend=on)
    assert_same(got, np.float16(x[rows] / 2))
    if where == "cpu":
        ran = {(spec.strategy, spec.offset_bits) for spec in on.specs}
        assert ran == {("staged", 64), ("cast_rows", 64)}
