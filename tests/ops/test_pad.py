"""pad and roll, and the kernels that extend an array."""

import functools
import math
from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir.dtypes import BFLOAT16, COMPLEX128, FLOAT16, FLOAT32, UINT8
from codegen.ir.regions import PadMode
from codegen.ir.view import MAX_BYTES
from codegen.targets.case_layouts import dense
from tests.ops.moves import Move, any_layout, check_draws
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

MODES = [mode.value for mode in PadMode]
UNTUNED = {"tuned_from_bytes": MAX_BYTES, "min_rank": 4}
# Few plain copies are then tuned, and few results are cut into pieces.
PACKED = {"tuned_from_bytes": 1024, "multiprocessors": 1, "min_rank": 4}


def draw_shape(rng, most_rank):
    rank = rng.randint(1, most_rank)
    shape = [rng.choice((1, 2, 3, 4, 8)) for _ in range(rank)]
    shape[rng.randrange(rank)] = rng.choice((5, 16, 33, 64, 130))
    return shape


def draw_arrays(rng, shape, result_shape, dtype):
    x = (
        dense(shape, dtype)
        if rng.random() < 0.3
        else any_layout(rng, shape, dtype, True)
    )
    return [x], any_layout(rng, result_shape, dtype) if rng.random() < 0.4 else None


def draw_pad(rng, dtypes, most_rank=4):
    shape, mode = draw_shape(rng, most_rank), rng.choice(MODES)
    scale = rng.choice((1, 1, 1, 4))
    widths = [
        [scale * rng.choice((0, 1, 1, 2, 3, 11)) * is_padded for _ in range(2)]
        for is_padded in rng.choices((0, 1), k=len(shape))
    ]
    options = {"pad_width": widths, "mode": mode}
    if mode == "constant":
        options["constant_values"] = rng.randrange(200)
    if rng.random() < 0.05:
        axis = rng.randrange(len(shape))
        shape[axis], widths[axis] = 0, widths[axis] if mode == "constant" else [0, 0]
    result = [n + sum(pair) for n, pair in zip(shape, widths, strict=True)]
    if math.prod(result) > 8000:
        return draw_pad(rng, dtypes, most_rank)
    arrays, out = draw_arrays(rng, shape, result, rng.choice(dtypes))
    target = PACKED if any(map(any, widths)) and 1 not in shape else UNTUNED
    return Move("pad", arrays, options, out, target)


def draw_roll(rng, dtypes, most_rank=4):
    shape = draw_shape(rng, most_rank)
    count, rank = rng.randint(1, 3), len(shape)
    shift = [
        rng.choice((1, -1, 8, 2**40 + 1)) * rng.randrange(40) for _ in range(count)
    ]
    axis = [rng.randrange(-rank, rank) for _ in range(count)]
    shift, axis = rng.choice(
        [
            (shift, axis),
            (shift, axis),
            (shift[0], axis),
            (shift, axis[0]),
            (shift, None),
        ]
    )
    arrays, out = draw_arrays(rng, shape, shape, rng.choice(dtypes))
    move = Move("roll", arrays, {"shift": shift, "axis": axis}, out, PACKED)
    is_packed = move.strategies() == ["extend_pack"]
    return move if is_packed else replace(move, target=UNTUNED)


@pytest.mark.parametrize("draw", [draw_pad, draw_roll])
@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls(number, draw, backend):
    draw = functools.partial(draw, dtypes=(UINT8, FLOAT16, FLOAT32))
    assert check_draws(draw, backend, number, 200) >= {"extend_words", "extend_pack"}


@pytest.mark.parametrize("draw", [draw_pad, draw_roll])
@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls_on_ascend(number, draw):
    def draw_small(rng):
        return replace(draw(rng, (FLOAT32,), most_rank=2), target={})

    assert check_draws(draw_small, "ascend-model", number, 12)


PLANES = dense((3, 70, 67), FLOAT32).transpose(0, 2, 1)


@pytest.mark.parametrize("x", [PLANES, dense([9001], FLOAT32)], ids=["planes", "line"])
@pytest.mark.parametrize("mode", MODES)
def test_an_inside_that_a_tuned_copy_takes(x, mode, backend):
    widths = [(0, 0), (2, 71), (3, 1)][-x.rank :]
    move = Move("pad", [x], {"pad_width": widths, "mode": mode}, target=PACKED)
    assert move.strategies()[0] in ("transpose", "rows", "pack", "strided")
    move.check(device_named(backend))


def test_short_transposed_rows_are_transposed_and_then_padded(backend):
    x = dense((9, 7, 150), FLOAT32).transpose(2, 0, 1)
    options = {"pad_width": ((0, 0), (1, 1), (2, 1)), "mode": "reflect"}
    move = Move("pad", [x], options, target=PACKED)
    _, last = move.strategies()
    assert last == "extend_pack"
    move.check(device_named(backend))
    large = dense((9, 7, 10**6), FLOAT32).transpose(2, 0, 1)
    assert Move("pad", [large], options).strategies() == ["staged", "extend_pack"]


