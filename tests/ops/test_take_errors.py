"""What take and take_along_axis refuse, and how they name a bad index."""

import re

import numpy as np
import pytest

import codegen
from codegen.backends.base import KernelTrap
from tests.machine import CUDA_BACKENDS
from tests.proof.devices import HostRecorder, device_named

X = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
ONE_BAD = np.array([[0, -1], [3, 5]])


@pytest.mark.parametrize(
    "name, arguments, options, error, words",
    [
        ("take", (X, [0]), {}, ValueError, "axis is None, and x has shape (2, 3, 4)"),
        ("take", (X, [0], 3), {}, ValueError, "axis is 3; with x of shape"),
        ("take", (X, [0], -4), {}, ValueError, "use -3 to 2"),
        ("take", (X[0, 0, 0, ...], 0, 0), {}, ValueError, "x has rank 0"),
        ("take", (X, np.ones(1), 0), {}, TypeError, "indices has dtype float64"),
        ("take", (X, [0], 0), {"scale": np.ones(3)}, ValueError, "scale has shape"),
        ("take", (X * 1j, [0], 0), {"scale": 2}, TypeError, "scale is given"),
        ("take", (X * 1j, [0], 0), {"dtype": "float32"}, TypeError, "imaginary"),
        ("take", (X, [0], 0), {"negative": "drop"}, ValueError, "negative is 'drop'"),
        ("take_along_axis", (X, [0]), {}, ValueError, "give indices 3 axes"),
        ("take_along_axis", (X, X[:, :2]), {}, ValueError, "make axis 1 equal"),
        ("take_along_axis", (X, X, 3), {}, ValueError, "axis is 3"),
        ("take_along_axis", (X, X > 0), {}, TypeError, "indices has dtype bool"),
    ],
)
def test_refusals(name, arguments, options, error, words):
    with pytest.raises(error, match=re.escape(words)):
        getattr(codegen, name)(*arguments, **options, backend="cpu")


@pytest.mark.parametrize("where", [*CUDA_BACKENDS, "ascend-model"])
@pytest.mark.parametrize(
    "name, indices, axis, at",
    [
        ("take", np.array(5), 1, ()),
        ("take", ONE_BAD, 2, (1, 1)),
        ("take", ONE_BAD.T[::-1], -1, (0, 1)),
        ("take_along_axis", ONE_BAD[:, None], 2, (1, 0, 1)),
        ("take_along_axis", np.array([[[0], [5], [1]]]), 0, (0, 1, 0)),
        ("take_along_axis", np.array([[[0], [1]], [[-1], [5]]]), 1, (1, 1, 0)),
    ],
)
def test_a_report_names_the_callers_index_and_axis(name, indices, axis, at, where):
    function = getattr(codegen, name)
    what = f" is 5, out of range for axis {axis % 3} of length {X.shape[axis]}"
    out = function(X, 0 * indices, axis, backend=where)
    before, named = out.copy(), f"indices{list(at) or ''}{what}"
    for options in ({}, {"out": out}, {"negative": "skip"}):
        with pytest.raises(IndexError, match=re.escape(named)):
            function(X, indices, axis, **options, backend=where)
    np.testing.assert_array_equal(out, before)

    function(X, indices, axis, bounds="defer", backend=where)
    (position,) = np.flatnonzero(indices == 5)
    with pytest.raises(IndexError, match=re.escape(f"flat[{position}]{what}")):
        codegen.check_bounds()


@pytest.mark.parametrize("where", [*CUDA_BACKENDS, "ascend-model"])
def test_an_expanded_index_is_named_where_it_first_stands(where):
    indices = np.broadcast_to(np.array([[0], [-9], [7]]), (3, 4))
    with pytest.raises(IndexError, match=re.escape("indices[1, 0] is -9")):
        codegen.take_along_axis(X[0], indices, 0, backend=where)
    with pytest.raises(IndexError, match=re.escape("indices[2, 0] is 7")):
        codegen.take_along_axis(X[0], indices, 0, negative="skip", backend=where)


class WithNoRecord(HostRecorder):
    def launch(self, launch, addresses, memory):
        named = zip(launch.spec.buffers, addresses, strict=True)
        super().launch(launch, [at * (name != "fault") for name, at in named], memory)


def test_a_kernel_with_no_fault_record_traps_on_a_bad_index_only():
    cpu = device_named("cpu").backend
    options = {"bounds": "defer", "backend": WithNoRecord(cpu, cpu.target)}
    got = codegen.take(X[0, 1], [3, -7], negative="skip", **options)
    assert got.tolist() == [7, 0]
    with pytest.raises(KernelTrap, match="called __trap"):
        codegen.take(X[0, 1], [3, -7], **options)
