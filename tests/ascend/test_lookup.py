"""gather_nd and scatter_nd on the model, against NumPy."""

import random

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.view import View
from tests.ascend.programs import (
    assert_same_bits,
    new_program,
    random_array,
    random_model,
    random_view,
    sparse_array,
)

MODEL = "ascend-model"
UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def random_tuples(rows, extents, seed):
    """Indices of which some are out of range, the same clamped, and the valid rows."""
    high = np.array(extents, np.int64)
    indices = np.random.default_rng(seed).integers(
        -high - 1, high + 1, (*rows, len(high))
    )
    wrapped = np.where(indices < 0, indices + high, indices)
    clamped = wrapped.clip(0, high - 1)
    return indices, clamped, (clamped == wrapped).all(axis=-1)


def random_slice_shape(draw):
    return draw.choice([[], [1], [3], [4], [2, 3], [300], [5, 70], [4500]])


def scattered(x, tuples, updates, reduce):
    y = x.copy()
    with np.errstate(all="ignore"):
        for at, update in zip(tuples, updates, strict=True):
            at = (*at, ...)
            y[at] = update if reduce == "set" else UFUNCS[reduce](y[at], update)
    return y


def test_random_gathers():
    draw = random.Random(3)
    for seed in range(300):
        batch = [draw.choice([1, 2, 3]) for _ in range(draw.choice([0, 0, 1, 2]))]
        extents = [draw.choice([1, 2, 5]) for _ in range(draw.randrange(3))]
        dtype = draw.choice(["uint8", "float16", "int32", "float64", "complex128"])
        _, x = random_view(
            draw, batch + extents + random_slice_shape(draw), dtype, seed
        )
        rows = [*batch, draw.choice([1, 7])]
        indices, clamped, valid = random_tuples(rows, extents, seed)
        bounds = draw.choice(["drop", "clip"])
        expected = np.zeros((*rows, *x.shape[len(batch + extents) :]), dtype)
        for row in np.ndindex(*rows):
            if valid[row] or bounds == "clip":
                expected[row] = x[(*row[:-1], *clamped[row])]
        _, out = random_view(draw, expected.shape, dtype)
        codegen.gather_nd(
            x,
            np.asfortranarray(indices),
            len(batch),
            bounds=bounds,
            out=out,
            backend=random_model(draw),
        )
        assert_same_bits(out, expected)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32", "complex64"])
@pytest.mark.parametrize("reduce", ["add", "set"])
def test_random_scatters_in_place(dtype, reduce):
    draw = random.Random(dtype + reduce)
    for seed in range(40):
        extents = [draw.choice([1, 2, 5]) for _ in range(draw.randrange(3))]
        inner, rows = random_slice_shape(draw), draw.choice([1, 12])
        base, x = random_view(draw, extents + inner, dtype, seed)
        _, updates = random_view(draw, [rows, *inner], dtype)
        for array in (x, updates):
            array[...] = random_array(array.shape, np.int8, seed)
        indices, clamped, valid = random_tuples([rows], extents, seed)
        bounds = draw.choice(["drop", "clip"])
        used = valid | (bounds == "clip")
        before = base.copy()
        x[...] = scattered(x, clamped[used], updates[used], reduce)
        expected, base[...] = base.copy(), before
        codegen.scatter_nd(
            x,
            indices,
            updates,
            reduce,
            bounds=bounds,
            out=x,
            backend=random_model(draw),
        )
        assert_same_bits(base, expected)


@pytest.mark.parametrize(
    ("dtype", "reduce"),
    [
        ("bool", "add"),
        ("bool", "min"),
        ("int16", "mul"),
        ("int8", "min"),
        ("uint64", "max"),
        ("float16", "mul"),
        (ml_dtypes.bfloat16, "max"),
        ("float64", "min"),
    ],
)
def test_reductions_without_an_atomic(dtype, reduce):
    x, updates = random_array((50, 3), dtype), random_array((120, 3), dtype, seed=1)
    _, indices, _ = random_tuples([120], [50], seed=2)
    y = codegen.scatter_nd(x, indices, updates, reduce, backend=MODEL)
    expected = scattered(x, indices, updates, reduce)
    with np.errstate(invalid="ignore"):
        assert np.array_equal(y, expected, equal_nan=True)


