"""Random arguments for the ops' tests on the model, and checks of their results."""

import contextlib
import random

import numpy as np

from codegen.ir.dtypes import as_dtype
from codegen.ops.registry import find_op
from tests.ascend.programs import assert_same_bits, random_view
from tests.proof.rounds import ROUNDS

MODEL = "ascend-model"


def draws(count, salt=""):
    return (random.Random(f"{salt} {seed}") for seed in range(count * len(ROUNDS)))


def laid_out(draw, values, dtype=None):
    """The values in a random layout."""
    values = np.asarray(values)
    _, view = random_view(draw, values.shape, as_dtype(dtype or values.dtype).numpy)
    view[...] = values
    return view


def integers(draw, low, high, shape):
    """From `low` to `high`, both included."""
    return np.random.default_rng(draw.getrandbits(32)).integers(low, high + 1, shape)


def small_numbers(draw, shape, dtype):
    """Their sums are exact in any order."""
    values = integers(draw, -2, 2, shape)
    if as_dtype(dtype).kind == "complex":
        values = values + 1j * integers(draw, -2, 2, shape)
    return laid_out(draw, values, dtype)


def reference(name, *inputs, **options):
    op = find_op(name)
    with np.errstate(all="ignore"):
        return op.reference(*op.completed(inputs), **op.checked_options(options))


@contextlib.contextmanager
def into_random_view(draw, expected):
    """Gives an `out`. Afterwards it must hold `expected`, and its gaps be unchanged."""
    state = draw.getstate()
    base, out = random_view(draw, expected.shape, expected.dtype, seed=1)
    draw.setstate(state)
    wanted, part = random_view(draw, expected.shape, expected.dtype, seed=1)
    part[...] = expected
    yield out
    assert_same_bits(base, wanted)
