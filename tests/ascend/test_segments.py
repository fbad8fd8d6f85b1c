"""segment_reduce on the model, against NumPy."""

import numpy as np
import pytest

import codegen
from tests.ascend.draws import (
    MODEL,
    draws,
    integers,
    into_random_view,
    laid_out,
    reference,
    small_numbers,
)
from tests.ascend.programs import random_model

REDUCED = {
    "add": ["bool", "int8", "uint64", "bfloat16", "float32", "complex64"],
    "mean": ["float16", "float32", "complex64"],
    "min": ["bool", "int16", "uint32", "float16", "float64"],
    "max": ["bool", "int64", "uint8", "float32", "float64"],
}


@pytest.mark.parametrize("reduce", REDUCED)
def test_random_segments(reduce):
    for draw in draws(40, reduce):
        dtype, rows = draw.choice(REDUCED[reduce]), draw.choice([0, 5, 40, 300])
        indices = weights = None
        shape = [rows, *draw.choice([[], [0], [3], [2, 5]])]
        if draw.random() < 0.6:
            shape[0] = draw.choice([0, 1, 9, 9])
            picks = integers(draw, -shape[0] - 1, shape[0], rows)
            indices = laid_out(draw, picks, draw.choice(["int8", "int64", "uint64"]))
        if reduce == "add" and dtype.endswith(("16", "32", "x64")):
            weights = small_numbers(draw, [rows], draw.choice(["float16", "float64"]))
        offsets = integers(draw, -1, rows + 1, draw.choice([1, 2, 4, 30]))
        offsets = np.sort(offsets) if draw.random() < 0.7 else offsets
        offsets = laid_out(draw, offsets, draw.choice(["int16", "int64", "uint32"]))
        x = small_numbers(draw, shape, dtype)
        options = {
            "reduce": reduce,
            "bounds": draw.choice(["drop", "clip"]),
            "negative": draw.choice(["wrap", "skip"]),
        }
        expected = reference("segment_reduce", x, offsets, indices, weights, **options)
        options |= {"indices": indices, "weights": weights}
        with into_random_view(draw, expected) as out:
            model = random_model(draw)
            codegen.segment_reduce(x, offsets, **options, out=out, backend=model)


def test_a_long_segment_is_summed_in_chunks():
    x = np.ones(10_000, np.float32)
    x[0] = 2**24  # in one run of additions, every 1 would be lost
    (total,) = codegen.segment_reduce(x, [0, len(x)], backend=MODEL)
    assert total > 2**24 + 9_500


@pytest.mark.parametrize(
    ("offsets", "indices", "message"),
    [
        ([0, 3, 2], [0, 1, 2], r"offsets\[2\] is 2, below"),
        ([0, 4], [0, 1, 2], r"offsets\[1\] is 4, out of range"),
        ([-1], [0], r"offsets\[0\] is -1, out of range"),
        ([1, 4, 2], [9, 1, -6, 5], r"indices(.flat)?\[2\] is -6, .* 0 of length 5"),
    ],
)
def test_bad_offsets_and_indices_are_reported(offsets, indices, message):
    x, out = np.ones(5, np.float32), np.full(len(offsets) - 1, 7, np.float32)
    options = {"indices": np.int16(indices), "out": out, "backend": MODEL}
    with pytest.raises(IndexError, match=message):
        codegen.segment_reduce(x, offsets, **options)
    assert (out == 7).all()
    codegen.segment_reduce(x, offsets, bounds="defer", **options)
    with pytest.raises(IndexError, match=message):
        codegen.check_bounds()


def test_float64_sums_name_the_limit():
    with pytest.raises(NotImplementedError, match="float64 arithmetic"):
        codegen.segment_reduce(np.ones(3), [0, 3], backend=MODEL)
