"""All 225 casts on edge values: right by the policy, and alike on CPU and GPU."""

import functools
import math

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ops.shared import reference
from tests.conformance import assert_same_bits
from tests.proof.devices import device_named

pytestmark = pytest.mark.parametrize("src", dtypes.NUMERIC, ids=str)

# The width of each float's significand: where ties lie.
PRECISIONS = (8, 11, 24, 53)
# ml_dtypes before 0.7 goes to bfloat16 through float32.
ASTYPE_ROUNDS_TWICE = np.array(1 + 2**-8 + 2**-40).astype(ml_dtypes.bfloat16) == 1


def edge_integers():
    values = {0, 65504, 65519, 65520}
    for power in range(65):
        values |= {2**power + by for by in (-1, 0, 1)}
        for half_step in (2**power >> precision for precision in PRECISIONS):
            ties = (
                2**power + half_step,
                2**power + 3 * half_step,
                2**power - half_step,
            )
            values |= {tie + by for tie in ties for by in (-1, 0, 1)}
    return sorted(values | {-value for value in values})


def edge_floats(dtype):
    """Limits, subnormals and ties of every type, each with its two neighbours."""
    values = [0.25, 0.5, 1.5, 2.5, math.inf, *map(float, edge_integers())]
    for other, precision in zip(
        ("bfloat16", "f2", "f4", "f8"), PRECISIONS, strict=True
    ):
        limits = ml_dtypes.finfo(other)
        tiny, largest = float(limits.smallest_subnormal), float(limits.max)
        values += [tiny * times for times in (0.5, 1, 1.5, 2.5, 2 ** (precision - 1))]
        values += [largest, largest * (1 + 2.0 ** -(precision + 1))]
        values += [largest + 2.0 ** (limits.maxexp - precision - 1)]
        values += [1 + 2.0**-precision, 1 + 3 * 2.0**-precision]
    middle = np.array(values).astype(dtype)
    around = [np.nextafter(middle, dtype.type(end)) for end in (-np.inf, np.inf)]
    infinity = np.array(np.inf, dtype).view(f"u{dtype.itemsize}")
    payloads = np.array([1, 2**13, 2**22, 2**23 - 1], infinity.dtype)
    nans = np.append((infinity + payloads).view(dtype), dtype.type(np.nan))
    return np.concatenate(
        [middle, *around, nans, -middle, *map(np.negative, around), -nans]
    )


@functools.cache
@np.errstate(all="ignore")
def edge_values(src):
    """Every value of the small types. The length is a whole number of words."""
    if src.kind == "bool":
        values = np.array([False, True, True])
    elif src.itemsize <= 2:
        values = np.arange(256**src.itemsize, dtype=f"u{src.itemsize}").view(src.numpy)
    elif src.is_integer:
        limits = np.iinfo(src.numpy)
        fitting = [n for n in edge_integers() if limits.min <= n <= limits.max]
        values = np.array(fitting, src.numpy)
    elif src.kind == "complex":
        parts = edge_floats(np.dtype(f"f{src.itemsize // 2}"))
        values = np.stack([parts, parts[::-1]], axis=1).view(src.numpy)
    else:
        values = edge_floats(src.numpy)
    return np.resize(values, values.size + -values.size % 16)


@np.errstate(all="ignore")
def by_policy(values, dst):
    """`astype`, or exact integers where a float may be out of range."""
    if dst == dtypes.BFLOAT16 and ASTYPE_ROUNDS_TWICE:
        return reference.cast(values, dst)
    if not (dtypes.as_dtype(values.dtype).kind == "float" and dst.is_integer):
        return values.astype(dst.numpy)
    limits = np.iinfo(dst.numpy)
    low, high = limits.min, limits.max
    exact = values.astype(np.float64).tolist()
    clamped = [0 if x != x else int(min(max(x, low), high)) for x in exact]
    return np.array(clamped, dst.numpy)


def allowed_targets(src):
    return [d for d in dtypes.NUMERIC if d.kind == "complex" or src.kind != "complex"]


def cast_on(device, src):
    """For each target, the result in the widest words and the result item by item."""

    def results(x, backend):
        return [
            codegen.contiguous(view, dst.name, backend=backend)
            for dst in allowed_targets(src)
            for view in (x, x[::-1])
        ]

    untuned, values = {"tuned_from_bytes": 2**62}, edge_values(src)
    planner = device.planner(**untuned)
    results(values, planner)
    device.preload(planner.specs)
    return list(
        map(device.get, results(device.put(values), device.recorder(**untuned)))
    )


def test_casts_follow_the_policy(src, device):
    results = cast_on(device, src)
    for number, dst in enumerate(allowed_targets(src)):
        expected = by_policy(edge_values(src), dst)
        assert_same_bits(results[2 * number], expected)
        assert_same_bits(results[2 * number + 1][::-1], expected)
    for dst in set(dtypes.NUMERIC) - set(allowed_targets(src)):
        with pytest.raises(TypeError, match="imaginary"):
            codegen.contiguous(edge_values(src), dst.name, backend=device.backend)


def test_the_reference_follows_the_policy(src):
    for dst in allowed_targets(src):
        values = edge_values(src)
        assert_same_bits(reference.cast(values, dst), by_policy(values, dst))


@pytest.mark.gpu
def test_cpu_and_gpu_agree_even_on_nan_payloads(src):
    on_each = [cast_on(device_named(name), src) for name in ("cpu", "cuda")]
    pairs = zip(*on_each, strict=True)
    assert [a.dtype for a, b in pairs if a.tobytes() != b.tobytes()] == []
