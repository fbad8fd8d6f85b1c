import itertools

import numpy as np
import pytest

import codegen
from tests.machine import CUDA_BACKENDS
from tests.proof.devices import device_named

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("name", [*CUDA_BACKENDS, "ascend-model"])
def test_every_choice_of_axes(name):
    device = device_named(name)
    several = [c for n in range(4) for c in itertools.combinations((-1, 0, 1), n)]
    for x, axes in (
        (X, [None, 0, -2, np.int8(2), [2, 0], *several]),
        (X[:, :0], [None, 1]),
        (X[0, 0, 1, ...], [None, ()]),
    ):
        for axis in axes:
            got = codegen.flip(device.put(x), axis, backend=device.backend)
            assert got.flags.c_contiguous
            np.testing.assert_array_equal(
                device.get(got), np.flip(x, axis), strict=True
            )


def test_in_place(backend):
    device = device_named(backend)
    x = device.put(X)
    assert codegen.flip(x, 1, out=x, backend=device.backend) is x
    np.testing.assert_array_equal(device.get(x), X[:, ::-1])


@pytest.mark.parametrize(
    ("axis", "error", "words"),
    [
        (3, ValueError, r"axis is 3; with x of shape \(2, 3, 4\), use -3 to 2"),
        ((0, -4), ValueError, "axis is -4"),
        ((2, 0, -1), ValueError, r"axis is \(2, 0, -1\), which names axis 2 twice"),
        (1.0, TypeError, "is 1.0; pass an integer"),
    ],
)
def test_a_bad_axis_changes_nothing(axis, error, words):
    out = np.zeros_like(X)
    with pytest.raises(error, match=words):
        codegen.flip(X, axis, out=out, backend="cpu")
    assert not out.any()
