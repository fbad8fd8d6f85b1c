"""Kernels that are emitted on demand, swept by the numbers that choose them."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.view import View
from codegen.ops.registry import kernels_of
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from tests.proof import calls
from tests.proof.calls import GUARD_BYTES, Call, Palette
from tests.proof.check import check, kernels_of_call
from tests.proof.layouts import placed
from tests.proof.rounds import ROUNDS, calls_reaching


def call_of(op, inputs, out, **options):
    views, end = [], 0
    for view in (*inputs, out):
        views.append(placed(view, end + GUARD_BYTES))
        end = views[-1].span[1]
    target = {"tuned_from_bytes": 0, "l2_bytes": 0}
    return Call(op, tuple(views[:-1]), options, views[-1], 1, target)


def copy_by(strategy, src, dst):
    call, answers = call_of("copy", [src], dst), {"haste": False, strategy: True}
    return replace(call, target=call.target | {"answers": answers})


def check_all(some_calls, device):
    """Returns the kernels that ran."""
    device.preload(s for call in some_calls for s in kernels_of_call(call, device))
    return {spec for call in some_calls for spec in check(call, device)}


def on_demand(specs, strategy):
    standard = {kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",)))}
    return {spec for spec in specs if spec.strategy == strategy} - standard


@pytest.mark.parametrize("size", dtypes.OF_SIZE)
def test_transposes_with_one_short_side(size, device):
    """The long side is two of the longest tiles and a bit."""
    dtype, some_calls = dtypes.OF_SIZE[size], []
    for short in (2, 3, 4, 8, 13, 16, 32, 47, 64):
        long = max(36_000 // (short * size) // 16 * 16, 304)
        for shape in ((short, long), (long, short)):
            for src_skew, dst_skew in ((0, 0), (1, 0), (1, 1)):
                src = padded(shape[::-1], dtype, 16, src_skew).transpose()
                dst = dense(shape, dtype, dst_skew)
                some_calls.append(copy_by("transpose", src, dst))
    assert on_demand(check_all(some_calls, device), "transpose")


@pytest.mark.parametrize("cast", ["uint8:float16", "int8:float32", "float32:float64"])
def test_transposes_that_widen(cast, device):
    source, dtype = map(dtypes.as_dtype, cast.split(":"))
    some_calls = [
        copy_by(
            "transpose",
            padded((b, a), source, pad, src_skew).transpose(),
            dense((a, b), dtype, dst_skew),
        )
        for (a, b, pad), src_skew, dst_skew in itertools.product(
            ((136, 144, 8), (131, 150, 2), (9, 600, 0)), (0, 1), (0, 1)
        )
    ]
    specs = check_all(some_calls, device)
    assert {(spec.strategy, spec.aligned) for spec in specs} == {
        ("transpose", aligned) for aligned in ("both", "dst", "neither")
    }


@pytest.mark.parametrize("size", [1, 8])
def test_channel_patterns(size, device):
    dtype, some_calls = dtypes.OF_SIZE[size], []
    for channels, pixel_step in (
        (1, 3),
        (1, -7),
        (2, 5),
        (3, -3),
        (5, 5),
        (7, 8),
        (8, 8),
    ):
        shape = (2, 333, channels)
        pixels = padded((2, 333, abs(pixel_step)), dtype, 0, 1)[:, :, :channels]
        pixels = flipped(pixels, 1, 2) if pixel_step < 0 else pixels
        planes = padded((2, channels, 333), dtype, 3).transpose(0, 2, 1)
        for src, dst in ((pixels, planes), (pixels, dense(shape, dtype, 1))):
            some_calls.append(copy_by("channels", src, dst))
        some_calls.append(copy_by("channels", planes, dense(shape, dtype)))
    assert on_demand(check_all(some_calls, device), "channels")


@pytest.mark.parametrize("cast", ["float64:int8", "bool:complex64", "bfloat16:float32"])
def test_cast_in_every_strategy_that_has_one(cast, device):
    pair = tuple(map(dtypes.as_dtype, cast.split(":")))
    kernels = kernels_of(Matrix(ops=("copy",), targets=("cuda",), casts=(pair,)))
    keys = {kernel.spec.tiling_key for kernel in kernels if kernel.spec.casts}

    def draw(rng):
        call = calls.copy(rng, Palette(pair[:1], (pair,), dtypes.INT32))
        casts = call.inputs and call.inputs[0].dtype != call.out.dtype
        is_aligned = all(view.is_aligned for view in call.views)
        return call if casts and is_aligned else None

    specs = check_all(calls_reaching(keys, draw, device, cast, times=4), device)
    assert keys - {spec.tiling_key for spec in specs if spec.casts} == set()


def scatter(x, indices, updates, reduce, deterministic=False, bounds="drop"):
    options = {"reduce": reduce, "bounds": bounds, "deterministic": deterministic}
    call = call_of("scatter_nd", [x, indices, updates], x, **options)
    return replace(call, out=call.inputs[0], has_bad_indices=True)


def run_along_an_axis(index_type, device):
    """Returns the kernels that ran."""
    backend, rng = device.recorder(), np.random.default_rng(0)
    picks = rng.integers(0 if index_type.kind == "uint" else -100, 100, 700)
    indices = device.xp.asarray(picks.astype(index_type.numpy))

    def call(op, *arrays, **options):
        given = [x if x is indices else device.xp.asarray(x) for x in arrays]
        return op(*given, **options, backend=backend).tolist()

    x = rng.integers(9, size=(300, 300)).astype(np.float32)
    assert call(codegen.take, x, indices, axis=1) == x[:, picks].tolist()
    for rows in (x[:, :64], x[:, :63], x[:, :2]):
        taken = call(codegen.take, rows.copy(), indices, axis=0, scale=2)
        assert taken == (2 * rows[picks]).tolist()
    for axis, scale in ((1, None), (0, 2)):
        updates = x.take(picks, axis)
        summed = call(codegen.index_reduce, x, indices, updates, axis=axis, scale=scale)
        expected = x.copy()
        np.add.at(expected, (slice(None),) * axis + (picks,), updates * (scale or 1))
        assert summed == expected.tolist()
    return {spec for spec in backend.specs if spec.index_type == index_type}


# Each costs a compile of each kernel. The matrix has int32 and int64.
INDEX_TYPES = dtypes.INTEGERS if ROUNDS[1:] else (dtypes.INT8, dtypes.UINT64)


@pytest.mark.parametrize("index_type", INDEX_TYPES, ids=str)
def test_every_index_type_in_every_kernel_that_reads_indices(index_type, device):
    """Axes are longer than the narrow types can count, and shorter."""
    f32, some_calls = dtypes.FLOAT32, []
    for extent, bounds in itertools.product((5, 300), ("defer", "clip", "raise")):
        indices = stepped((700, 1), index_type, 2)
        for width in (1, 4, 5):
            x, rows = dense((extent, width), f32), dense((700, width), f32)
            gather = call_of(
                "gather_nd", [x, indices], rows, batch_dims=0, bounds=bounds
            )
            some_calls.append(replace(gather, has_bad_indices=True))
        some_calls += [
            scatter(x, indices, rows, "add", d, bounds) for d in (False, True)
        ]
        halves = dense((extent, 5), dtypes.FLOAT16), dense((700, 5), dtypes.FLOAT16)
        some_calls.append(scatter(halves[0], indices, halves[1], "add", False, bounds))
        many = dense((9000, 1), index_type), dense([9000], f32)
        sums = scatter(dense([extent], f32), *many, "add", False, bounds)
        hot = sums.target | {"answers": {"private": False, "hot": True}}
        some_calls += [sums, replace(sums, target=hot)]
    specs = {s for s in check_all(some_calls, device) if s.index_type == index_type}
    specs |= run_along_an_axis(index_type, device)
    kernels = kernels_of(Matrix(targets=("cuda",), index_types=(dtypes.INT32,)))
    keys = {kernel.spec.tiling_key for kernel in kernels if kernel.spec.index_type}
    assert keys - {spec.tiling_key for spec in specs} == set()


@pytest.mark.parametrize("reduce", ["set", "add", "mul", "min", "max"])
def test_heavy_duplication_for_every_dtype(reduce, device):
    some_calls = []
    for dtype in dtypes.NUMERIC:
        if dtype.kind == "complex" and reduce in ("min", "max"):
            continue
        x, indices = padded((3, 2), dtype, 1, 1), dense((2500, 1), dtypes.INT32)
        updates = dense((2500, 2), dtype)
        some_calls += [scatter(x, indices, updates, reduce, d) for d in (False, True)]
    strategies = {spec.strategy for spec in check_all(some_calls, device)}
    wanted = {"set": {"last"}, "min": {"private"}, "max": {"private"}}
    assert wanted.get(reduce, {"private", "partials", "segments"}) <= strategies


def test_float8_is_moved_bit_for_bit(device):
    rng = random.Random(0)
    palette = Palette(dtypes.FLOAT8S, (), dtypes.INT32)
    draws = (calls.contiguous, calls.strided_slice, calls.tile, calls.gather_nd)
    assert check_all([draw(rng, palette) for draw in draws * 5], device)


def test_the_highest_rank(device):
    """Seventeen of the 32 axes are real, and none of them merge."""
    x = View.dense((1, 2) * 15 + (2, 2), dtypes.UINT8).transpose()
    tiled = View.dense((2, 2, 2, 2, *x.shape[4:]), dtypes.UINT8)
    reps = (1, 1, 1, 2) + (1,) * 28
    tile = call_of("tile", [x], tiled, reps=reps, dtype="uint8", order="C")
    tiles = [tile, replace(tile, target={"tuned_from_bytes": 2**62})]
    assert max(spec.rank for spec in check_all(tiles, device)) > 9
