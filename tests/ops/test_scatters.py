"""scatter_nd, index_reduce and put_along_axis against a loop over their items."""

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import Sharing
from codegen.targets.cuda.target import CudaTarget
from codegen.verify.sparse import sparse_bytes
from tests.ops.scatters import OPS, Scatter, draw_scatter, laid_out
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

BF16, FP8 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
# The reduction, the dtype of x, and that of the updates if it is another.
KINDS = [
    ("set", np.float32, None),
    ("add", np.float32, None),
    ("mean", np.float32, None),
    ("max", np.float32, None),
    ("mean", BF16, None),
    ("min", np.int8, None),
    ("mul", np.int32, None),
    ("add", np.float32, np.float16),
]
# The first round keeps to a few kernels.
MORE_KINDS = [
    (reduce, dtype, None)
    for dtype in (np.bool_, np.uint8, np.int16, np.uint64, np.float16, np.float64)
    for reduce in ("set", "add", "mul", "min", "max")
] + [
    ("mean", np.complex64, None),
    ("mean", np.float64, np.int32),
    ("mean", np.float16, np.float32),
    ("mean", np.complex64, np.float32),
    ("add", np.complex128, np.float32),
    ("mul", np.complex64, None),
    ("set", np.complex128, None),
    ("set", FP8, np.float32),
]
ROUNDS_AND_KINDS = [(n, *kind) for n in ROUNDS for kind in KINDS + MORE_KINDS * (n > 0)]


def check(call, rng, backend):
    expected, before = call.expected(), call.x.copy()
    place = rng.choice(["new", "in place", "out"])
    out = {"new": None, "in place": call.x, "out": laid_out(rng, before[::-1])}[place]
    got = call.run(out=out, backend=backend)
    assert got.dtype == expected.dtype, call
    if call.options["reduce"] == "mean" and got.dtype.kind == "c":
        # NumPy divides a complex number by multiplying.
        np.testing.assert_allclose(got, expected, 1e-6, err_msg=f"{call}, {place}")
    else:
        assert np.array_equal(got, expected), f"{call}, {place}"
    assert place == "in place" or np.array_equal(call.x, before)


def strategies(recorder):
    return {spec.strategy for spec in recorder.specs}


@pytest.mark.parametrize("number, reduce, dtype, given", ROUNDS_AND_KINDS)
def test_random_calls(backend, number, reduce, dtype, given):
    """Some as if they were large, and all on kernels of one rank."""
    rng, device = np.random.default_rng(number), device_named(backend)
    general = device.recorder(min_rank=9)
    tuned = device.recorder(min_rank=9, tuned_from_bytes=0)
    recorders = [general, tuned]
    if number:  # they take kernels of their own
        for choice in ("staged", "hot", "sort"):
            recorders.append(device.recorder(min_rank=9, answers={choice: True}))
    for turn in range(60):
        call = draw_scatter(rng, OPS[turn % 3], dtype, reduce, given)
        if number:
            call.options["deterministic"] |= rng.random() < 0.3
        check(call, rng, recorders[turn % len(recorders)])
    codegen.check_bounds()
    assert "staged" in strategies(tuned) or np.dtype(dtype).kind in "cf"


@pytest.mark.parametrize("reduce", ["set", "add", "mean", "max"])
@pytest.mark.parametrize("number", ROUNDS)
def test_random_calls_on_ascend(number, reduce):
    rng = np.random.default_rng(number)
    for turn in range(12):
        check(draw_scatter(rng, OPS[turn % 3], np.float32, reduce), rng, "ascend-model")


@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_deterministic_calls(backend, reduce):
    rng, recorder = np.random.default_rng(1), device_named(backend).recorder(min_rank=9)
    for turn in range(30):
        call = draw_scatter(rng, OPS[turn % 3], np.float32, reduce)
        call.options["deterministic"] = True
        check(call, rng, recorder)
    assert not strategies(recorder) & {"staged", "private"}
    assert not [
        s for s in recorder.specs if s.strategy == "atomic" and s.dtype.kind == "float"
    ]