def test_complex_product():
    x, updates = np.array([1 + 2j, 5j], "complex64"), np.array(
        [3 - 1j, 2j], "complex64"
    )
    y = codegen.scatter_nd(x, np.array([[0], [0]]), updates, "mul", backend=MODEL)
    assert y.tolist() == [-10 + 10j, 5j]


def test_deterministic_half_sum_is_taken_in_float32():
    x = np.array([2048, 0, 7], np.float16)
    x.view(np.uint16)[1] = 0xFE01  # a NaN that must keep its bits
    indices, ones = np.zeros((100, 1), np.int64), np.ones(100, np.float16)
    y = codegen.scatter_nd_add(x, indices, ones, deterministic=True, backend=MODEL)
    x[0] = 2148
    assert_same_bits(y, x)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("reduce", ["add", "mul"])
def test_float64_arithmetic_is_refused_by_name(dtype, reduce):
    x = np.ones(4, dtype)
    with pytest.raises(NotImplementedError, match="no float64 atomic add"):
        codegen.scatter_nd(x, np.array([[1]]), x[:1], reduce, backend=MODEL)


def test_bad_index_is_named_and_changes_nothing():
    x, indices = np.zeros((4, 5), np.float32), np.zeros((3000, 2), np.int64)
    indices[1700, 1], indices[2900, 0] = -6, 9
    with pytest.raises(IndexError, match=r"1700.*-6.*5"):
        codegen.scatter_nd_add(
            x, indices, np.ones(3000, np.float32), out=x, backend=MODEL
        )
    assert not x.any()


def test_deferred_report_keeps_the_first_call():
    x = np.arange(1, 5, dtype=np.int64)
    for index in (77, 88):
        y = codegen.gather_nd(
            x, np.array([[2], [index]]), bounds="defer", backend=MODEL
        )
        assert y.tolist() == [3, 0]
    with pytest.raises(IndexError, match="77"):
        codegen.check_bounds()
    codegen.check_bounds()


def test_unsigned_index_does_not_wrap():
    indices = np.array([[2**64 - 1]], np.uint64)
    with pytest.raises(IndexError, match=str(2**64 - 1)):
        codegen.gather_nd(np.zeros(4), indices, backend=MODEL)


@pytest.mark.parametrize("columns", [3, 300])
def test_int32_indices_past_32_bits(columns):
    x = sparse_array((65537, 65536), np.int8)[:, -columns:]
    indices = np.array([[65536], [32768], [-1]], np.int32)
    updates = random_array((3, columns), np.int8)
    codegen.scatter_nd_add(x, indices, updates, out=x, backend=MODEL)
    assert_same_bits(x[[-1, 32768]], np.stack([updates[0] + updates[2], updates[1]]))
    assert_same_bits(codegen.gather_nd(x, indices, backend=MODEL), x[indices[:, 0]])


@pytest.mark.parametrize(
    ("dtype", "columns", "gather", "scatter"),
    [
        (dtypes.FLOAT32, 64, "rows", "rows"),
        (dtypes.FLOAT32, 63, "simt", "simt"),
        (dtypes.INT16, 2, "simt", "rows"),
        (dtypes.INT64, 500, "rows", "simt"),
        (dtypes.UINT8, 500, "rows", "ordered"),
    ],
)
def test_engine_follows_slice_and_dtype(dtype, columns, gather, scatter):
    x, rows = View.dense((100, columns), dtype), View.dense((30, columns), dtype)
    indices, program = View.dense((30, 1), dtypes.INT32), new_program(4)
    program.gather(rows, x, indices, 0, Bounds.DROP)
    program.scatter(x, x, indices, rows, Reduction.ADD, Bounds.DROP, False)
    assert [launch.spec.strategy for launch in program.launches] == [gather, scatter]
