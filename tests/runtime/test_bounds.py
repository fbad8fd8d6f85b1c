"""The four answers to an index out of range."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen
from codegen.runtime import deferred

X = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
BAD = np.array([[1], [7], [-9]])
MESSAGE = r"is (7|-9), out of range for axis 0 of length 3; use -3 to 2"


def assert_reported_once_if(deferred):
    if deferred:
        with pytest.raises(IndexError, match=MESSAGE):
            codegen.check_bounds()
    codegen.check_bounds()


@pytest.mark.parametrize("bounds", ["defer", "drop", "clip"])
def test_gather(kind, bounds):
    result = codegen.gather_nd(kind.put(X), kind.put(BAD), bounds=bounds)
    expected = X[[1, 2, 0]]
    expected[1:] *= bounds == "clip"
    assert_array_equal(kind.get(result), expected)
    assert_reported_once_if(bounds == "defer")


@pytest.mark.parametrize("bounds", ["defer", "drop", "clip"])
def test_scatter(kind, bounds):
    x = kind.put(X)
    codegen.scatter_nd_add(x, kind.put(BAD), kind.put(X), bounds=bounds, out=x)
    expected = X.copy()
    expected[1] += X[0]
    if bounds == "clip":
        expected[[2, 0]] += X[1:]
    assert_array_equal(kind.get(x), expected)
    assert_reported_once_if(bounds == "defer")


def test_raise_names_the_first_bad_index_and_the_next_call_works(kind):
    x = kind.put(X)
    with pytest.raises(IndexError, match=r"indices\[1, 0\] is 7, .*bounds='drop'"):
        codegen.gather_nd(x, kind.put(BAD))
    assert_array_equal(kind.get(codegen.gather_nd(x, kind.put(BAD % 3))), X[[1, 1, 0]])
    codegen.check_bounds()


@pytest.mark.parametrize("in_place", [True, False])
def test_scatter_that_raises_changes_nothing(kind, in_place):
    x = kind.put(X)
    out = x if in_place else kind.put(-X)
    with pytest.raises(IndexError, match=MESSAGE):
        codegen.scatter_nd_add(x, kind.put(BAD), kind.put(X), out=out)
    assert_array_equal(kind.get(x), X)
    assert_array_equal(kind.get(out), X if in_place else -X)


def test_deferred_error_outlasts_a_good_call(kind):
    x = kind.put(X)
    codegen.gather_nd(x, kind.put(BAD), bounds="defer")
    codegen.gather_nd(x, kind.put(BAD % 3))
    assert_reported_once_if(True)


def test_listed_index_beyond_64_bits_is_out_of_range():
    with pytest.raises(IndexError, match="out of range"):
        codegen.gather_nd(X, [[2**64]])


def test_a_report_that_is_being_written_is_neither_garbled_nor_lost(monkeypatch):
    """The first copy has caught `seen`, but not the fields written before it."""
    whole = [1, 3, 9, 1, 0, 2, ~3 % 2**64]
    deferred.HOST_RECORD[:] = [0, 3, 0, 0, 0, 0, whole[-1]]
    codegen.check_bounds()
    assert deferred.HOST_RECORD[-1] == whole[-1]

    def read_as_the_kernel_finishes(*_):
        torn = deferred.HOST_RECORD.tobytes()
        deferred.HOST_RECORD[:] = whole
        return torn

    deferred.HOST_RECORD[0] = 1
    monkeypatch.setattr(deferred.ctypes, "string_at", read_as_the_kernel_finishes)
    with pytest.raises(IndexError, match=r"flat\[3\] is 9, .* axis 0 of length 2"):
        codegen.check_bounds()
    assert not deferred.HOST_RECORD.any()


def test_check_bounds_racing_kernels(backend):
    x, indices = np.zeros(7), np.full((3000, 1), 9)
    with ThreadPoolExecutor(1) as pool:
        gather = functools.partial(codegen.gather_nd, bounds="defer", backend=backend)
        calls = [pool.submit(gather, x, indices) for _ in range(100)]
        reports, running = set(), True
        while running:
            running = not calls[-1].done()
            try:
                codegen.check_bounds()
            except IndexError as error:
                reports.add(str(error).partition("] ")[2].partition(";")[0])
    assert [call.exception() for call in calls] == [None] * len(calls)
    assert reports == {"is 9, out of range for axis 0 of length 7"}
