"""Runs a random call through the public functions, and compares it with NumPy."""

import contextlib
import operator
import re

import numpy as np
import pytest

import codegen
from codegen.verify.sparse import sparse_bytes
from tests.proof import oracle
from tests.proof.devices import Host, HostRecorder
from tests.proof.oracle import bits

_HOST = Host(None)


def kernels_of_call(call, device):
    planner = device.planner(**call.target)
    with contextlib.suppress(NotImplementedError):
        _invoke(call, _HOST, sparse_bytes(call.buffer_bytes), planner)
    return planner.specs


def program_of_call(call, target):
    memory, planner = sparse_bytes(call.buffer_bytes), HostRecorder(None, target)
    return _invoke(call, _HOST, memory, planner, codegen.explain).call.closed()


@np.errstate(all="ignore")
def check(call, device):
    """Also that no other byte of the buffer changed. Returns the kernels that ran."""
    rng = np.random.default_rng(call.seed)
    before = np.frombuffer(bytearray(rng.bytes(call.buffer_bytes)), np.uint8)
    arrays = [_HOST.view(before, view) for view in call.inputs]
    oracle.fill_inputs(call, arrays, rng)
    memory, backend = device.put(before), device.recorder(**call.target)
    bad_at = oracle.first_bad_index(call, arrays)

    if bad_at and call.options["bounds"] == "raise":
        with pytest.raises(IndexError, match=re.escape(f"indices{bad_at} is")):
            _invoke(call, device, memory, backend)
        assert device.get(memory).tobytes() == before.tobytes()
        return backend.specs
    result = _invoke(call, device, memory, backend)
    with pytest.raises(IndexError) if bad_at else contextlib.nullcontext():
        codegen.check_bounds()

    after = device.get(memory)
    got = _HOST.view(after, call.out) if call.out else device.get(result)
    _assert_right(call, arrays, got, backend.specs)
    if call.out:
        bits(_HOST.view(before, call.out))[...] = bits(got)
    else:
        assert got.flags[call.options.get("order", "C") + "_CONTIGUOUS"]
    stray = np.flatnonzero(after != before)
    assert not stray.size, f"stray bytes at {stray[:8]}, by {_names(backend.specs)}"
    return backend.specs


@np.errstate(all="ignore")
def check_sparse(call, device):
    """For a buffer too large to compare whole. The indices must all be valid."""
    memory, rng = sparse_bytes(call.buffer_bytes), np.random.default_rng(call.seed)
    arrays = [device.view(memory, view) for view in call.inputs]
    oracle.fill_inputs(call, arrays, rng)
    arrays = [array.copy() for array in arrays]
    backend = device.recorder(**call.target)
    got = _invoke(call, device, memory, backend)
    _assert_right(call, arrays, got, backend.specs)
    return backend.specs


def _invoke(call, device, memory, backend, through=operator.call):
    arrays = [device.view(memory, view) for view in call.inputs]
    out = call.out and device.view(memory, call.out)
    if call.op == "copy":
        return through(codegen.copy, out, *arrays, **call.options, backend=backend)
    function = getattr(codegen, call.op)
    return through(function, *arrays, **call.options, out=out, backend=backend)


def _assert_right(call, arrays, got, specs):
    expected = oracle.expected_result(call, arrays)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    wrong = oracle.wrong_elements(call, arrays, got, expected)
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{wrong.sum()} of {wrong.size} elements are wrong after {_names(specs)};"
            f" {at} is {got[at]}, not {expected[at]}"
        )


def _names(specs):
    return ", ".join(dict.fromkeys(spec.name for spec in specs))
