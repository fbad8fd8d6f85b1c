"""Where atomics go wrong: neighbours, NaN, subnormals, contention and order."""

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.backends.cpu import THREAD_ORDERS, CpuBackend
from codegen.ir import dtypes
from tests.conformance import assert_same_bits
from tests.proof.devices import Host, device_named

BFLOAT16 = ml_dtypes.bfloat16
FLOATS = [dtype.numpy for dtype in dtypes.FLOATS]
# Each way to reduce, as changes to the target and the value of `deterministic`.
ROUTES = {
    "atomic": ({"tuned_from_bytes": 2**62}, False),
    "private where it suits": ({"tuned_from_bytes": 0}, False),
    "deterministic": ({}, True),
}
each_route = pytest.mark.parametrize("route", ROUTES)


def scatter(device, route, x, rows, updates, reduce="add", columns=slice(None)):
    """Scatters into some columns of a copy of x, and returns all of that copy."""
    target, deterministic = ROUTES[route]
    whole = device.put(x)
    part = whole[:, columns]
    arrays = part, device.put(np.array(rows, np.int32)[:, None]), device.put(updates)
    options = {"deterministic": deterministic, "backend": device.recorder(**target)}
    codegen.scatter_nd(*arrays, reduce, bounds="drop", out=part, **options)
    return device.get(whole)


def contended_rows(choices):
    return np.random.default_rng(0).choice(choices, 4096)


@each_route
@pytest.mark.parametrize("reduce", ["set", "add", "mul", "min", "max"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.float16, BFLOAT16])
def test_small_items_leave_their_neighbours_alone(device, route, reduce, dtype):
    """The neighbours are what an add of zero would change: signalling NaNs and -0.0."""
    size = np.dtype(dtype).itemsize
    patterns = np.array([0x7C01, 0xFF81, 0x8000, 0x7F81, 0xFC55], np.uint16)
    rows = contended_rows([0, 2])
    short = (1, slice(1)), (3, slice(3)), (5, slice(1, 4, 2))
    for width, columns in (*short, (19, slice(19)), (29, slice(10, 13))):
        x = np.resize(patterns, 3 * width).astype(f"u{size}").view(dtype).reshape(3, -1)
        x[::2, columns] = 3
        neutral = {"set": 5, "add": 0, "mul": 1}.get(reduce, 3)
        updates = np.full((len(rows), x[0, columns].size), neutral, dtype)
        result = {"set": 5, "add": 4, "mul": 6, "min": 1, "max": 9}[reduce]
        for row in (0, 2):
            updates[np.argmax(rows == row)] = {"add": 1, "mul": 2}.get(reduce, result)
        expected = x.copy()
        expected[::2, columns] = result
        got = scatter(device, route, x, rows, updates, reduce, columns)
        assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize(
    "columns", [slice(None), slice(1, None)], ids=["all", "skewed"]
)
def test_no_update_is_lost_when_items_share_a_word(device, dtype, columns):
    rows = contended_rows(range(3))
    expected = np.zeros((3, 3), dtype)
    shape = (len(rows), expected[0, columns].size)
    updates = np.random.default_rng(1).integers(1, 127, shape).astype(dtype)
    got = scatter(device, "atomic", expected, rows, updates, columns=columns)
    np.add.at(expected[:, columns], rows, updates)
    np.testing.assert_array_equal(got, expected)


