"""The sort behind deterministic scatters, alone, against NumPy's stable one."""

from dataclasses import replace

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.op import Op
from codegen.ir.view import View
from codegen.targets.cuda.scatter.radix import SORT_THREADS, keys_per_thread, radix_sort
from codegen.verify.case import plan_case, run_case


class Sort(Op):
    """The keys in order, above the row that each came from."""

    name = "sort"

    def result(self, x, key_bits):
        return View.dense([2, x.size], dtypes.UINT64)

    def plan(self, program, out, x, key_bits):
        keys = program.scratch(x.shape, x.dtype)
        program.copy(keys, x)
        for row, view in enumerate(radix_sort(program, keys, key_bits)):
            program.copy(out[row : row + 1], view)

    def reference(self, x, key_bits):
        order = np.argsort(x, kind="stable")
        return np.array([x[order], order], np.uint64)


def uniform(random, rows, greatest):
    return random.integers(0, greatest, rows, np.uint64, endpoint=True)


DRAWS = {
    "uniform": uniform,
    "descending": lambda *given: np.sort(uniform(*given))[::-1],
    "a few": lambda random, rows, most: random.choice(uniform(random, 3, most), rows),
    # The key that fills up a short tile.
    "the greatest": lambda random, rows, most: np.full(rows, most, np.uint64),
}


def strategies_of_right_sort(device, rows, dtype, key_bits, draw="uniform", **figures):
    keys = DRAWS[draw](np.random.default_rng(rows), rows, 2**key_bits - 1)
    inputs = (View.dense([rows], dtype),)
    case = Case(draw, "sort", inputs, {"key_bits": key_bits}, values={0: keys})
    result, program = plan_case(case, replace(device.backend.target, **figures), Sort())
    assert run_case(case, result, program, [device.backend], op=Sort()) is None
    used = [launch.spec.strategy for launch in program.launches]
    return [name.removeprefix("sort_") for name in used if name.startswith("sort_")]


@pytest.mark.parametrize("offset_bits", [32, 64])
@pytest.mark.parametrize("key_bytes", [2, 4, 8])
def test_every_width_on_both_sides_of_a_tile(device, key_bytes, offset_bits):
    dtype = dtypes.OF_SIZE[key_bytes]
    tile = keys_per_thread(dtype, offset_bits) * SORT_THREADS
    for rows, first_pass in (
        (1, ["block"]),
        (tile, ["block"]),
        (tile + 1, ["count", "place"]),
        (4 * tile, ["count", "scan", "place"]),
        (4 * tile + 2047, ["count", "scan", "place"]),
    ):
        figures = {"multiprocessors": 2, "min_offset_bits": offset_bits}
        used = strategies_of_right_sort(device, rows, dtype, 8 * key_bytes, **figures)
        assert used[: len(first_pass)] == first_pass


@pytest.mark.parametrize("rows", [700, 13_001])
@pytest.mark.parametrize("draw", DRAWS)
def test_skewed_keys(device, draw, rows):
    strategies_of_right_sort(device, rows, dtypes.UINT16, 16, draw, multiprocessors=1)


@pytest.mark.parametrize("key_bits, passes", [(1, 1), (9, 1), (10, 2), (19, 3)])
def test_only_the_bits_that_keys_have_take_passes(device, key_bits, passes):
    assert strategies_of_right_sort(device, 99, dtypes.UINT32, key_bits) == ["block"]
    used = strategies_of_right_sort(device, 7000, dtypes.UINT32, key_bits)
    assert used == ["count", "place"] * passes


def test_more_blocks_than_one_step_of_the_scan_takes(device):
    used = strategies_of_right_sort(
        device, 620_001, dtypes.UINT16, 9, multiprocessors=160
    )
    assert used == ["count", "scan", "place"]


@pytest.mark.parametrize("bounds", ["drop", "clip"])
@pytest.mark.parametrize("extent", [1, 511, 512, 513])
def test_the_last_row_of_x_and_bad_indices_stay_apart(device, backend, extent, bounds):
    """At 512 rows, the key of a bad index is the only one with a tenth bit."""
    indices = np.resize([extent, 0, extent - 1, 0, extent, extent // 2], 6500)
    updates = np.arange(len(indices), dtype=np.float64)
    arrays = map(device.put, (np.zeros(extent), indices[:, None], updates))
    options = {"bounds": bounds, "deterministic": True, "backend": backend}
    got = device.get(codegen.scatter_nd_add(*arrays, **options))
    rows = np.minimum(indices, extent - 1) if bounds == "clip" else indices
    assert got.tolist() == np.bincount(rows, updates)[:extent].tolist()
