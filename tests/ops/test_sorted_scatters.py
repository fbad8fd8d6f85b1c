"""Scatters whose sorted rows are reduced as segments."""

import numpy as np
import pytest

import codegen
from codegen.targets.cuda.scatter.sorted import TUNED_SIZES_TO_SORT
from codegen.targets.cuda.target import CudaTarget
from tests.proof.devices import device_named
from tests.proof.rounds import ROUNDS

ROWS_TO_SORT = TUNED_SIZES_TO_SORT * CudaTarget().tuned_from_bytes // 64  # of 64 bytes
UFUNCS = {"add": np.add, "mean": np.add, "min": np.minimum, "max": np.maximum}


def by_numpy(x, picks, updates, reduce, include_self):
    """Along axis 1, with negative indices left out."""
    x, updates = x.swapaxes(0, 1), updates.swapaxes(0, 1)[picks >= 0]
    picks, result = picks[picks >= 0], x.copy()
    if not include_self:
        result[picks] = {"min": np.inf, "max": -np.inf}.get(reduce, 0)
    UFUNCS[reduce].at(result, picks, updates)
    if reduce == "mean":
        counts = np.bincount(picks, minlength=len(x)) + include_self
        result /= np.maximum(counts, 1).astype(x.dtype)[:, None, None]
    return result.swapaxes(0, 1)


def run(backend, x, picks, updates, reduce, in_place=False, **options):
    device = device_named(backend)
    recorder, arrays = device.recorder(), [*map(device.put, (x, picks, updates))]
    out = arrays[0] if in_place else None
    got = codegen.index_reduce(*arrays, 1, reduce, out=out, backend=recorder, **options)
    assert "walk" in {spec.strategy for spec in recorder.specs}
    return device.get(got)


@pytest.mark.parametrize("number", ROUNDS)
@pytest.mark.parametrize("reduce", UFUNCS)
def test_random_calls(backend, reduce, number):
    rng = np.random.default_rng(number)
    is_sum = reduce in ("add", "mean")  # the others sort only many rows, without x
    for _ in range(8 if is_sum else 1):
        rows = rng.integers(100, 2000) if is_sum else ROWS_TO_SORT
        batches, targets, width = (
            rng.integers(1, 3),
            rng.integers(1, 400),
            rng.choice([16, 19]),
        )
        x, updates = (
            rng.integers(-99, 99, (batches, n, width)).astype(np.float32)
            for n in (targets, rows)
        )
        picks = ((targets + 1) ** rng.random(rows) ** 3).astype(np.int32) - 2
        include_self, in_place = rng.random(2) < (0.5 * is_sum, 0.5)
        options = {"include_self": include_self, "negative": "skip"}
        got = run(
            backend, x, picks, updates, reduce, in_place, deterministic=True, **options
        )
        want = by_numpy(x, picks, updates, reduce, include_self)
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("in_place", [False, True])
def test_untouched_rows_and_negative_zeros_keep_their_bits(backend, in_place):
    bits = np.uint32([0x80000000, 0xFF800123]).repeat(16).reshape(1, 2, 16)
    x, picks = bits.view(np.float32), np.int32([0, 0])
    got = run(backend, x, picks, x[:, picks], "add", in_place, deterministic=True)
    assert got.tobytes() == bits.tobytes()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("width", [1, 19, 64])
def test_a_sum_in_place_that_sorts_for_speed_ends_in_atomics(backend, dtype, width):
    rng, device = np.random.default_rng(width), device_named(backend)
    picks = rng.integers(0, 2, 3000) * rng.integers(0, 150, 3000) * 2
    updates = rng.integers(-1, 2, (3000, width)).astype(dtype)
    want = np.full((300, width), -0.0, dtype)
    recorder, x = device.recorder(answers={"sort": True}), device.put(want)
    indices = device.put(picks[:, None])
    codegen.scatter_nd_add(x, indices, device.put(updates), out=x, backend=recorder)
    np.add.at(want, picks, updates)
    assert device.get(x).tobytes() == want.tobytes()
    writers = [spec for spec in recorder.specs if spec.strategy in ("walk", "join")]
    assert writers and all(spec.is_added for spec in writers)