@each_route
@pytest.mark.parametrize("reduce", ["add", "mul", "min", "max"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_wins_and_no_loop_spins_on_it(device, route, reduce, dtype):
    """Row 0 starts as NaN, row 1 gets one, row 2 gets many, and row 3 gets none."""
    x, rows = np.array([[np.nan], [1], [1], [1]], dtype), np.arange(4096) % 4
    updates = np.full((4096, 1), reduce != "add", dtype)
    updates[2001], updates[2::8] = np.nan, -np.nan
    got = scatter(device, route, x, rows, updates, reduce)
    assert_same_bits(got, np.array([[np.nan]] * 3 + [[1]], dtype))


@each_route
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_zeros_keep_the_right_sign(device, route, dtype):
    x, rows = np.array([[-0.0], [-0.0], [0.0], [0.0]], dtype), np.arange(4096) % 4
    updates = np.full((4096, 1), -0.0, dtype)
    updates[1001], updates[3::4] = 0.0, 0.0
    for reduce, signs in (("add", "-+++"), ("max", "-+++"), ("min", "---+")):
        expected = np.array([[float(f"{sign}0")] for sign in signs], dtype)
        assert_same_bits(scatter(device, route, x, rows, updates, reduce), expected)


@each_route
@pytest.mark.parametrize("width", [1, 2, 8])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_subnormal_sums_are_exact(device, route, dtype, width):
    """The GPU's float32 atomic flushes them. Values count the smallest subnormal."""
    limits, rng = ml_dtypes.finfo(dtype), np.random.default_rng(0)
    normal, rows = 2**limits.nmant, np.arange(4096) % 4
    x, updates = rng.integers(-9, 9, (4, width)), np.zeros((4096, width), np.int64)
    updates[:80:4] = rng.integers(-3, 4, (20, width))
    # Row 1 only gets zeros, and the rest get normal numbers that nearly cancel.
    updates[2], updates[4002], updates[3] = normal + 20, -normal - 10, -normal
    x[3] = normal + 1
    expected = x.copy()
    np.add.at(expected, rows, updates)

    def scaled(counts):
        return (counts * float(limits.smallest_subnormal)).astype(dtype)

    got = scatter(device, route, scaled(x), rows, scaled(updates))
    assert_same_bits(got, scaled(expected))


@each_route
@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_very_many_half_updates_onto_ten_rows(device, route, dtype):
    rows = np.arange(20_000 if device.xp is np else 10**6) % 10
    updates = np.zeros((len(rows), 2), dtype)
    updates[:: len(rows) // 1000 + 1] = 1
    expected = np.zeros((10, 2))
    np.add.at(expected, rows, updates.astype(float))
    got = scatter(device, route, np.zeros((10, 2), dtype), rows, updates)
    assert_same_bits(got, expected.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_deterministic_sums_of_halves_are_kept_in_float32(device, dtype):
    """One by one, they would stop at 2048 or 256."""
    x, updates = np.zeros((1, 1), dtype), np.ones((8192, 1), dtype)
    assert scatter(device, "deterministic", x, [0] * 8192, updates) == 8192


@pytest.mark.parametrize(
    "reduce, dtype",
    [("set", "f4"), ("add", "f4"), ("add", "f2"), ("add", "c16"), ("mul", "f4")],
)
def test_deterministic_gives_the_same_bits_20_times(backend, reduce, dtype):
    """On the CPU each run has another thread order. The GPU must match the CPU too."""
    rng, width = np.random.default_rng(0), 64 if backend == "cuda" else 4
    rows = np.where(rng.random(4096) < 0.9, 2, rng.integers(0, 5, 4096))
    x = np.ones((5, width), dtype)
    updates = rng.normal(1, 0.01 if reduce == "mul" else 3, (4096, width)).astype(dtype)
    devices = [Host(CpuBackend(THREAD_ORDERS[run % 3])) for run in range(20)]
    if backend == "cuda":
        devices = [devices[0]] + 20 * [device_named("cuda")]
    runs = [scatter(d, "deterministic", x, rows, updates, reduce) for d in devices]
    assert len({run.tobytes() for run in runs}) == 1

    exact = x.astype(complex)
    if reduce == "set":
        exact[rows] = updates
    else:
        {"add": np.add, "mul": np.multiply}[reduce].at(exact, rows, updates)
    tolerance = 1e-3 if dtype == "f2" else 1e-4 * (reduce != "set")
    np.testing.assert_allclose(runs[0].astype(complex), exact, rtol=tolerance)
