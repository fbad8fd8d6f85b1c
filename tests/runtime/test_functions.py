"""Each function on each kind of array, with arguments as people write them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen
from codegen.runtime import direct

X = np.arange(12, dtype=np.float32).reshape(3, 4)
ROWS = np.array([[2], [-3]])


def assert_same(got, expected):
    assert_array_equal(got, expected, strict=True)


CALLS = {
    "contiguous": (lambda x, _, **kw: codegen.contiguous(x.T, **kw), X.T),
    "strided_slice": (
        lambda x, _, **kw: codegen.strided_slice(x, [1, 3], [3, 0], [1, -2], **kw),
        X[1:3, 3:0:-2],
    ),
    "tile": (lambda x, _, **kw: codegen.tile(x, (2, 1), **kw), np.tile(X, (2, 1))),
    "gather_nd": (codegen.gather_nd, X[[2, 0]]),
    "scatter_nd": (
        lambda x, rows, **kw: codegen.scatter_nd(x, rows, x[:2], **kw),
        X[[1, 1, 0]],
    ),
    "scatter_nd_add": (
        lambda x, rows, **kw: codegen.scatter_nd_add(x, rows, x[:2], **kw),
        np.stack([X[0] + X[1], X[1], X[2] + X[0]]),
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_result_is_new_and_of_the_inputs_kind(kind, name):
    run, expected = CALLS[name]
    x, rows = kind.put(X), kind.put(ROWS)
    first, second = run(x, rows), run(x, rows)
    first[...] = -1
    assert_same(kind.get(second), expected)
    assert kind.get(second).flags.c_contiguous
    assert_same(kind.get(x), X)


@pytest.mark.parametrize("name", CALLS)
def test_out_is_filled_and_returned(kind, name):
    run, expected = CALLS[name]
    whole = np.full((len(expected) + 2, expected.shape[1]), -1, np.float32)
    memory = kind.put(whole)
    out = memory[1:-1]
    assert run(kind.put(X), kind.put(ROWS), out=out) is out
    whole[1:-1] = expected
    assert_same(kind.get(memory), whole)


@pytest.mark.gpu
@pytest.mark.parametrize("name", CALLS)
def test_cuda_backend_serves_arrays_wherever_they_are(kind, name):
    run, expected = CALLS[name]
    result = run(kind.put(X), kind.put(ROWS), backend="cuda")
    assert_same(kind.get(result), expected)


@pytest.mark.parametrize("dtype", ["float16", "FP16", np.float16, np.dtype("float16")])
def test_cast_in_fortran_order(kind, dtype):
    result = kind.get(codegen.contiguous(kind.put(X), dtype, "F"))
    assert_same(result, X.astype(np.float16))
    assert result.flags.f_contiguous


def test_scatter_in_place_with_updates_that_overlap_it(kind):
    x = kind.put(X)
    assert codegen.scatter_nd_add(x, kind.put(ROWS), x[:2], out=x) is x
    assert_same(kind.get(x), CALLS["scatter_nd_add"][1])


def test_one_plan_serves_overlapping_and_separate_copies(kind):
    values = np.arange(24, dtype=np.float32)
    for to, source in [(0, 12), (4, 0), (0, 4), (4, 4)]:
        x, expected = kind.put(values), values.copy()
        codegen.copy(x[to : to + 12], x[source : source + 12])
        expected[to : to + 12] = values[source : source + 12]
        assert_same(kind.get(x), expected)


@pytest.mark.parametrize(
    "src", [2, 2.5, True, np.float64(-0.0), np.int8(3), [1.0, 2.0, 3.0, 4.0]]
)
def test_copy_from_python_values(kind, src):
    dst = kind.put(X)
    assert codegen.copy(dst, src) is dst
    assert kind.get(dst).tobytes() == np.full_like(X, src).tobytes()


def test_equal_numbers_keep_their_own_bits(kind):
    dst = kind.put(X)
    for zero in (0.0, -0.0, 0, -0.0):
        assert (
            kind.get(codegen.copy(dst, zero)).tobytes()
            == np.full_like(X, zero).tobytes()
        )


def test_large_integer_scalar_is_exact(kind):
    dst = codegen.copy(kind.put(np.zeros(3, np.int64)), 2**53 + 1)
    assert kind.get(dst).tolist() == [2**53 + 1] * 3


@pytest.mark.parametrize("indices", [[[2], [0]], ((2,), (-3,)), [[np.int8(2)], [0]]])
def test_indices_as_lists(kind, indices):
    assert_same(kind.get(codegen.gather_nd(kind.put(X), indices)), X[[2, 0]])


@pytest.mark.parametrize("updates", [5, 0.5, np.float32(2), [1, 2, 3, 4]])
def test_updates_as_python_values(kind, updates):
    expected = X.copy()
    expected[1] += np.float32(updates)
    assert_same(kind.get(codegen.scatter_nd_add(kind.put(X), [[1]], updates)), expected)


def test_numpy_integers_as_arguments(kind):
    x, one = kind.put(X), np.int64(1)
    sliced = codegen.strided_slice(
        x, np.array([1, 0]), [np.uint8(2), 0], end_mask=2 * one, shrink_axis_mask=one
    )
    assert_same(kind.get(sliced), X[1])
    for reps in (2, 2 * one, np.array(2), np.array([1, 2]), range(1, 3)):
        assert_same(kind.get(codegen.tile(x, reps)), np.tile(X, 2))
    picked = codegen.gather_nd(x, [[0], [1], [2]], batch_dims=one)
    assert_same(kind.get(picked), X.diagonal())


def test_empty_and_rank_0(kind):
    assert kind.get(codegen.tile(kind.put(X)[:0], (2, 2))).shape == (0, 8)
    assert kind.get(codegen.contiguous(kind.put(np.float32(7)))).tolist() == 7


def test_lists_alone_give_numpy():
    assert_same(codegen.tile([1, 2], 2), np.array([1, 2, 1, 2]))


def test_numpy_subclass_as_destination_is_returned():
    class Tagged(np.ndarray):
        pass

    dst = np.zeros_like(X).view(Tagged)
    assert codegen.copy(dst, X.view(Tagged)) is dst
    assert_array_equal(dst, X)


def test_plans_are_reused_and_bounded(monkeypatch):
    monkeypatch.setattr(direct, "MAX_PLANS", 3)
    direct.forget_plans()
    codegen.contiguous(X)
    codegen.contiguous(X + 1)
    assert len(direct._plans) == 1
    for rows in range(1, 8):
        assert codegen.tile(X, (rows, 1)).shape == (3 * rows, 4)
    assert len(direct._plans) == 3


@pytest.mark.parametrize("value", [2**70, -(2**63) - 1, 2**63])
def test_an_integer_past_64_bits_fills_a_float_array(value):
    assert codegen.copy(np.zeros(2), value).tolist() == [float(value)] * 2
