"""What each form of indices selects, in NumPy, for references."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.indexing import IndexForm
from codegen.ops.shared.reference import resolve_tuples

NOTHING = -1


def item_numbers(
    shape: Sequence[int],
    indices: NDArray[Any],
    form: IndexForm,
    axis: int,
    bounds: str,
    negative: str,
) -> NDArray[np.int64]:
    """For each selected item, its number in C order in an array of `shape`.

    It is NOTHING where the index is skipped or bad. For tuples, `axis` is batch_dims.
    """
    is_tuples = form == IndexForm.TUPLES
    axis = axis if is_tuples else axis % len(shape)
    tuples = indices if is_tuples else indices[..., None]
    end = axis + tuples.shape[-1]
    at, found = resolve_tuples(tuples, shape[axis:end], bounds)
    if negative == "skip":
        found = found & (tuples >= 0).all(axis=-1)
    # The indexed axes become one, with a last place for all that selects nothing.
    length = math.prod(shape[axis:end])
    steps = [math.prod(shape[n + 1 : end]) for n in range(axis, end)]
    flat = np.where(found, at @ np.array(steps, np.int64), length)
    numbers = np.arange(math.prod(shape)).reshape(*shape[:axis], length, *shape[end:])
    table = np.insert(numbers, length, NOTHING, axis)
    if form == IndexForm.SLICES:
        return np.asarray(np.take(table, flat, axis))
    if form == IndexForm.ITEMS:
        return np.take_along_axis(table, flat, axis)
    return np.asarray(table[(*np.indices(flat.shape, sparse=True)[:axis], flat)])


def items_at(x: NDArray[Any], numbers: NDArray[np.int64]) -> NDArray[Any]:
    """Zeros where the number is NOTHING."""
    return np.asarray(np.concatenate([x.ravel(), np.zeros(1, x.dtype)])[numbers])
