"""Casts to and from float8, against a search of each type's own list of values."""

import ml_dtypes
import numpy as np

import codegen
from codegen.ir import dtypes
from codegen.ops.shared import reference
from tests.conformance import assert_same_bits
from tests.proof.devices import device_named

CAST = [dtype for dtype in dtypes.FLOAT8S if not dtypes.is_only_moved(dtype)]
ALL_CODES = np.arange(256, dtype=np.uint8)


def finite_sizes(float8):
    sizes = ALL_CODES[:128].view(float8.numpy).astype(np.float64)
    return sizes[np.isfinite(sizes)]


@np.errstate(all="ignore")
def values_to_round(source):
    """All of a 16-bit type; else every tie of every float8, with its neighbours."""
    if source.itemsize == 2:
        return np.arange(2**16, dtype=np.uint16).view(source.numpy)
    lists = [finite_sizes(float8) for float8 in CAST]
    ties = [(sizes[1:] + sizes[:-1]) / 2 for sizes in lists]
    beyond = [464, 480, 61440, 1e30, 1e300, 1e-40, 1e-300, np.inf, np.nan]
    middle = np.concatenate([*lists, *ties, beyond]).astype(source.numpy)
    around = [np.nextafter(middle, middle.dtype.type(end)) for end in (0, np.inf)]
    values = np.concatenate([middle, *around])
    values = np.concatenate([values, -values])
    return np.resize(values, values.size + -values.size % 16)


@np.errstate(all="ignore")
def nearest_codes(values, float8):
    sizes, wide = finite_sizes(float8), values.astype(np.float64)
    ties = (sizes[1:] + sizes[:-1]) / 2
    down, up = (np.searchsorted(ties, abs(wide), side) for side in ("left", "right"))
    codes = np.where(down % 2, up, down)
    has_minus_zero = "fnuz" not in float8.name
    codes |= 128 * (np.signbit(wide) & ((codes > 0) | has_minus_zero))
    return np.where(np.isnan(wide), 127 if has_minus_zero else 128, codes)


def cast_on(name, jobs):
    device, untuned = device_named(name), {"tuned_from_bytes": 2**62}
    planner, backend = device.planner(**untuned), device.recorder(**untuned)
    for values, target in jobs:
        codegen.contiguous(values, target.name, backend=planner)
    device.preload(planner.specs)
    return [
        device.get(codegen.contiguous(device.put(values), target.name, backend=backend))
        for values, target in jobs
    ]


def test_to_float8_rounds_once_and_saturates(backend):
    jobs = [(values_to_round(wide), to) for wide in dtypes.FLOATS for to in CAST]
    for (values, float8), got in zip(jobs, cast_on(backend, jobs), strict=True):
        expected = nearest_codes(values, float8)
        np.testing.assert_array_equal(got.view(np.uint8), expected)
        assert_same_bits(reference.cast(values, float8), got)


def test_from_float8_is_exact(backend):
    jobs = [(ALL_CODES.view(it.numpy), to) for it in CAST for to in dtypes.FLOATS]
    for (values, wide), got in zip(jobs, cast_on(backend, jobs), strict=True):
        assert_same_bits(got, values.astype(np.float32).astype(wide.numpy))
        assert_same_bits(reference.cast(values, wide), got)


def test_infinities_saturate_where_astype_gives_nan(backend):
    x = np.array([np.inf, -1e9, 460, -0.0, 17, 19, 2**-10, 3 * 2**-10], np.float32)
    got = codegen.contiguous(x, ml_dtypes.float8_e4m3fn, backend=backend)
    assert got.tolist() == [448, -448, 448, 0, 16, 20, 0, 2**-8]
