"""Input values for a case, chosen so that the right result is exact in any order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.case import Case
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import View
from codegen.targets.case_casts import values_to_cast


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
    target = as_dtype(case.options.get("dtype") or view.dtype)
    if target != view.dtype:
        return values_to_cast(view.shape, view.dtype, target, random)
    return None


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