@pytest.mark.parametrize(
    "reduce, dtype, given",
    [("set", FP8, BF16), ("add", np.float32, None), ("max", np.int8, None)],
)
def test_scales_of_every_shape(backend, reduce, dtype, given):
    rng, recorder = np.random.default_rng(2), device_named(backend).recorder(min_rank=9)
    for turn in range(24):
        call = draw_scatter(rng, "index_reduce", dtype, reduce, given)
        if reduce == "set":  # distinct, so that the updates need no sort
            length = call.x.shape[call.options["axis"]]
            call.indices = rng.permutation(length)
            call.updates = rng.normal(size=call.shape).astype(given)
            call.options["deterministic"] = False
        shape = [rng.choice([1, n]) for n in call.shape]
        scale = laid_out(rng, rng.choice([-3, 0.5, 300], shape).astype(np.float32))
        call.options["scale"] = scale if turn % 4 else 70.5
        check(call, rng, recorder)


def test_a_float8_cache_saturates_and_skips_padding(backend):
    cache = np.full((4, 8), 1, FP8)
    keys = np.array([[1e4, -np.inf, np.nan, 0.3, 2, 0, -1, 4]] * 2, BF16)
    options = {"scale": np.array(2, np.float32), "negative": "skip", "out": cache}
    codegen.index_reduce(cache, [-1, 2], keys, 0, "set", **options, backend=backend)
    expected = np.ones((4, 8), np.float32)
    expected[2] = 448, -448, np.nan, 0.625, 4, 0, -2, 8
    np.testing.assert_array_equal(cache.astype(np.float32), expected)


@pytest.mark.parametrize("tuned_from_bytes", [0, 1 << 30])
@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce, dtype", [("mean", BF16), ("max", np.float32)])
def test_an_item_with_no_update_keeps_its_bits(
    backend, reduce, dtype, include_self, tuned_from_bytes
):
    bits = np.array([0x7F810001, 0xFFC12345, 0x80000000, 1] * 3, np.uint32)
    x = (bits if dtype == np.float32 else (bits >> 16).astype(np.uint16)).view(dtype)
    x = x.reshape(2, 6)
    recorder = device_named(backend).recorder(
        min_rank=9, tuned_from_bytes=tuned_from_bytes
    )
    got = codegen.index_reduce(
        x, [3, 3], 1, 1, reduce, include_self=include_self, backend=recorder
    )
    assert np.delete(got, 3, 1).tobytes() == np.delete(x, 3, 1).tobytes()


@pytest.mark.parametrize("shape, axis", [((2,), 0), ((3, 2), 1)])
def test_a_mean_of_16_bit_floats_is_summed_in_float32(backend, shape, axis):
    x, indices = np.zeros(shape, BF16), np.zeros(6000, int)
    recorder = device_named(backend).recorder(min_rank=9)
    options = {"include_self": False, "backend": recorder}
    got = codegen.index_reduce(x, indices, 3, axis, "mean", **options)
    assert (got == [3, 0]).all()


@pytest.mark.parametrize("reduce, sign", [("max", 1), ("min", -1)])
def test_staged_floats_are_ordered_with_nan_and_zeros(backend, reduce, sign):
    recorder = device_named(backend).recorder(min_rank=9, tuned_from_bytes=0)
    pairs = [[-0.0, 0.0], [0.0, -0.0], [np.inf, -np.nan], [-np.inf] * 2, [-2, -1e-45]]
    updates, x = sign * np.float32(pairs), np.ones((5, 1), np.float32)
    options = {"include_self": False, "backend": recorder}
    got = codegen.index_reduce(x, [0, 0], updates, 1, reduce, **options)[:, 0]
    expected = sign * np.float32([0, 0, np.nan, -np.inf, -1e-45])
    np.testing.assert_array_equal(got, expected)
    assert np.array_equal(np.signbit(got[:2]), np.signbit(expected[:2]))
    assert strategies(recorder) == {"staged"}


def bad_calls():
    x = np.arange(24, dtype=np.float32).reshape(2, 4, 3)
    items = np.zeros((2, 2, 3), int)
    items[1, 0, 2], items[1, 1, 0] = 4, 9
    yield Scatter("put_along_axis", x, items, 1, {"axis": 1}), [1, 0, 2]
    yield Scatter("index_reduce", x, np.array([[0, 1], [4, 9]]), 1, {"axis": 1}), [1, 0]
    yield Scatter("scatter_nd", x, np.array([[0, 1], [1, 4]]), 1, {}), [1, 1]


