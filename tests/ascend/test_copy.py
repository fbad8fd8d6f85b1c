"""contiguous, copy and tile on the model, against NumPy."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from numpy import s_

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.targets.ascend import primitives as ascend
from tests.ascend.programs import (
    assert_same_bits,
    new_program,
    random_array,
    random_model,
    random_view,
    sparse_array,
)

MODEL = "ascend-model"
MOVED = ["uint8", "float16", "int32", "float64", "complex128"]


def strategy_of(dst, src):
    program = new_program(2)
    ascend.plan_copy(program, dst, src)
    (launch,) = program.launches
    return launch.spec.strategy


def dense(*shape):
    return View.dense(shape, dtypes.FLOAT32)


@pytest.mark.parametrize(
    ("src", "strategy"),
    [
        (dense(1000, 1000), "rows"),
        (dense(1000, 20)[::-1, 2:], "rows"),
        (dense(5000).broadcast_to((300, 5000)), "repeat"),
        (dense(20).broadcast_to((30000, 20)), "rows"),
        (dense(500, 700).transpose(), "nddma"),
        (dense(3, 9000).transpose(), "nddma"),
        (dense(9000, 1).broadcast_to((9000, 5)), "nddma"),
        (dense(9000)[::-1], "simt"),
        (dense(9000, 100)[:, :1], "simt"),
        (dense(2, 2**39)[:, :100], "simt"),
    ],
)
def test_engine_follows_the_layout(src, strategy):
    assert strategy_of(dense(*src.shape), src) == strategy


@pytest.mark.parametrize(("size", "bits"), [(2**31 - 1, 32), (2**31, 64)])
def test_counts_widen_at_2_to_the_31(size, bits):
    program, x = new_program(2), View.dense((size,), dtypes.UINT8)
    ascend.plan_copy(program, x, x[::-1])
    assert program.launches[0].spec.offset_bits == bits


def test_random_copies_change_only_the_destination():
    draw, strategies = random.Random(1), Counter()
    for seed in range(1500):
        dtype = np.dtype(draw.choice(MOVED))
        shape = [
            draw.choice([1, 2, 3, 5, 40, 70, 1300]) for _ in range(draw.randrange(6))
        ]
        if math.prod(shape) > 30_000:
            continue
        _, src = random_view(
            draw, [n if draw.random() < 0.8 else 1 for n in shape], dtype, seed
        )
        base, dst = random_view(draw, shape, dtype, seed + 1)
        before = base.copy()
        dst[...] = src
        expected, base[...] = base.copy(), before
        codegen.copy(dst, src, backend=random_model(draw))
        assert_same_bits(base, expected)
        views = [View(a.shape, a.strides, dtypes.as_dtype(dtype)) for a in (dst, src)]
        strategies[strategy_of(views[0], views[1].broadcast_to(shape))] += 1
    assert set(strategies) == {"rows", "repeat", "nddma", "simt"}


def test_random_tiles():
    draw = random.Random(2)
    for seed in range(200):
        shape = [draw.choice([1, 2, 3, 33, 70]) for _ in range(draw.randrange(4))]
        reps = [draw.choice([1, 2, 3, 9]) for _ in range(draw.randrange(4))]
        if math.prod(shape + reps) > 50_000:
            continue
        _, x = random_view(draw, shape, draw.choice(MOVED), seed)
        y = codegen.tile(x, reps, order=draw.choice("CF"), backend=random_model(draw))
        assert_same_bits(y, np.tile(x, reps))


@pytest.mark.parametrize("dtype", MOVED)
@pytest.mark.parametrize(
    "index", [s_[:], s_[1:, 3:], s_[::-2, ::3], s_[:, :2]], ids=str
)
def test_fill(dtype, index):
    value = 3 - 2j if dtype == "complex128" else 77
    base = random_array((37, 150), dtype)
    expected = base.copy()
    expected[index] = value
    codegen.copy(base[index], value, backend=MODEL)
    assert_same_bits(base, expected)


def test_more_than_nine_axes():
    x = random_array((2,) * 12, np.int16).transpose()
    assert_same_bits(codegen.contiguous(x, backend=MODEL), x)


@pytest.mark.parametrize(
    "index", [s_[::-4369, ::-8192], s_[::4369, -70:], s_[::4369, -40::2]], ids=str
)
def test_offsets_past_32_bits(index):
    x = sparse_array((65536, 65537), np.uint8)[index]
    x[...] = random_array(x.shape, np.uint8)
    assert_same_bits(codegen.contiguous(x, backend=MODEL), x)


@pytest.mark.parametrize(
    ("x", "strides"),
    [
        (random_array((9, 80), np.int32).T, [2, -1]),
        (random_array((9, 80), np.complex128), [2, -1]),
        (random_array((3,) * 9, np.int8), [2] * 9),
    ],
    ids=["not dense", "16-byte items", "nine axes"],
)
def test_slices_beyond_the_tiling_struct_become_copies(x, strides):
    zeros, masks = [0] * x.ndim, 2**x.ndim - 1
    y = codegen.strided_slice(x, zeros, zeros, strides, masks, masks, backend=MODEL)
    assert_same_bits(y, x[tuple(slice(None, None, step) for step in strides)])
