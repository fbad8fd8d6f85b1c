"""Indices and values for verification cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import DType


def draw_indices(
    rows: Sequence[int], extents: Sequence[int], dtype: DType, bad: bool = False
) -> NDArray[Any]:
    """Tuples that use both ends of each axis and, if signed, both ways of counting.

    With `bad`, every third holds an index just out of range, at a limit of its type, or
    in range once it is cut to 32 bits.
    """
    limits, signed = np.iinfo(dtype.numpy), dtype.kind == "int"
    random = np.random.default_rng([*rows, *extents])
    total = int(np.prod(rows))
    tuples = np.empty((total, len(extents)), dtype.numpy)
    for axis, extent in enumerate(extents):
        high = min(extent - 1, limits.max)
        low = max(-extent, limits.min) if signed else 0
        column = tuples[:, axis]
        column[:] = random.integers(low, high, total, endpoint=True)
        column[-3:] = [low, 0, high][-total:]
        if bad:
            wrong = (extent, -extent - 1, limits.max, limits.min, 2**32, -(2**32))
            wrong_values = [
                value
                for value in wrong
                if limits.min <= value <= limits.max and not -extent <= value < extent
            ]
            spoiled = column[1 + 3 * axis :: 3 * len(extents)]
            spoiled[:] = np.resize(np.array(wrong_values, dtype.numpy), len(spoiled))
    return tuples.reshape(*rows, len(extents))


def distinct_indices(rows: int, extents: Sequence[int], dtype: DType) -> NDArray[Any]:
    """Tuples with no repeats, for "set", which may keep any one of a row's updates."""
    random = np.random.default_rng([rows, *extents])
    flat = random.permutation(int(np.prod(extents)))[:rows]
    return np.stack(np.unravel_index(flat, extents), -1).astype(dtype.numpy)


def edge_floats(dtype: DType, signed_zeros: bool) -> NDArray[np.float64]:
    """Where hardware and loops tend to differ from IEEE: NaN, zeros and subnormals."""
    import ml_dtypes  # slow to import, and every call imports this module

    limits = ml_dtypes.finfo(dtype.numpy)  # type: ignore[no-untyped-call]
    least, normal = float(limits.smallest_subnormal), float(limits.smallest_normal)
    # The last two still feel a subnormal that is added to them.
    feel = normal / float(limits.eps)
    sizes = np.array([1, np.inf, least, normal - least, normal, feel, 2 * feel])
    return np.array([*sizes, *-sizes, np.nan, 0.0, -0.0 if signed_zeros else 3])


def odd_constant(dtype: DType) -> Any:
    """A number whose bytes all differ."""
    return (
        np.arange(0x31, 0x31 + dtype.itemsize, dtype=np.uint8).view(dtype.numpy).item()
    )