@pytest.mark.parametrize("tuned_from_bytes", [0, 1 << 30])
@pytest.mark.parametrize("reduce", ["add", "mean"])
@pytest.mark.parametrize("call, position", [*bad_calls()], ids=OPS[::-1])
def test_a_bad_index_is_named_and_changes_nothing(
    backend, call, position, reduce, tuned_from_bytes
):
    recorder = device_named(backend).recorder(
        min_rank=9, tuned_from_bytes=tuned_from_bytes
    )
    options = {"reduce": reduce, "include_self": False, "backend": recorder}
    before, other = call.x.copy(), np.full_like(call.x, 7)
    for out in (None, call.x, other):
        with pytest.raises(IndexError) as error:
            call.run(out=out, **options)
        assert f"indices{position} is 4," in str(error.value)
        assert "axis 1 of length 4" in str(error.value)
    assert np.array_equal(call.x, before) and (other == 7).all()
    deferred = call.run(bounds="defer", **options)
    assert np.array_equal(deferred, call.run(bounds="drop", **options))
    with pytest.raises(IndexError, match="axis 1 of length 4"):
        codegen.check_bounds()


def test_scatter_nd_add_skips_padding(backend):
    x = np.zeros((2, 2), np.float32)
    indices = [[0, 1], [-1, 0], [1, -9], [0, 1]]
    got = codegen.scatter_nd_add(x, indices, 1, negative="skip", backend=backend)
    assert got.tolist() == [[0, 2], [0, 0]]


@pytest.mark.parametrize("op", OPS)
def test_no_updates_leave_a_copy_of_x(backend, op):
    x, indices = np.ones((3, 1), np.float32), np.zeros((0, 1), int)
    options = {"reduce": "mean", "include_self": False, "backend": backend}
    options |= {} if op == "scatter_nd" else {"axis": 0}
    assert np.array_equal(getattr(codegen, op)(x, indices, 5, **options), x)


X = np.zeros((2, 3), np.float32)
BAD_INPUT = {
    "axis is 2; .* use -2 to 1": (ValueError, "index_reduce", X, [0], 1, {"axis": 2}),
    "x has rank 0": (ValueError, "put_along_axis", X[0, 0, ...], 0, 1, {}),
    "indices has dtype float64": (TypeError, "index_reduce", X, np.ones(1), 1, {}),
    "give indices 2 axes too": (ValueError, "put_along_axis", X, [0], 1, {}),
    "does not broadcast with x": (ValueError, "put_along_axis", X, [[0]] * 3, 1, {}),
    r"updates has shape \(2,\)": (ValueError, "index_reduce", X, [0], [1, 2], {}),
    r"scale has shape \(2, 3\)": (
        ValueError,
        "index_reduce",
        X,
        [0],
        1,
        {"scale": X + 1},
    ),
    "reduce is 'sum'|'sum'": (ValueError, "index_reduce", X, [0], 1, {"reduce": "sum"}),
    "negative is 'drop'": (ValueError, "scatter_nd", X, [[0]], 1, {"negative": "drop"}),
    "cannot hold a mean": (
        TypeError,
        "scatter_nd",
        X > 0,
        [[0]],
        1,
        {"reduce": "mean"},
    ),
    "x has dtype float8": (TypeError, "index_reduce", X.astype(FP8), [0], X[0], {}),
    "same_kind": (TypeError, "index_reduce", X.astype(int), [0], X[0], {}),
}


@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_is_refused_and_changes_nothing(message):
    error, op, x, indices, updates, options = BAD_INPUT[message]
    out = x.copy()
    with pytest.raises(error, match=message):
        getattr(codegen, op)(out, indices, updates, out=out, **options)
    assert out.tobytes() == x.tobytes()


