"""Input values for a case, chosen so that the right result is exact in any order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.case import Case
from codegen.ir.view import View


def draw(case: Case, number: int, random: np.random.Generator) -> NDArray[Any] | None:
    """Values for one input, or None where its random bytes will do."""
    view: View = case.inputs[number]
    reduce = case.options.get("reduce")
    if number in case.values:
        return case.values[number]
    kind = view.dtype.kind
    if kind == "bool":
        return random.integers(0, 2, view.shape).astype(bool)
    if reduce == "add" and kind in ("float", "complex"):
        return _addends(case, view, random)
    if reduce == "mul" and kind in ("float", "complex"):
        return _factors(case, view, number, random)
    if reduce == "mul":
        return random.integers(0, 2**63, view.shape) | 1  # even ones soon multiply to 0
    casts = case.options.get("dtype") not in (None, view.dtype)
    if casts and kind == "float":
        return _floats_to_cast(view.shape, random)
    if casts and view.dtype.is_integer:
        return _near_ties(view.shape, 8 * view.dtype.itemsize, random)
    return None


def _near_ties(
    shape: tuple[int, ...], bits: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Integers of any length, many of them at a tie of a float or one bit from it."""
    length = random.integers(1, bits + 1, shape)
    dropped = np.maximum(length - random.choice([9, 12, 25, 64], shape), 0)
    kept = random.integers(2**63, 2**64, shape, np.uint64)
    kept >>= (64 - length + dropped).astype(np.uint64)
    nudge = random.integers(-1, 2, shape) << random.integers(0, dropped + 1)
    sizes = (kept.astype(np.int64) << dropped) + nudge
    return np.asarray(sizes * random.choice([-1, 1], shape))


def _floats_to_cast(
    shape: tuple[int, ...], random: np.random.Generator
) -> NDArray[np.float64]:
    """Random bits would nearly all be huge or tiny, and cast to the same few values."""
    usual = random.normal(size=shape) * 4.0 ** random.integers(-3, 8, shape)
    ties = _near_ties(shape, 53, random) * 2.0 ** random.integers(-40, 1, shape)
    limits = 2.0 ** np.array([7, 8, 15, 16, 31, 32, 63, 64, -24, -133, -149])
    edges = random.choice([0, 1, np.inf, np.nan, *limits], shape)
    edges = edges * random.choice([-1, 1], shape)
    return np.asarray(
        np.choose(random.choice([0, 0, 1, 2], shape), [usual, ties, edges])
    )


def _addends(case: Case, view: View, random: np.random.Generator) -> NDArray[Any]:
    """Integers so small that their sums stay exact."""
    names = {array.dtype.name for array in case.inputs}
    limit = 2 if "bfloat16" in names else 8 if "float16" in names else 1000
    real, imaginary = random.integers(-limit, limit + 1, (2, *view.shape))
    return np.asarray(real + 1j * imaginary if view.dtype.kind == "complex" else real)


def _factors(
    case: Case, view: View, number: int, random: np.random.Generator
) -> NDArray[Any]:
    """Signs and a few powers of two, so that no product rounds or overflows."""
    x, indices = case.inputs[:2]
    updates_per_item = indices.size / max(1, min(x.shape[:1], default=1))
    scaled = random.random(view.shape) < min(0.6, 4 / max(updates_per_item, 1))
    sizes = np.where(scaled, random.choice([0.5, 2.0], view.shape), 1.0)
    units = [1, -1, 1j, -1j] if view.dtype.kind == "complex" else [1, -1]
    start = 1 if number else 3 + 5j if view.dtype.kind == "complex" else 3
    return np.asarray(start * sizes * random.choice(units, view.shape))
