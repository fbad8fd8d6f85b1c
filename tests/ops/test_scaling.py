"""`scale` and `bias` on contiguous, copy and flip."""

import random
from collections import Counter
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.matrix import Tools, verify_units
from codegen.verify.on_demand import sample_on_demand
from tests.machine import CUDA_BACKENDS
from tests.ops.factors import REAL, draw_scaled, items
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

everywhere = pytest.mark.parametrize("name", [*CUDA_BACKENDS, "ascend-model"])
PAIRS = [
    (source, target)
    for source in REAL
    for target in REAL
    if dtypes.can_cast(source, target) and not dtypes.is_only_moved(target)
]
TYPED = {"tuned_from_bytes": 0, "typed_scaling_from_bytes": 0, "l2_bytes": 0}
SCALING_STRATEGIES = ("strided", "channels", "transpose", "staged", "pack", "repeat")


@everywhere
@pytest.mark.parametrize("number", ROUNDS)
def test_any_dtypes_in_any_layout(number, name):
    rng, device = random.Random(number), device_named(name)
    pairs, factor_types, calls = PAIRS, REAL, 250
    if name == "ascend-model":  # which has no float64 arithmetic
        pairs = [pair for pair in PAIRS if dtypes.FLOAT64 not in pair]
        calls = 60
    backend = device.recorder(min_rank=11) if name != "ascend-model" else device.backend
    for _ in range(calls):
        call = draw_scaled(rng, pairs, factor_types, 600)
        if all(view.is_aligned for view in call.views):
            call.check(device, backend)