IMAGES = dense((512, 3, 225, 227), BFLOAT16)
BORDER = ((0, 0), (0, 0), (1, 1), (1, 1))


@pytest.mark.parametrize(
    ("op", "x", "options", "strategies"),
    [
        ("pad", IMAGES, {"pad_width": BORDER}, ["extend_pack"]),
        ("pad", IMAGES, {"pad_width": 2, "mode": "reflect"}, ["extend_pack"]),
        ("pad", dense((10**6, 3), UINT8), {"pad_width": BORDER[1:3]}, ["extend_pack"]),
        ("roll", IMAGES, {"shift": 3, "axis": (2, 3)}, ["extend_pack"]),
        ("roll", IMAGES, {"shift": 8, "axis": 0}, ["extend_words"]),
        ("roll", IMAGES, {"shift": 1, "axis": 0}, ["rows", "strided"]),
        ("roll", IMAGES, {"shift": 5}, ["flat"]),
        ("roll", IMAGES, {"shift": (3, 224), "axis": -1}, ["strided"]),
    ],
)
def test_large_arrays_get_the_kernel_that_suits_them(op, x, options, strategies):
    assert Move(op, [x], options).strategies() == strategies


@pytest.mark.parametrize("stride", [2**29 - 2**23, -(2**31) - 2, 2**32 + 2])
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_offsets_past_32_bits(stride, mode):
    x = replace(dense((5, 201), FLOAT16), strides=(stride, 2))
    far_out = replace(dense((7, 203), FLOAT16), strides=(stride // 4 * 2, 2))
    for out, strategy in ((None, "extend_pack"), (far_out, "extend_words")):
        move = Move("pad", [x], {"pad_width": 1, "mode": mode}, out, PACKED)
        (spec,) = move.check_sparse()
        bits = 32 if 0 < stride < 2**29 else 64
        assert (spec.strategy, spec.offset_bits) == (strategy, bits)


@pytest.mark.parametrize(
    "widths", [2, (2,), (1, 2), [(1, 2)], [(1,), (2,)], np.eye(2, dtype=int)]
)
def test_the_forms_of_pad_width(widths, backend):
    move = Move("pad", [dense((2, 3), FLOAT32)], {"pad_width": widths}, target=UNTUNED)
    move.check(device_named(backend))


@pytest.mark.parametrize("shape", [(3,), (0,)])
def test_a_constant_of_16_bytes_and_then_another(shape, backend):
    device, x = device_named(backend), np.ones(shape, COMPLEX128.numpy)
    for value in (1 - 2j, 3j):
        got = codegen.pad(device.put(x), 1, constant_values=value, backend=backend)
        assert np.array_equal(device.get(got), np.pad(x, 1, constant_values=value))


def test_rank_0_and_shifts_past_64_bits(backend):
    device = device_named(backend)
    on, one = {"backend": device.recorder(**UNTUNED)}, device.put(np.float32(7))
    assert device.get(codegen.pad(one, 3, "edge", **on)).tolist() == 7
    assert device.get(codegen.roll(one, 3, **on)).tolist() == 7
    x = device.put(np.arange(3, dtype=np.float32))
    assert device.get(codegen.roll(x, 10**30, 0, **on)).tolist() == [2, 0, 1]
    assert device.get(codegen.roll(x, -(10**30), out=x, **on)).tolist() == [1, 2, 0]


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "message"),
    [
        ("pad", (X, -1), ValueError, r"pad_width .*\(-1, -1\); use 0 or more"),
        ("pad", (X, [(1, 1)] * 3), ValueError, "pad_width .* each of the 2 axes"),
        ("pad", (X, (1, 2, 3)), ValueError, r"pad_width is \(1, 2, 3\); pass a number"),
        ("pad", (X, 1.5), TypeError, r"pad_width\[0\] is 1\.5; pass an"),
        ("pad", (X, 1, "mean"), ValueError, "mode.*'mean'"),
        ("pad", (X[:0], 1, "wrap"), ValueError, "along axis 0; use mode constant"),
        ("pad", (X, 2**62), ValueError, "too large to address"),
        ("roll", (X, 1, 2), ValueError, r"axis is \(2,\);.* use -2 to 1"),
        ("roll", (X, (1, 2), (0, 1, 0)), ValueError, r"shift is \(1, 2\) and axis is"),
        ("roll", (X, 0.5), TypeError, r"shift\[0\] is 0\.5; pass an"),
        ("roll", (X[0, 0, ...], 1, 0), ValueError, "rank 0; pass no axis"),
        ("roll", (X.T, 1), ValueError, r"out has shape \(2, 3\)"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(op, arguments, error, message):
    out = np.zeros_like(X)
    with pytest.raises(error, match=message):
        getattr(codegen, op)(*arguments, out=out, backend="cpu")
    assert not out.any()
