"""How Python packs launches for a GPU, and moves arrays to it and from it."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen
from codegen.runtime.api import FUNCTIONS
from tests.runtime import stand_in_gpu

ROUTES = {
    "on the GPU": (True, None),
    "from the host": (False, "cuda"),
    "to the host": (True, "cpu"),
}


@pytest.fixture
def gpu(monkeypatch):
    return stand_in_gpu.install(monkeypatch, holds_arrays=True)


@pytest.fixture(params=ROUTES)
def ops(request, monkeypatch):
    holds_arrays, backend = ROUTES[request.param]
    gpu = stand_in_gpu.install(monkeypatch, holds_arrays)
    yield SimpleNamespace(
        **{
            name: functools.partial(function, backend=backend)
            for name, function in FUNCTIONS.items()
        }
    )
    assert bool(gpu.launches) == (backend != "cpu")


def matrix(first=0):
    """Its first item is neither aligned nor the lowest in memory."""
    return np.arange(first, first + 31, dtype=np.float32)[1:].reshape(5, 6)[::-1]


def test_a_plan_serves_other_arrays_and_numbers(ops):
    picks, offsets = np.array([4, 0, 4]), np.array([0, 2, 3])
    for number in (2, -0.5):
        x = matrix(8 * number)
        assert_array_equal(ops.contiguous(x), x)
        assert_array_equal(ops.take(x, picks, 0, bounds="defer"), x[picks])
        assert_array_equal(ops.flip(x, 0, scale=number, bias=x), x[::-1] * number + x)
        assert_array_equal(ops.concat([x, x[:, 1:]], 1), np.hstack([x, x[:, 1:]]))
        padded = ops.pad(x, 1, constant_values=number)
        assert_array_equal(padded, np.pad(x, 1, constant_values=number))
        bags = ops.segment_reduce(x, offsets, indices=picks, weights=x[0, :3])
        rows = x[picks] * x[0, :3, None]
        assert_array_equal(bags, [rows[0] + rows[1], rows[2]])
        expected = x.copy()
        np.add.at(expected, picks, x[0] * number)
        ops.index_reduce(x, picks, x[0], scale=number, out=x)
        assert_array_equal(x, expected)


def test_destinations_between_each_other_are_all_written(ops):
    x, expected = matrix(), matrix()
    expected[:, 0::3], expected[:, 1::3] = x[:, 1::3], x[:, 0::3]
    ops.copy_many([x[:, 0::3], x[:, 1::3]], [x[:, 1::3], x[:, 0::3]])
    assert_array_equal(x, expected)


def test_a_report_quotes_the_array_at_fault(ops):
    x, good = matrix(), np.array([0, 1, 3])
    bad = np.array([7, 0, 9, 0, 1], np.int32)[::-2]
    with pytest.raises(IndexError, match=r"offsets\[1\] is 9, out of range"):
        ops.segment_reduce(x, bad, indices=good)
    with pytest.raises(IndexError, match=r"indices\[1\] is 9, out of range for axis 0"):
        ops.segment_reduce(x, good, indices=bad)
    with pytest.raises(IndexError, match=r"indices\[1\] is 9"):
        ops.index_reduce(x, bad, x[0], out=x)
    assert_array_equal(x, matrix())
    assert_array_equal(ops.take(x, good, 0), x[good])

    ops.segment_reduce(x, bad[:2], indices=good, bounds="defer")
    with pytest.raises(IndexError, match=r"offsets\[1\] is 9"):
        codegen.check_bounds()
    codegen.check_bounds()


def test_parts_fill_the_parameters_of_several_launches(gpu):
    parts = [matrix(n)[:, : 1 + n % 5] for n in range(400)]
    assert_array_equal(codegen.concat(parts, 1), np.hstack(parts))
    assert 1 < len(gpu.launches) < 20


def test_a_number_that_does_not_fit_launches_nothing(gpu):
    with pytest.raises(TypeError, match="constant_values is 1j"):
        codegen.pad(matrix(), 1, constant_values=1j)
    assert not gpu.launches
