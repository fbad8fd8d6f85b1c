"""Whether views share bytes. Exact, and cheap for the layouts that slicing gives."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.view import View

# The general problem is NP-hard; beyond this effort the answer is "assume so".
_MAX_WORK = 200_000


def views_overlap(first: View, second: View) -> bool:
    """For two views whose offsets count from the same address. True when in doubt."""
    if not first.size or not second.size:
        return False
    if first.span[1] <= second.span[0] or second.span[1] <= first.span[0]:
        return False
    origin = min(first.span[0], second.span[0])
    try:
        arrays = _phantom(first, origin), _phantom(second, origin)
        return bool(np.shares_memory(*arrays, max_work=_MAX_WORK))  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def overlaps_itself(view: View) -> bool:
    """Whether two items of the view share a byte. True when in doubt."""
    if not view.size:
        return False
    axes = [axis for axis in range(view.rank) if view.shape[axis] > 1]
    axes.sort(key=lambda axis: abs(view.strides[axis]))
    for count, axis in enumerate(axes, start=1):
        # Moving both items alike keeps them overlapping, so on the last axis where they
        # differ one may be put at coordinate 0.
        inner = view.select(axes[:count])
        first = replace(inner, shape=(*inner.shape[:-1], 1))
        others = replace(
            inner,
            shape=(*inner.shape[:-1], view.shape[axis] - 1),
            offset=inner.offset + view.strides[axis],
        )
        if views_overlap(first, others):
            return True
    return False


def _phantom(view: View, origin: int) -> NDArray[Any]:
    """An array with the view's addresses and no memory. It must never be read."""

    class Phantom:
        __array_interface__ = {  # noqa: RUF012
            "version": 3,
            "shape": view.shape,
            "strides": view.strides,
            "typestr": f"|V{view.dtype.itemsize}",
            "data": (4096 + view.offset - origin, True),
        }

    return np.asarray(Phantom())