@pytest.mark.parametrize("tuned_from_bytes", [0, 1 << 30])
def test_lines_past_2_to_the_32(tuned_from_bytes):
    memory = sparse_bytes(2**32 + 2**20).view(np.float32)
    x = np.lib.stride_tricks.as_strided(memory, (3, 4), (2**31 + 4096, 4))
    x[...] = np.arange(12).reshape(3, 4)
    indices = np.array([[0, 0], [3, -1], [1, 2]])
    options = {"axis": 1, "reduce": "mean"}
    call = Scatter("put_along_axis", x, indices, np.float32([8, 2]), options)
    expected = call.expected()
    recorder = device_named("cpu").recorder(tuned_from_bytes=tuned_from_bytes)
    call.run(out=x, backend=recorder)
    assert np.array_equal(x, expected)
    assert recorder.specs[-1].offset_bits == 64


@pytest.mark.gpu
@pytest.mark.parametrize("length, reduce", [(64, "max"), (64, "mean"), (2**16, "mean")])
def test_more_than_2_to_the_31_items(length, reduce):
    cupy = device_named("cuda").xp
    if cupy.cuda.runtime.memGetInfo()[1] < 24 << 30:
        pytest.skip("needs a GPU with 24 GiB")
    x = cupy.empty((2**31 // length + 3, length), np.float16)
    parts = [
        x[first : first + 2**28 // length]
        for first in range(0, len(x), 2**28 // length)
    ]
    for part in parts:
        part.fill(1)
    picks = cupy.arange(0, length, 2)
    codegen.index_reduce(x, picks, 5, 1, reduce, out=x)
    for part in parts:
        assert (part[:, ::2] == (5 if reduce == "max" else 3)).all()
        assert (part[:, 1::2] == 1).all()


def planned(op, shapes, dtypes, in_place=False, **options):
    """The kernels of a call on an H100."""
    views = [View.dense(s, as_dtype(d)) for s, d in zip(shapes, dtypes, strict=True)]
    out = views[0] if in_place else None
    sharing = [Sharing.SAME_VIEW if v is out else Sharing.NONE for v in views]
    declared, options = find_op(op), {"bounds": "defer", **options}
    inputs = declared.completed(views)
    _, program = plan_call(declared, inputs, options, CudaTarget(), out, sharing)
    return [launch.spec for launch in program.launches]


@pytest.mark.parametrize("reduce", ["set", "add", "mean", "max"])
@pytest.mark.parametrize(
    "op, x, indices, updates, axis",
    [
        ("put_along_axis", (16, 12, 501, 523), (16, 12, 501, 499), None, -1),
        ("put_along_axis", (64, 300, 1001), (64, 200, 1001), None, 1),
        ("index_reduce", (5000, 3001), (4099,), (5000, 4099), 1),
        ("index_reduce", (5000, 301, 3), (409,), (5000, 409, 3), 1),
    ],
)
def test_short_lines_take_one_launch(op, x, indices, updates, axis, reduce):
    shapes, dtypes = (x, indices, updates or indices), ("f32", "i64", "f32")
    specs = planned(op, shapes, dtypes, axis=axis, reduce=reduce, include_self=False)
    assert [spec.strategy for spec in specs] == ["staged"]


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_many_wide_rows_are_sorted_and_x_is_not_copied(reduce):
    shapes = (200_001, 67), (2_000_000,), (2_000_000, 67)
    options = {"reduce": reduce, "include_self": False}
    specs = planned("index_reduce", shapes, ("f32", "i64", "f32"), **options)
    assert not [s for s in specs if s.strategy == "atomic" or s.name.startswith("copy")]


def test_a_mean_of_few_updates_makes_no_pass_over_x():
    shapes, dtypes = ((2**24,), (100,), (100,)), ("f32", "i64", "f32")
    specs = planned("index_reduce", shapes, dtypes, in_place=True, reduce="mean")
    assert not {spec.strategy for spec in specs} & {"fill", "settle", "offsets"}


def test_a_float8_cache_is_written_in_one_launch_of_wide_loads():
    shapes = (4004, 8, 128), (1001,), (1001, 8, 128), ()
    dtypes = "float8_e4m3fn", "i64", "bf16", "f32"
    (spec,) = planned("index_reduce", shapes, dtypes, in_place=True, reduce="set")
    assert (spec.strategy, spec.vec_size, spec.rank) == ("scaled", 8, 1)
