"""A call that fails changes nothing, and the next one works."""

import contextlib
import resource

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View

X = np.arange(4, dtype=np.float32)
ABSURD_BYTES = 2**40


def assert_calls_work(device, backend):
    x, indices = device.put(X), device.put(np.array([[3], [0]]))
    got = codegen.gather_nd(x, indices, backend=backend)
    assert device.get(got).tolist() == [3, 0]
    got = codegen.scatter_nd_add(x, indices, got, deterministic=True, backend=backend)
    assert device.get(got).tolist() == [0, 1, 2, 6]
    codegen.check_bounds()


@pytest.mark.parametrize("index", [4, -5, 2**62])
def test_after_a_bad_index(device, backend, index):
    x, indices = device.put(X), device.put(np.array([[1], [index]]))
    updates = device.put(X[2:])
    for call in (
        lambda: codegen.gather_nd(x, indices, backend=backend),
        lambda: codegen.gather_nd(x, indices, out=updates, backend=backend),
        lambda: codegen.scatter_nd(x, indices, updates, backend=backend),
        lambda: codegen.scatter_nd_add(x, indices, updates, out=x, backend=backend),
    ):
        with pytest.raises(IndexError, match=rf"indices\[1, 0\] is {index}.*length 4"):
            call()
        assert_calls_work(device, backend)
    assert (device.get(x).tolist(), device.get(updates).tolist()) == (
        [0, 1, 2, 3],
        [2, 3],
    )


def test_deferred_error_is_reported_once_and_only_by_check_bounds(device, backend):
    x = device.put(X)
    for index in (7, 8):
        indices = device.put(np.array([[1], [index]]))
        got = codegen.gather_nd(x, indices, bounds="defer", backend=backend)
        assert device.get(got).tolist() == [1, 0]
    assert device.get(codegen.gather_nd(x, indices[:1], backend=backend)) == [1]
    with pytest.raises(IndexError, match="is 7"):
        codegen.check_bounds()
    assert_calls_work(device, backend)


@contextlib.contextmanager
def no_absurd_allocation(device):
    """A host that overcommits would grant one, and a GPU would not."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    if device.xp is np and limits[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (ABSURD_BYTES // 2, limits[1]))
    try:
        with pytest.raises(MemoryError):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def test_after_no_memory_for_the_result(device, backend):
    x = device.put(X)
    with no_absurd_allocation(device):
        codegen.tile(x, [ABSURD_BYTES // X.nbytes], backend=backend)
    assert_calls_work(device, backend)


def test_after_no_memory_for_scratch(device, backend):
    """The sort of so many rows needs it, and `out` must not get its copy of x first."""
    rows, zeros = ABSURD_BYTES // 8, device.put(np.zeros(16, np.uint8))
    indices = device.view(zeros, View((rows, 1), (0, 0), dtypes.INT32))
    updates = device.view(zeros, View((rows,), (0,), dtypes.FLOAT32))
    x, out = device.put(X), device.put(X + 10)
    with no_absurd_allocation(device):
        codegen.scatter_nd_add(
            x,
            indices,
            updates,
            deterministic=True,
            bounds="drop",
            out=out,
            backend=backend,
        )
    assert device.get(out).tolist() == [10, 11, 12, 13]
    assert_calls_work(device, backend)


def test_overlapping_copy_is_right_20_times(device, backend):
    rows, runs = (5000, 20) if backend == "cuda" else (1000, 2)
    before = np.arange(rows * 100, dtype=np.float32).reshape(rows, 100)
    for _ in range(runs):
        up, down = device.put(before), device.put(before)
        codegen.copy(up[:-500], up[500:], backend=backend)
        codegen.copy(down[1:], down[:-1], backend=backend)
        np.testing.assert_array_equal(device.get(up)[:-500], before[500:])
        np.testing.assert_array_equal(device.get(down)[1:], before[:-1])


def test_one_plan_serves_arrays_that_overlap_and_arrays_that_do_not(device, backend):
    """Their layouts are equal, so only their addresses tell the calls apart."""
    for shift in (4096, 0, 4, -4, 2044, 2048, 4096):
        expected = np.arange(8192, dtype=np.float32)
        x = device.put(expected)
        dst, src = np.s_[8 + shift : 2056 + shift], np.s_[2055:7:-1]
        codegen.copy(x[dst], x[src], backend=backend)
        expected[dst] = expected[src].copy()
        np.testing.assert_array_equal(device.get(x), expected)
