"""Reads data/conformance_cases.jsonl, and checks one case on a backend."""

import builtins
import json
import math
from pathlib import Path

import numpy as np
import pytest

import codegen
from codegen.ir.dtypes import as_dtype

_LINES = (Path(__file__).parent / "data" / "conformance_cases.jsonl").read_text()
CASES = [json.loads(line) for line in _LINES.splitlines()]


def base_array(spec):
    dtype = as_dtype(spec["dtype"]).numpy
    if spec.get("arange"):
        return np.arange(math.prod(spec["shape"])).astype(dtype).reshape(spec["shape"])
    data = spec["data"]
    if dtype.kind == "c":
        data = [complex(float(re), float(im)) for re, im in data]
    elif dtype.kind not in "biu":
        data = [float(value) for value in data]
    return np.array(data, dtype).reshape(spec["shape"])


def view_of(base, spec):
    if "view" not in spec:
        return base
    view, size = spec["view"], base.itemsize
    strides = [stride * size for stride in view["strides"]]
    start = base.reshape(-1)[view["offset"] :]
    return np.lib.stride_tricks.as_strided(start, view["shape"], strides)


def assert_same_bits(got, expected):
    """Any NaN matches any NaN, but -0.0 is not 0.0."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if got.dtype.kind == "c":
        assert_same_bits(got.real, expected.real)
        assert_same_bits(got.imag, expected.imag)
        return
    bits = f"u{got.itemsize}"
    with np.errstate(invalid="ignore"):
        keep = ~((got != got) & (expected != expected))
    np.testing.assert_array_equal(got.view(bits)[keep], expected.view(bits)[keep])


def check_case(case, backend):
    arguments, bases = dict(case["args"]), {}
    for name, spec in sorted(
        case["args"].items()
    ):  # dst before the src that aliases it
        if isinstance(spec, dict):
            bases[name] = bases[spec["alias"]] if "alias" in spec else base_array(spec)
            arguments[name] = view_of(bases[name], spec)
    before = {name: base.tobytes() for name, base in bases.items()}
    function = getattr(codegen, case["op"])

    if "error" in case["expect"]:
        with pytest.raises(getattr(builtins, case["expect"]["error"])):
            function(**arguments, backend=backend)
    elif case["op"] == "copy":
        assert function(**arguments, backend=backend) is arguments["dst"]
        assert_same_bits(bases["dst"], base_array(case["expect"]))
        before = {n: data for n, data in before.items() if bases[n] is not bases["dst"]}
    else:
        result = function(**arguments, backend=backend)
        assert_same_bits(result, base_array(case["expect"]))
        assert result.flags[arguments.get("order", "C") + "_CONTIGUOUS"]
        assert not any(np.shares_memory(result, base) for base in bases.values())
    for name, data in before.items():
        assert bases[name].tobytes() == data, f"{name} changed"
