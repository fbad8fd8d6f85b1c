"""Python numbers and lists are stored as they were written, or refused."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.runtime.scalars import item_of

BIG = 2**63 + 1
SIGNED_FLOAT8S = [dtype for dtype in dtypes.FLOAT8S if "e8m0" not in dtype.name]


def copied(values, dtype):
    return codegen.copy(np.zeros(np.shape(np.array(values, object)), dtype), values)


def scattered(values, dtype):
    rows = [[n] for n in range(len(values))]
    return codegen.scatter_nd(np.zeros(len(values), dtype), rows, values)


@pytest.mark.parametrize("store", [copied, scattered])
@pytest.mark.parametrize(
    ("values", "dtype", "stored"),
    [
        ([BIG, 1], "uint64", [BIG, 1]),
        ((2**64 - 1, True, 0), "uint64", [2**64 - 1, 1, 0]),
        ([np.uint64(BIG), np.int8(1)], "uint64", [BIG, 1]),
        ([np.uint64(2**60 + 1), np.int64(-1)], "int64", [2**60 + 1, -1]),
        ([BIG, -1], "float64", [2.0**63, -1]),
        ([10**30, 0.5, 1j], "complex128", [1e30, 0.5, 1j]),
        # Just past a tie, which a first rounding to float64 would land on.
        ([2**60 + 2**36 + 1, 0.5], "float32", [2**60 + 2**37, 0.5]),
        ([-(2**80 + 2**56 + 1)], "float32", [-(2**80 + 2**57)]),
        ([2**80 + 2**72 + 1], ml_dtypes.bfloat16, [2**80 + 2**73]),
        ([1000.0, 0, -math.inf, 17], ml_dtypes.float8_e4m3fn, [448, 0, -448, 16]),
    ],
)
def test_lists(store, values, dtype, stored):
    assert store(values, dtype).tolist() == stored


def test_a_copy_casts_each_number_of_a_mixed_list():
    assert copied([2**53 + 1, 2.5], "int64").tolist() == [2**53 + 1, 2]
    assert copied([[BIG], [-1]], "uint64").tolist() == [[BIG], [2**64 - 1]]


def test_a_list_alone_takes_a_dtype_that_holds_it():
    assert codegen.tile([BIG, 1], 1).tolist() == [BIG, 1]
    assert codegen.tile([2**60, 0.5], 1).tolist() == [2**60, 0.5]
    for values in ([BIG, -1], [2**53 + 1, 0.5], [2**64], [None]):
        with pytest.raises(TypeError, match=r"x is .* numbers that fit in 64 bits"):
            codegen.tile(values, 1)


@pytest.mark.parametrize(("values", "unfit"), [([BIG, -1], -1), ([2**64, 1], 2**64)])
def test_updates_that_do_not_fit(values, unfit):
    with pytest.raises(ValueError, match=f"updates holds {unfit}, which uint64 cannot"):
        scattered(values, "uint64")


def test_indices_beyond_int64():
    indices = [[BIG], [0], [-(10**30)]]
    assert codegen.gather_nd([5, 6], indices, bounds="clip").tolist() == [6, 5, 5]


@pytest.mark.parametrize("dtype", SIGNED_FLOAT8S, ids=str)
def test_float8_rounds_once_to_nearest_even_and_saturates(dtype):
    def stored(number):
        return float(np.frombuffer(item_of(number, dtype), dtype.numpy)[0])

    codes = np.arange(128, dtype=np.uint8).view(dtype.numpy).astype(float).tolist()
    finite = list(filter(math.isfinite, codes))
    for code, (low, high) in enumerate(itertools.pairwise(finite)):
        tie = float((Fraction(low) + Fraction(high)) / 2)
        near = low, math.nextafter(tie, 0), tie, math.nextafter(tie, math.inf)
        right = [low, low, high if code % 2 else low, high]
        assert [stored(n) for n in near] == right == [-stored(-n) for n in near]
    for huge in (finite[-1] * 1.2, 1e300, 10**40, math.inf):
        assert (stored(huge), stored(-huge)) == (finite[-1], -finite[-1])
    assert math.isnan(stored(math.nan))


def test_float8_of_exponents_alone():
    x = np.zeros((), ml_dtypes.float8_e8m0fnu)
    stored = [float(codegen.copy(x, n)) for n in (0, 5, 1e300)]
    assert stored == [2.0**-127, 4, 2.0**127]
    with pytest.raises(ValueError, match=r"src is -1; .* has no sign"):
        codegen.copy(x, -1)


@pytest.mark.parametrize("number", [0, 1000.0, True, np.float32(-2)])
def test_a_number_into_float8(number, backend):
    x = np.full(3, 5, ml_dtypes.float8_e4m3fn)
    stored = min(float(number), 448)
    assert codegen.scatter_nd(x, [[1]], number, backend=backend).tolist() == [
        5,
        stored,
        5,
    ]
    assert codegen.copy(x, number, backend=backend).tolist() == [stored] * 3


def test_remembered_items_tell_equal_numbers_apart():
    for number in (0.0, -0.0, 0, 0j, complex(-0.0, 0), complex(0, -0.0), 0.0):
        assert item_of(number, dtypes.COMPLEX64) == np.complex64(number).tobytes()
    assert [item_of(n, dtypes.UINT8) for n in (-1, -1.0)] == [b"\xff", b"\x00"]
