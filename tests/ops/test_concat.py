"""concat and stack, and the kernels that copy many regions."""

import functools
import math
import sys
from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, UINT8
from codegen.ir.matrix import Matrix
from codegen.ir.view import MAX_BYTES
from codegen.ops.registry import find_op, kernels_of
from codegen.ops.shared.call import plan_call
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.target import CudaTarget
from tests.ops.moves import Move, any_layout, check_draws
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

# Every copy of a single region then takes one kernel for each word size.
UNTUNED = {"tuned_from_bytes": MAX_BYTES, "min_rank": 4}


def draw_join(rng, dtypes, most_rank=4):
    op, dtype = rng.choice(("concat", "concat", "stack")), rng.choice(dtypes)
    rank, scale = rng.randint(1, most_rank), rng.choice((1, 1, 2, 8))
    shape = [rng.choice((1, 2, 3, 5, 8)) for _ in range(rank)]
    shape[rng.randrange(rank)] = rng.choice((0, 1, 4, 9, 17, 40, 67, 300))
    axis, options = rng.randrange(-rank, rank), {}
    sources = [dtype]
    if dtype == FLOAT32 and FLOAT16 in dtypes and rng.random() < 0.3:
        sources, options = rng.choice(([FLOAT16], [FLOAT16, dtype])), {
            "dtype": "float32"
        }
    parts, total, is_plain = [], 0, rng.random() < 0.4
    for _ in range(rng.choice((1, 2, 2, 3, 5, 11))):
        shape[axis] = 1 if op == "stack" else scale * rng.choice((0, 1, 1, 2, 3, 37))
        total += shape[axis]
        own = [n for at, n in enumerate(shape) if op == "concat" or at != axis % rank]
        source = rng.choice(sources)
        parts.append(
            dense(own, source) if is_plain else any_layout(rng, own, source, True)
        )
    shape[axis] = total
    if op == "concat" and rng.random() < 0.15:
        shape, axis = [math.prod(shape)], None
    out = any_layout(rng, shape, dtype) if rng.random() < 0.5 else None
    if math.prod(shape) > 40_000:
        return draw_join(rng, dtypes, most_rank)
    return Move(op, parts, {"axis": axis, **options}, out, UNTUNED)


@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls(number, backend):
    draw = functools.partial(draw_join, dtypes=(UINT8, FLOAT16, FLOAT32))
    assert check_draws(draw, backend, number, 200) >= {"flat", "boxes", "joined"}


@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls_on_ascend(number):
    def draw(rng):
        return replace(draw_join(rng, (FLOAT32,), most_rank=2), target={})

    assert check_draws(draw, "ascend-model", number, 12)


def many_parts(strategy, count):
    if strategy == "joined":
        parts = [dense((3, 1 + n % 3), FLOAT16, n % 2) for n in range(count)]
        return Move("concat", parts, {"axis": 1}, target=UNTUNED)
    shape = (3,) if strategy == "flat" else (2, 2, 2, 3)
    parts, out = [dense(shape, FLOAT16)] * count, padded((count, *shape), FLOAT16)
    return Move("stack", parts, {}, out, UNTUNED)


@pytest.mark.parametrize("strategy", ["joined", "flat", "boxes"])
def test_parts_past_the_limit_on_parameters_take_a_few_launches(strategy, backend):
    move = many_parts(strategy, 400)
    strategies = move.strategies()
    assert set(strategies) == {strategy} and 2 < len(strategies) <= 400 / 25
    move.check(device_named(backend))


def test_parameters_fit_every_supported_driver():
    for kernel in kernels_of(Matrix(("concat", "pad"), ("cuda",), ranks=(9, 32))):
        assert 8 * len(kernel.spec.buffers) + kernel.spec.params.itemsize <= 4096


def lines_run_to_plan(move):
    lines = 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        plan_call(find_op(move.op), [move.arrays], move.options, CudaTarget(), move.out)
    finally:
        sys.settrace(previous)
    return lines


@pytest.mark.parametrize("strategy", ["joined", "flat", "boxes"])
def test_ten_times_the_parts_take_at_most_ten_times_the_planning(strategy):
    few, many = (lines_run_to_plan(many_parts(strategy, n)) for n in (60, 600))
    assert many <= 10 * few


def transposed(rows, columns, dtype):
    return dense((columns, rows), dtype).transpose()


WIDE = dense((2048, 1024), BFLOAT16)


@pytest.mark.parametrize(
    ("parts", "axis", "strategies"),
    [
        ([dense((10**6, n), FLOAT32) for n in (3, 1, 3)], 1, ["joined"]),
        ([WIDE, WIDE[:, :1].broadcast_to((2048, 64)), WIDE[::-1]], 1, ["joined"]),
        ([WIDE, WIDE[:7], WIDE[:1]], 0, ["flat"]),
        ([WIDE, transposed(2048, 1024, BFLOAT16), WIDE], 0, ["transpose", "flat"]),
        ([transposed(10**6, 3, FLOAT32)] * 2, 1, ["joined"]),
        ([dense((8192, 4001), BFLOAT16)] * 2, 1, ["rows", "rows"]),
        ([WIDE[:, :512]] * 2, 0, ["boxes"]),
    ],
    ids=["narrow", "views", "ends", "transpose", "narrow planes", "odd rows", "crops"],
)
def test_large_parts_get_the_kernel_that_suits_them(parts, axis, strategies):
    assert Move("concat", parts, {"axis": axis}).strategies() == strategies


