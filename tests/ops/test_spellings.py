"""Arguments as people pass them."""

import inspect
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import codegen

X = np.arange(6, dtype=np.float32).reshape(2, 3)
POLICIES = "bounds='raise', negative='wrap'"
SIGNATURES = {
    "concat": "arrays, axis=0, *, dtype=None",
    "stack": "arrays, axis=0, *, dtype=None",
    "flip": "x, axis=None, *, dtype=None, scale=None, bias=None",
    "roll": "x, shift, axis=None, *",
    "pad": "x, pad_width, mode='constant', *, constant_values=0",
    "take": f"x, indices, axis=None, *, dtype=None, scale=None, {POLICIES}",
    "take_along_axis": f"x, indices, axis=-1, *, {POLICIES}",
    "index_reduce": "x, indices, updates, axis=0, reduce='add', *, scale=None,"
    f" include_self=True, {POLICIES}, deterministic=False",
    "put_along_axis": "x, indices, updates, axis=-1, reduce='set', *,"
    f" include_self=True, {POLICIES}, deterministic=False",
    "segment_reduce": "x, offsets, reduce='add', *, indices=None, weights=None,"
    f" {POLICIES}",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    signature = inspect.signature(getattr(codegen, name))
    assert str(signature) == f"({SIGNATURES[name]}, out=None, backend=None)"


@pytest.mark.parametrize(
    ("given", "pairs"),
    [
        ({1: (1, 2)}, ((0, 0), (1, 2))),
        ({0: 1, np.int64(-1): np.array([0, 3])}, ((1, 1), (0, 3))),
        ({}, 0),
        (np.uint8([[1], [2]]), ((1, 1), (2, 2))),
    ],
)
def test_widths(given, pairs):
    assert_array_equal(codegen.pad(X, given), np.pad(X, pairs))
    assert codegen.pad(X.tolist(), given).shape == np.pad(X, pairs).shape


@pytest.mark.parametrize("value", [np.array(2.5), np.float16(2.5)])
def test_a_constant_from_numpy(value):
    padded = codegen.pad(X, 1, constant_values=value)
    assert_array_equal(padded, np.pad(X, 1, constant_values=value))


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("pad", {"pad_width": {2: 1}}, ValueError, r"is \{2: 1\}.* -2 to 1"),
        ("pad", {"pad_width": {0: [(1, 1)] * 2}}, ValueError, "a number or one pair"),
        ("pad", {"pad_width": {"a": 1}}, TypeError, "an axis in pad_width is 'a'"),
        ("roll", {"shift": {0: 1}}, TypeError, r"is \{0: 1\}; pass an integer"),
        ("flip", {"scale": "2"}, TypeError, "scale is '2'; pass a real number"),
        ("flip", {"bias": Fraction(1, 2)}, TypeError, r"bias is Fraction\(1, 2\)"),
    ],
)
def test_refusals(name, options, error, message):
    out = np.zeros_like(X)
    with pytest.raises(error, match=message):
        getattr(codegen, name)(X, **options, out=out)
    assert not out.any()


@pytest.mark.parametrize(("reduce", "is_negative"), [("min", True), ("max", False)])
@pytest.mark.parametrize("include_self", [True, False])
def test_minus_zero_is_below_zero_everywhere(reduce, is_negative, include_self):
    zeros, op = np.float32([0, -0.0, -0.0, 0]), codegen.index_reduce.op
    given = zeros[:2], np.array([0, 0, 1, 1]), zeros
    options = {"reduce": reduce, "include_self": include_self}
    results = [op.reference(*given, None, **op.checked_options(options))]
    for backend in ("cpu", "ascend-model"):
        results.append(codegen.index_reduce(*given, **options, backend=backend))
        results.append(
            codegen.segment_reduce(zeros, [0, 2, 4], reduce, backend=backend)
        )
    assert (np.signbit(results) == is_negative).all()