@pytest.mark.parametrize("number", ROUNDS)
def test_every_tuned_strategy(number, backend):
    rng, device = random.Random(number), device_named(backend)
    pairs = [
        (dtypes.BFLOAT16, dtypes.FLOAT8_E4M3FN),
        (dtypes.UINT8, dtypes.FLOAT16),
        (dtypes.FLOAT32, dtypes.FLOAT32),
        *rng.sample(PAIRS, 3),
    ]
    factor_types = [dtypes.FLOAT32, dtypes.BFLOAT16, rng.choice(REAL)]
    changes = TYPED | {"min_offset_bits": 64 if number % 3 == 2 else 32}
    reached, calls, specs = Counter(), [], []
    while min(reached[strategy] for strategy in SCALING_STRATEGIES) < 8:
        call, planner = draw_scaled(rng, pairs, factor_types, 30_000), device.planner(
            **changes
        )
        if not (call.out.size and all(view.is_aligned for view in call.views)):
            continue
        memory = np.empty(max(view.span[1] for view in call.views) // 16 + 1, "c16")
        call.run(lambda view, memory=memory: items(memory, view), planner)
        spec = planner.specs[0]
        if reached[spec.strategy] < 8:
            assert spec.scales
            reached[spec.strategy] += 1
            calls.append(call)
            specs += planner.specs
    device.preload(specs)
    for call in calls:
        call.check(device, device.recorder(**changes))


def test_factors_past_32_bits_in_sparse_memory():
    scaled = [s for s in sample_on_demand("cuda") if getattr(s, "scales", False)]
    narrow = {s.strategy: s for s in scaled if s.strategy in SCALING_STRATEGIES}
    assert len(narrow) == len(SCALING_STRATEGIES)
    wide = [replace(spec, offset_bits=64) for spec in narrow.values()]
    for result in verify_units([wide], Tools(None, True, ())):
        assert (result.errors, result.far_cases > 0) == ([], True), result.name


@pytest.mark.gpu
@pytest.mark.parametrize("transposes", [False, True])
def test_more_than_2_to_the_31_items(transposes):
    xp, rows, columns = device_named("cuda").xp, 2**15 + 3, 2**16 + 5
    by_row = (xp.arange(rows) % 11).astype("u1")[:, None]
    x = (
        xp.empty((columns, rows), "u1").T
        if transposes
        else xp.empty((rows, columns), "u1")
    )
    codegen.copy(x, by_row)
    scale = (xp.arange(columns) % 13).astype("f4")
    got = codegen.contiguous(x, scale=scale, bias=by_row)
    for first in range(0, rows, 2048):
        some = slice(first, first + 2048)
        assert (got[some] == by_row[some] * (scale + 1)).all()


def scaled(name, x, dtype=None, **factors):
    device = device_named(name)
    given = {
        key: device.put(it) if isinstance(it, np.ndarray) else it
        for key, it in factors.items()
    }
    result = codegen.contiguous(device.put(x), dtype, **given, backend=device.backend)
    return device.get(result)


@everywhere
def test_the_product_is_rounded_before_the_sum(name):
    x = np.float32([1 + 2**-12])  # its square is 1 + 2^-11 + 2^-24
    assert scaled(name, x, scale=1 + 2**-12, bias=-1).tolist() == [2**-11]


def test_float64_on_either_side_is_computed_in(backend):
    x, factors = np.float32([1 + 2**-12]), {"scale": 1 + 2**-12, "bias": -1}
    exact = [2**-11 + 2**-24]
    assert scaled(backend, x, "float64", **factors).tolist() == exact
    assert scaled(backend, x.astype("f8"), "float32", **factors).tolist() == exact
    factors["scale"] = np.array([1 + 2**-12])  # a factor is no side
    assert scaled(backend, x, **factors).tolist() == [2**-11]


@everywhere
def test_a_missing_bias_keeps_the_sign_of_zero(name):
    x = np.float32([-0.0, 0.0])
    assert np.signbit(scaled(name, x, scale=2)).tolist() == [True, False]
    assert not np.signbit(scaled(name, x, scale=2, bias=0)).any()


@everywhere
def test_integers_and_bool_are_cast_from_the_float(name):
    x = np.int8([-100, -3, 3, 100])
    assert scaled(name, x, scale=1.5).tolist() == [-128, -4, 4, 127]
    assert scaled(name, x, "bool", bias=3).tolist() == [True, False, True, True]
    flags = np.array([True, False])
    assert scaled(name, flags, "float16", scale=-8, bias=1).tolist() == [-7, 1]


@everywhere
def test_a_number_is_copied_with_its_factors(name):
    device = device_named(name)
    dst, scale = device.put(np.zeros((2, 3), "f4")), device.put(np.float32([1, 2, 4]))
    codegen.copy(dst, 1.5, scale=scale, bias=1, backend=device.backend)
    assert device.get(dst).tolist() == [[2.5, 4, 7]] * 2


def test_a_factor_may_overlap_the_destination(backend):
    device = device_named(backend)
    x = device.put(np.arange(1, 7, dtype="f4").reshape(2, 3))
    codegen.copy(x, x, scale=x[0], bias=x[::-1, :1], backend=device.backend)
    assert device.get(x).tolist() == [[5, 8, 13], [5, 11, 19]]


def test_a_new_value_costs_no_plan(monkeypatch):
    x, op, plans = np.ones(77, "f4"), find_op("contiguous"), []
    plan = type(op).plan
    monkeypatch.setattr(type(op), "plan", lambda *a, **k: plans.append(plan(*a, **k)))
    for value in (2, 0.5, -3.0, 1, 0):
        got = codegen.contiguous(x, scale=value, bias=value, backend="cpu")
        assert got.tolist() == [2 * value] * 77
    assert len(plans) == 1


@pytest.mark.parametrize("name", ["scale", "bias"])
@pytest.mark.parametrize(
    ("x", "factor", "error", "words"),
    [
        (np.ones(3), np.ones(4), ValueError, r"has shape \(4,\), which does not"),
        (np.ones(3), np.ones((2, 3)), ValueError, r"has shape \(2, 3\), which"),
        (np.ones(3), np.ones(3, "c8"), TypeError, "has dtype complex64; pass a"),
        (np.ones(3), 1j, TypeError, "is 1j; pass a real"),
        (np.ones(3, "c8"), 2, TypeError, "is given for a result of complex64"),
        (np.ones(3, ml_dtypes.float8_e8m0fnu), 2, TypeError, ".* is only moved"),
    ],
)
def test_a_bad_factor_changes_nothing(name, x, factor, error, words):
    out = np.full_like(x, 4)
    for call in (
        lambda **named: codegen.contiguous(x, out=out, **named),
        lambda **named: codegen.flip(x, out=out, **named),
        lambda **named: codegen.copy(out, x, **named),
    ):
        with pytest.raises(error, match=f"{name} {words}"):
            call(**{name: factor}, backend="cpu")
        assert out.tolist() == [4] * 3


def strategy_of(op, *inputs, **options):
    (launch,) = plan_call(find_op(op), inputs, options, CudaTarget())[1].launches
    return launch.spec.strategy


@pytest.mark.parametrize("side", [2048, 2051])
def test_large_calls_keep_their_tuned_strategy(side):
    dense, single = View.dense, dtypes.FLOAT32
    x, to_float8 = dense((side, 2 * side), dtypes.BFLOAT16), {"dtype": "float8_e4m3fn"}
    for shape in ((), (side,), (2 * side, 1)):
        scale = dense(shape, single)
        assert (
            strategy_of("contiguous", x.transpose(), scale, **to_float8) == "transpose"
        )
    x = dense((4 * side, side), dtypes.BFLOAT16)
    rows = strategy_of("contiguous", x, dense((4 * side, 1), single), **to_float8)
    assert rows == ("channels" if side % 2 else "strided")
    images = dense((8, side, side, 3), dtypes.UINT8)[:, 16:-16, 16:-16]
    inputs = images.transpose(0, 3, 1, 2), *[dense((3, 1, 1), single)] * 2
    assert strategy_of("flip", *inputs, axis=3, dtype="float16") == "channels"