def test_narrow_parts_of_several_dtypes_are_cast_and_then_joined(backend):
    parts = [dense((99, 3), FLOAT32), dense((99, 1), FLOAT16), dense((99, 2), FLOAT16)]
    options = {"axis": 1, "dtype": "float32"}
    move = Move("concat", parts, options, target={**UNTUNED, "l2_bytes": 0})
    assert move.strategies() == ["flat", "joined"]
    move.check(device_named(backend))


def test_narrow_transposes_are_transposed_and_then_joined(backend):
    parts = [transposed(67, 70, FLOAT32), dense((67, 70), FLOAT32)]
    target = {"tuned_from_bytes": 512, "multiprocessors": 1, "l2_bytes": 0}
    move = Move("stack", parts, {"axis": -1}, target=target)
    _, last = move.strategies()
    assert last == "joined"
    move.check(device_named(backend))
    large = [transposed(4096, 4096, FLOAT32), dense((4096, 4096), FLOAT32)]
    assert Move("stack", large, {"axis": -1}).strategies() == ["transpose", "joined"]


def test_a_few_large_slices_take_a_launch_each(backend):
    parts = [padded((3, 2, 501), FLOAT16), flipped(padded((3, 2, 501), FLOAT16), 0, 1)]
    move = Move(
        "stack", parts, {"axis": -1}, target={**UNTUNED, "tuned_from_bytes": 32}
    )
    assert move.strategies() == ["joined"] * 6
    move.check(device_named(backend))


def test_more_axes_than_a_join_holds(backend):
    part = padded((2,) * 10, FLOAT16)
    move = Move("stack", [part, flipped(part, 3)], {"axis": -1}, target=UNTUNED)
    assert move.strategies() == ["boxes"]
    move.check(device_named(backend))


def far_rows(columns, stride):
    return replace(dense((5, columns), FLOAT16), strides=(stride, 2))


@pytest.mark.parametrize(
    ("stride", "out_stride", "strategies"),
    [
        (2**31 - 2**24, 14, {"joined"}),
        (-(2**30) - 2, 2**30 - 2**23 - 16, {"joined"}),
        (8, -(2**32) - 2, {"joined"}),
        (2**32 + 2, 14, {"strided"}),
    ],
)
def test_offsets_past_32_bits(stride, out_stride, strategies):
    parts, out = [far_rows(3, stride), far_rows(4, stride)], far_rows(7, out_stride)
    specs = Move("concat", parts, {"axis": 1}, out, UNTUNED).check_sparse()
    assert {spec.strategy for spec in specs} == strategies


def test_parts_may_overlap_out(backend):
    device, values = device_named(backend), np.arange(24, dtype=np.float32).reshape(
        4, 6
    )
    x = device.put(values)
    codegen.concat([x[:, 1:], x[:, :1]], 1, out=x, backend=device.recorder(**UNTUNED))
    assert np.array_equal(device.get(x), np.roll(values, -1, 1))


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "arrays", "options", "error", "message"),
    [
        ("concat", [], {}, ValueError, "arrays is empty; pass at least one"),
        ("stack", (), {}, ValueError, "arrays is empty; pass at least one"),
        ("concat", X, {}, TypeError, "arrays is a ndarray; pass a list"),
        ("concat", [X, X.T], {}, ValueError, r"arrays\[1\] has shape \(3, 2\).*axis 0"),
        ("concat", [X, X[0]], {}, ValueError, r"arrays\[1\] has shape \(3,\)"),
        ("stack", [X, X, X[:1]], {}, ValueError, r"arrays\[2\] has shape \(1, 3\)"),
        ("concat", [X], {"axis": 2}, ValueError, "axis is 2;.* use -2 to 1"),
        ("stack", [X], {"axis": -4}, ValueError, "axis is -4;.* use -3 to 2"),
        ("stack", [X], {"axis": None}, TypeError, "axis is None; pass an integer"),
        ("concat", [X[0, 0, ...]], {}, ValueError, "rank 0; use stack"),
        ("stack", [X, X > 0], {}, TypeError, r"arrays\[1\] has dtype bool.* a dtype"),
        ("concat", [X, 1j * X], {"dtype": "float32"}, TypeError, "complex64"),
        ("concat", [X, X, X], {}, ValueError, r"out has shape \(4, 3\).*\(6, 3\)"),
        (
            "concat",
            [np.broadcast_to(np.uint8(1), 2**62)] * 3,
            {},
            ValueError,
            "too large to address",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(op, arrays, options, error, message):
    out = np.zeros((4, 3), np.float32)
    with pytest.raises(error, match=message):
        getattr(codegen, op)(arrays, **options, out=out, backend="cpu")
    assert not out.any()
