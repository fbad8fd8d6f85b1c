"""Gathers and scatters in every form of indices on the model, against NumPy."""

import re

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.call import plan_call
from codegen.targets.ascend.target import AscendTarget
from tests.ascend.draws import (
    MODEL,
    draws,
    integers,
    into_random_view,
    laid_out,
    reference,
    small_numbers,
)
from tests.ascend.programs import (
    assert_same_bits,
    random_model,
    random_view,
    sparse_array,
)

INVERSES = {
    "gather_nd": "scatter_nd",
    "take": "index_reduce",
    "take_along_axis": "put_along_axis",
}
REDUCED = {
    "set": ["int8", "float32", "complex128"],
    "add": ["bool", "uint8", "int32", "int64", "float16", "float32", "complex64"],
    "mul": ["int8", "uint64", "float32"],
    "min": ["bool", "int8", "uint32", "bfloat16", "float64"],
    "max": ["bool", "int32", "uint64", "float16", "float64"],
    "mean": ["float16", "bfloat16", "float32", "complex64"],
}


def random_selection(draw, gather):
    """The shape of x, indices of which some are out of range, and the options."""
    shape = [draw.choice([1, 2, 3, 5]) for _ in range(draw.randint(1, 3))]
    shape += draw.choice([[], [], [4], [70]])
    axis = draw.randrange(len(shape))
    rows = [draw.choice([1, 2, 6]) for _ in range(draw.randint(0, 2))]
    options = {
        "bounds": draw.choice(["drop", "clip"]),
        "negative": draw.choice(["wrap", "skip"]),
    }
    if gather == "gather_nd":
        extents, options["negative"] = np.array(shape[: axis + 1]), "skip"
        rows = [*rows, axis + 1]
    else:
        extents, options["axis"] = shape[axis], axis - draw.choice([0, len(shape)])
    if gather == "take_along_axis":
        rows = [draw.choice([1, n, n, n if n > 1 else 3]) for n in shape]
        rows[axis] = draw.choice([1, 7])
    values = integers(draw, -extents // 2 - 1, extents, rows)
    return shape, laid_out(draw, values, "int64"), options


@pytest.mark.parametrize("name", INVERSES)
def test_random_gathers(name):
    for draw in draws(60, name):
        shape, indices, options = random_selection(draw, name)
        dtype = draw.choice(["uint8", "float32", "float32", "complex128"])
        _, x = random_view(draw, shape, dtype)
        with into_random_view(draw, reference(name, x, indices, **options)) as out:
            function = getattr(codegen, name)
            function(x, indices, **options, out=out, backend=random_model(draw))


def test_random_takes_that_cast_and_scale():
    for draw in draws(40):
        shape, indices, options = random_selection(draw, "take")
        source, options["dtype"] = draw.choice(
            [("int32", "bfloat16"), ("float32", "float8_e5m2"), ("uint8", "float32")]
        )
        x = laid_out(draw, integers(draw, 0, 2**20, shape), source)
        row = reference("take", x, indices, **options).shape[-1:]
        factors = laid_out(draw, integers(draw, -99, 99, row) / 7, "float32")
        scale = draw.choice([None, -0.3, factors])
        expected = reference("take", x, indices, scale, **options)
        with into_random_view(draw, expected) as out:
            model = random_model(draw)
            codegen.take(x, indices, scale=scale, **options, out=out, backend=model)


@pytest.mark.parametrize("reduce", REDUCED)
@pytest.mark.parametrize("gather", INVERSES)
def test_random_scatters(gather, reduce):
    name = INVERSES[gather]
    for draw in draws(15, f"{name} {reduce}"):
        shape, indices, options = random_selection(draw, gather)
        dtype = draw.choice(REDUCED[reduce])
        x = small_numbers(draw, shape, dtype)
        selected = reference(gather, x, indices, **options).shape
        updates = small_numbers(draw, selected[draw.choice([0, 0, 0, 1]) :], dtype)
        options |= {
            "reduce": reduce,
            "include_self": draw.random() < 0.5,
            "deterministic": reduce == "set" or draw.random() < 0.3,
        }
        with into_random_view(
            draw, reference(name, x, indices, updates, **options)
        ) as out:
            if draw.random() < 0.5:
                out[...], x = x, out
            function = getattr(codegen, name)
            function(
                x, indices, updates, **options, out=out, backend=random_model(draw)
            )


def test_scaled_updates_are_written_to_a_float8_cache():
    keys = np.linspace(-4, 4, 3 * 16, dtype=np.float32).reshape(3, 16)
    cache = np.zeros((5, 16), dtypes.FLOAT8_E4M3FN.numpy)
    expected = cache.copy()
    expected[[3, 0]] = (keys[[0, 2]] * 150).clip(-448, 448)
    options = {"scale": 150.0, "negative": "skip", "out": cache, "backend": MODEL}
    codegen.index_reduce(cache, [3, -1, 0], keys, 0, "set", **options)
    assert_same_bits(cache, expected)


def test_long_slices_with_padding_still_move_by_dma():
    x, indices = np.ones((3, 64), np.float32), np.array([2, -1, 2])
    rows, picks = View.dense(x.shape, dtypes.FLOAT32), View.dense((3,), dtypes.INT64)
    options = {"axis": 0, "negative": "skip"}
    for name, updates, key, sums in (
        ("take", 0, 1101, [1, 0, 1]),
        ("index_reduce", 1, 1200, [1, 1, 3]),
    ):
        views = [rows, picks, *[rows] * updates]
        _, program = plan_call(find_op(name), views, options, AscendTarget())
        assert program.launches[-1].spec.tiling_key == key
        y = getattr(codegen, name)(x, indices, *[x] * updates, **options, backend=MODEL)
        assert y[:, -1].tolist() == sums


def test_sums_of_16_bit_floats_are_rounded_once():
    x, ones = np.full((1, 2), 2048, np.float16), np.ones((1, 6), np.float16)
    indices, options = np.zeros((1, 6), int), {"backend": MODEL}
    sums = codegen.put_along_axis(
        x, indices, ones, 1, "add", deterministic=True, **options
    )
    means = codegen.put_along_axis(x, indices, ones, 1, "mean", **options)
    assert sums.tolist() == [[2054, 2048]]
    assert means.tolist() == [[np.float16(2054 / 7), 2048]]


@pytest.mark.parametrize("name", ["take", "take_along_axis"])
def test_a_bad_index_is_named_as_the_caller_gave_it(name):
    x = np.zeros((3, 4), np.float32)
    indices = np.array([[0, -9, 1], [3, 1, 4]]).T
    gather, scatter = getattr(codegen, name), getattr(codegen, INVERSES[name])
    for negative, at, flat, index in (("wrap", [1, 0], 2, -9), ("skip", [2, 1], 5, 4)):
        options = {"axis": 1, "negative": negative, "backend": MODEL}
        said = f" is {index}, out of range for axis 1 of length 4"
        with pytest.raises(IndexError, match=re.escape(f"indices{at}{said}")):
            scatter(x, indices, 1.0, out=x, **options)
        assert not x.any()
        gather(x, indices, bounds="defer", **options)
        with pytest.raises(IndexError, match=re.escape(f"indices.flat[{flat}]{said}")):
            codegen.check_bounds()


@pytest.mark.parametrize("reduce", ["add", "mul", "mean"])
def test_float64_arithmetic_names_the_limit(reduce):
    with pytest.raises(NotImplementedError, match="float64 arithmetic"):
        codegen.index_reduce(np.zeros(3), [0], 1.0, 0, reduce, backend=MODEL)


def test_offsets_past_32_bits():
    x = sparse_array((2, 2**32 + 5), np.uint8)
    x[:, -1] = 7, 8
    indices = np.array([[-1], [2**32 + 4]])
    codegen.put_along_axis(x, indices, 2, 1, "mul", out=x, backend=MODEL)
    assert codegen.take_along_axis(x, indices, backend=MODEL).tolist() == [[14], [16]]
