"""Division by multiplying is exact for every numerator whose top bit is clear."""

import random

import numpy as np
import pytest

from codegen.ir import dtypes
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.targets.cuda.copy.base import copy_width
from codegen.targets.cuda.launch import LIMIT_32, offset_width
from codegen.targets.cuda.params import divisor
from codegen.targets.cuda.target import CudaTarget
from tests.backends import probe
from tests.proof.devices import device_named


def hard_divisors(bits, random_count):
    rng, top = random.Random(bits), 2 ** (bits - 1)
    values = [2**power + by for power in range(bits) for by in (-1, 0, 1)]
    values += [rng.getrandbits(rng.randint(2, bits - 1)) for _ in range(random_count)]
    return [value for value in values if 1 <= value <= top]


@pytest.mark.parametrize("bits", range(2, 14))
def test_every_pair_at_small_widths(bits):
    """The formula is the same at any width. Its sum wraps here as a register would."""
    n = np.arange(2 ** (bits - 1))
    for value in range(1, 2 ** (bits - 1) + 1):
        by = divisor(value, bits)
        quotient = ((n * by["magic"] >> bits) + n) % 2**bits >> by["shift"]
        assert np.array_equal(quotient, n // value)


@pytest.mark.parametrize("bits", [32, 64])
def test_constants_carry_a_proof_for_all_numerators(bits):
    """With m = 2^bits + magic and p = 2^(bits + shift), kernels find floor(n m / p).

    That fraction is n / d + n e / (d p), where e = m d - p. If e >= 0 and n e < p, the
    excess is under 1 / d, which cannot reach the next integer. And if magic < 2^bits,
    the kernel's sum is at most 2 n, which fits.
    """
    largest = 2 ** (bits - 1) - 1
    for d in [*range(1, 2**16 + 2), *hard_divisors(bits, 50_000)]:
        by = divisor(d, bits)
        p = 2 ** (bits + by["shift"])
        excess = (2**bits + by["magic"]) * d - p
        assert 0 <= excess * largest < p, d
        assert 0 <= by["magic"] < 2 ** bits and by["shift"] < bits, d


@pytest.mark.parametrize("bits", [32, 64])
def test_compiled_division_where_the_error_peaks(bits, backend):
    largest, rows, expected = 2 ** (bits - 1) - 1, [], []
    for d in hard_divisors(bits, 500):
        last_multiple = largest // d * d
        for n in {0, d - 1, min(d, largest), max(last_multiple - 1, 0), largest}:
            by = divisor(d, bits)
            rows += [n, d, by["magic"], by["shift"]]
            expected += divmod(n, d)
    count = len(rows) // 4
    body = f"""
      using Count = u{bits};
      if (n >= {count}) return;
      struct {{ Count value, magic; u32 shift; }} by = {{
          Count(get(4 * n + 1)), Count(get(4 * n + 2)), u32(get(4 * n + 3))}};
      Count rest = Count(get(4 * n));
      put(2 * n + 1, peel(rest, by));
      put(2 * n, rest);"""
    blocks = count // probe.THREADS + 1
    got = probe.run(device_named(backend), body, rows, blocks, 2 * count)
    assert got.tolist() == expected


@pytest.mark.parametrize("value, bits", [(0, 32), (2**31 + 1, 32), (2**63 + 1, 64)])
def test_divisor_out_of_range_is_refused(value, bits):
    with pytest.raises(ValueError, match=f"cannot divide by {value}"):
        divisor(value, bits)


@pytest.mark.parametrize("sign", [1, -1])
def test_offsets_widen_by_the_bytes_spanned_not_the_items(sign):
    def bits_for(span):
        two_items = View((2,), (sign * (span - 4),), dtypes.FLOAT32, offset=2**40)
        return copy_width(
            Program(CudaTarget(), 2),
            Pairing.of(View.dense([2], dtypes.INT8), two_items),
        )

    assert LIMIT_32 < 2**31
    assert [bits_for(n) for n in (LIMIT_32, LIMIT_32 + 4, 2**32 + 8)] == [32, 64, 64]


def test_offsets_widen_by_what_is_counted():
    assert [
        offset_width(Program(CudaTarget(), 2), 5, LIMIT_32 + n) for n in (0, 1)
    ] == [
        32,
        64,
    ]
