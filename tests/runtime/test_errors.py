"""A refusal names the argument, its value and the remedy, and changes nothing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from codegen import contiguous, copy, gather_nd, scatter_nd, strided_slice, tile
from tests.runtime.kinds import CuPyArrays, Tensors

X = np.arange(12, dtype=np.float32).reshape(3, 4)
ALL_ROWS = [[0], [1], [2]]

# The function, its arguments after x, its keywords, the error and its message.
REFUSALS = [
    (contiguous, [None, "K"], {}, ValueError, "order is 'K'; use 'C' or 'F'"),
    (contiguous, ["flaot32"], {}, TypeError, "dtype.*flaot32.*float32"),
    (contiguous, ["int32"], {}, TypeError, "out has dtype float32; pass .* int32"),
    (contiguous, [], {"backend": "gpu"}, ValueError, "backend.*gpu.*cuda"),
    (contiguous, [], {"backend": ["cpu"]}, TypeError, r"backend is \['cpu'\]; pass"),
    (tile, [2], {}, ValueError, r"out has shape \(3, 4\); pass .* \(3, 8\)"),
    (tile, [(1, -1)], {}, ValueError, r"reps is \(1, -1\); .* 0 or more"),
    (tile, [(1, 1.0)], {}, TypeError, r"reps\[1\] is 1.0; pass an integer"),
    (tile, [(1,) * 33], {}, ValueError, "rank 33; the limit is 32"),
    (tile, [(2**40, 2**40)], {}, ValueError, r"the limit is 2\^62 bytes"),
    (strided_slice, [0, 3], {}, TypeError, "begin is 0; pass a sequence"),
    (strided_slice, [[0], [3], [0]], {}, ValueError, r"strides\[0\] is 0; use"),
    (strided_slice, [[0], [3, 4]], {}, ValueError, "1, 2 and 1 entries; give"),
    (strided_slice, [[0], [3]], {"end_mask": 0.0}, TypeError, "end_mask is 0.0; pass"),
    (gather_nd, [[[0.0]]], {}, TypeError, "indices has dtype float64; convert"),
    (gather_nd, [[[0], [1, 2]]], {}, ValueError, r"indices is \[\[0\], .*; give"),
    (
        gather_nd,
        [[[0, 0, 0]]],
        {},
        ValueError,
        r"indices has shape \(1, 3\).*at most 2",
    ),
    (gather_nd, [ALL_ROWS, 2], {}, ValueError, "batch_dims is 2; .*use 0 to 1"),
    (gather_nd, [ALL_ROWS, 0.0], {}, TypeError, "batch_dims is 0.0; pass an integer"),
    (gather_nd, [ALL_ROWS], {"bounds": "clamp"}, ValueError, "bounds.*clamp.*clip"),
    (gather_nd, [None], {}, TypeError, "indices is a NoneType; pass a NumPy"),
    (scatter_nd, [ALL_ROWS, 1, "sum"], {}, ValueError, "reduce.*sum.*add"),
    (
        scatter_nd,
        [ALL_ROWS, [1, 2]],
        {},
        ValueError,
        r"updates has shape \(2,\).*; each",
    ),
    (scatter_nd, [ALL_ROWS, 1j], {}, TypeError, "complex128 to float32.*real"),
    (scatter_nd, [ALL_ROWS, "1"], {}, TypeError, "updates is a str; pass"),
]


@pytest.mark.parametrize(("run", "arguments", "keywords", "error", "message"), REFUSALS)
def test_refusal(kind, run, arguments, keywords, error, message):
    x, out = kind.put(X), kind.put(-X)
    with pytest.raises(error, match=message):
        run(x, *arguments, **keywords, out=out)
    assert_array_equal(kind.get(x), X)
    assert_array_equal(kind.get(out), -X)


def test_float_argument_is_refused_after_an_equal_integer_was_planned():
    strided_slice(X, [1], [3])
    with pytest.raises(TypeError, match=r"begin\[0\] is 1.0"):
        strided_slice(X, [1.0], [3])


def test_updates_that_x_cannot_hold(kind):
    x = kind.put(np.zeros(3, np.uint8))
    with pytest.raises(ValueError, match=r"updates holds 300, .*use 0 to 255"):
        scatter_nd(x, [[0]], 300, out=x)
    with pytest.raises(TypeError, match=r"updates has dtype float64, .*cast it first"):
        scatter_nd(x, [[0]], 1.5, out=x)
    assert not kind.get(x).any()


@pytest.mark.parametrize(
    ("dst", "error", "message"),
    [
        (None, TypeError, "dst is None; pass"),
        ([0.0], TypeError, "dst is a list; pass"),
        (np.frombuffer(bytes(8)), ValueError, "dst is read-only; pass a writable"),
        (
            np.ndarray(2, float, bytearray(8), 0, (0,)),
            ValueError,
            "dst overlaps itself",
        ),
        (np.zeros(2, ">f4"), TypeError, "dtype of dst is byte-swapped .*; convert"),
        (np.ma.zeros(2), TypeError, "dst is a masked array, .*; pass its .data"),
    ],
)
def test_bad_destination(dst, error, message):
    with pytest.raises(error, match=message):
        copy(dst, 1)


@pytest.mark.gpu
@pytest.mark.parametrize("make_kind", [CuPyArrays, lambda: Tensors("cuda")])
def test_mixed_devices(make_kind):
    kind = make_kind()
    x = kind.put(X)
    with pytest.raises(
        ValueError, match="x is on cuda:0, indices is on the host; move"
    ):
        gather_nd(x, np.array([[0]]))
    with pytest.raises(ValueError, match="dst is on cuda:0, src is on the host; move"):
        copy(x, -X)
    assert_array_equal(kind.get(x), X)
