"""What the C++ entry points refuse, and how they say so."""

import random

import numpy as np
import pytest

from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.layout.overlap import overlaps_itself, views_overlap
from scripts.benchmark.cxx_library import view_at
from tests.host.arrays import execute
from tests.host.library import Code
from tests.host.plans import cxx_view

ROWS = np.array([[1], [1]])


def floats(shape=(4,), strides=(1,), address=1 << 20, **fields):
    view = view_at(address, "float32", shape, strides)
    for name, value in fields.items():
        setattr(view, name, value)
    return view


@pytest.mark.parametrize(
    ("src", "code", "words"),
    [
        (floats(data=None), Code.INVALID_ARGUMENT, "src has shape (4,) and null data"),
        (floats(rank=33), Code.INVALID_ARGUMENT, "src has rank 33"),
        (floats(rank=-1), Code.INVALID_ARGUMENT, "src has rank -1"),
        (floats([-4]), Code.INVALID_ARGUMENT, "src has extent -4"),
        (floats([5]), Code.INVALID_ARGUMENT, "does not broadcast to (4,)"),
        (floats([2**40] * 32, [0] * 32), Code.INVALID_ARGUMENT, "src has shape"),
        (floats(strides=[-(2**63)]), Code.INVALID_ARGUMENT, "too large to address"),
        (floats(dtype=99), Code.INVALID_DTYPE, "src has dtype 99"),
        (view_at(64, "complex64", [4], [1]), Code.INVALID_DTYPE, "imaginary part"),
        (
            view_at(64, "float8_e8m0fnu", [4], [1]),
            Code.INVALID_DTYPE,
            "moved, not cast",
        ),
        (floats(address=66), Code.UNSUPPORTED, "not aligned to 4 bytes"),
        (floats(address=4100), Code.UNSUPPORTED, "src overlaps the destination"),
    ],
)
def test_a_bad_view_is_named(library, src, code, words):
    outcome = library.call("copy", floats(address=4096), src)
    assert (outcome.code, outcome.launches) == (code, [])
    assert words in outcome.message


def test_overlap_is_judged_as_in_python(library):
    rng, seen = random.Random(0), set()
    for _ in range(3000):
        shape = tuple(rng.randint(1, 4) for _ in range(rng.randint(1, 3)))
        dst, src = (
            View(
                shape,
                tuple(dtype.itemsize * rng.randint(-14, 14) for _ in shape),
                dtype,
                dtype.itemsize * rng.randrange(30),
            )
            for dtype in (dtypes.FLOAT16, rng.choice((dtypes.FLOAT16, dtypes.UINT8)))
        )
        expected = Code.UNSUPPORTED if views_overlap(dst, src) else Code.OK
        expected = Code.INVALID_ARGUMENT if overlaps_itself(dst) else expected
        assert library.call("copy", cxx_view(dst, 0), cxx_view(src, 0)).code == expected
        seen.add(expected)
    assert len(seen) == 3


def test_interleaved_halves_of_a_huge_array_do_not_overlap(library):
    left, right = (floats([10**7, 64], [128, 1], 4096 + at) for at in (0, 256))
    assert library.call("copy", left, right).code == Code.OK


def test_reporting_needs_a_fault_record(library):
    arrays = floats([1], address=64), floats(), view_at(128, "int32", [1, 1], [1, 1])
    outcome = library.call("gather_nd", *arrays, bounds="defer")
    assert outcome.code == Code.INVALID_ARGUMENT
    assert "options.fault" in outcome.message
    assert library.call("gather_nd", *arrays, bounds="drop").code == Code.OK


def test_a_bad_index_is_described(library):
    out = np.ones(2)
    outcome = execute(library, "gather_nd", out, np.arange(3.0), np.array([[2], [-4]]))
    assert outcome.code == Code.BAD_INDEX
    assert "flat[1] is -4, out of range for axis 0 of length 3" in outcome.message
    assert out.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("x", "updates", "options", "code"),
    [
        ("f4", "f4", {"reduce": "add", "deterministic": True}, Code.UNSUPPORTED),
        ("i4", "i4", {"reduce": "set", "deterministic": True}, Code.UNSUPPORTED),
        ("i4", "i4", {"reduce": "add", "deterministic": True}, Code.OK),
        ("f4", "i4", {}, Code.UNSUPPORTED),
        ("i4", "f4", {}, Code.INVALID_DTYPE),
        ("c8", "c8", {"reduce": "min"}, Code.INVALID_DTYPE),
    ],
)
def test_the_limits_of_scatter(library, x, updates, options, code):
    arrays = np.zeros(3, x), ROWS, np.ones(2, updates)
    assert execute(library, "scatter_nd", *arrays, **options).code == code
    assert arrays[0].any() == (code == Code.OK)


def test_a_failed_launch_is_reported_and_ends_the_call(library, monkeypatch):
    out, x = floats([16, 513, 515], [513 * 515, 515, 1]), floats(
        [513, 515], [1, 513], 1 << 40
    )
    assert len(library.call("copy", out, x).launches) == 2
    monkeypatch.setattr(library, "on_launch", lambda launch: True)
    outcome = library.call("copy", out, x)
    assert (outcome.code, len(outcome.launches)) == (Code.CUDA_ERROR, 1)
    assert "cudaErrorLaunchFailure" in outcome.message
