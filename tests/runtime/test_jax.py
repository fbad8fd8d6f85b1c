"""JAX arrays go in, JAX arrays come out, and none is ever written."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen

jax = pytest.importorskip("jax")

X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def put(request):
    try:
        device = jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip(f"needs JAX with a {request.param} backend")
    return lambda values: jax.device_put(values, device)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn", "bool"])
def test_result_is_a_jax_array_on_the_same_device(put, dtype, order):
    values = X.astype(dtype)
    x = put(values)
    result = codegen.tile(x, (2, 1), order=order)
    assert isinstance(result, jax.Array) and result.devices() == x.devices()
    assert result.dtype == values.dtype
    again = codegen.contiguous(result), jax.jit(lambda y: y[::-1][::-1])(result)
    for array in (result, *again):
        assert np.asarray(array).tobytes() == np.tile(values, (2, 1)).tobytes()


def test_work_that_jax_has_only_queued_is_waited_for(put):
    @jax.jit
    def count_slowly(x):
        return jax.lax.fori_loop(0, 2000, lambda _, y: jax.numpy.roll(y, 1) + 1, x)

    for _ in range(2):  # the second call has no compile to hide behind
        x = count_slowly(put(np.zeros((64, 64), np.float32)))
        assert_array_equal(codegen.contiguous(x) + 1, 2001)


def test_scatter_returns_a_copy(put):
    x = put(X)
    result = codegen.scatter_nd_add(x, put(np.array([[1]], np.int32)), 1)
    assert_array_equal(result, X + np.array([[0], [1], [0]]))
    assert_array_equal(x, X)


def test_empty(put):
    assert codegen.tile(put(X[:0]), 2).shape == (0, 8)


def test_jax_array_is_never_written(put):
    x = put(X.copy())
    with pytest.raises(ValueError, match="out is read-only"):
        codegen.scatter_nd_add(x, [[0]], 1, out=x)
    with pytest.raises(ValueError, match="dst is read-only"):
        codegen.copy(x, 0)
    assert_array_equal(x, X)


def test_64_bit_result_is_not_narrowed_silently():
    with pytest.raises(TypeError, match=r"dtype is float64, .*jax_enable_x64"):
        codegen.contiguous(jax.numpy.ones(2), "float64")


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap])
def test_tracer_is_refused(transform):
    with pytest.raises(TypeError, match="x is being traced by JAX"):
        transform(lambda x: codegen.contiguous(x).sum())(X)
