"""Values on which casts go wrong: ties, limits, and their neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind

Shape = tuple[int, ...]
Random = np.random.Generator


def values_to_cast(
    shape: Shape, source: DType, target: DType, random: Random
) -> NDArray[Any]:
    """Random bits would nearly all be huge or tiny, and cast to the same few values."""
    if source.kind == Kind.COMPLEX:
        part = dtypes.FLOAT32 if source == dtypes.COMPLEX64 else dtypes.FLOAT64
        parts = _floats((*shape, 2), part, dtypes.FLOAT32, random)
        return parts.view(source.numpy).reshape(shape)
    if source.kind == Kind.BOOL:
        return random.random(shape) < 0.5
    if source.itemsize == 1:
        every_byte = random.permutation(256).astype(np.uint8)
        return np.resize(every_byte, shape).view(source.numpy)
    if source.is_integer:
        return _integers(shape, source, random)
    return _floats(shape, source, target, random)


def _integers(shape: Shape, dtype: DType, random: Random) -> NDArray[Any]:
    limits = np.iinfo(dtype.numpy)
    edges = np.array([0, 1, limits.min, limits.min + 1, limits.max], dtype.numpy)
    ties = _near_ties(shape, limits.bits, random).astype(dtype.numpy)
    return np.where(random.random(shape) < 0.1, random.choice(edges, shape), ties)


def _near_ties(shape: Shape, bits: int, random: Random) -> NDArray[np.int64]:
    """Integers of any length, many of them at a tie of a float or one bit from it."""
    length = random.integers(1, bits + 1, shape)
    dropped = np.maximum(length - random.choice([9, 12, 25, 54, 64], shape), 0)
    kept = random.integers(2**63, 2**64, shape, np.uint64)
    kept >>= (64 - length + dropped).astype(np.uint64)
    nudge = random.integers(-1, 2, shape) << random.integers(0, dropped + 1)
    sizes = (kept.astype(np.int64) << dropped) + nudge
    return np.asarray(sizes * random.choice([-1, 1], shape))


def _floats(shape: Shape, source: DType, target: DType, random: Random) -> NDArray[Any]:
    usual = random.normal(size=shape) * 4.0 ** random.integers(-3, 8, shape)
    powers = 2.0 ** np.array([0, 7, 8, 15, 16, 31, 32, 63, 64, -24, -133, -149])
    edges = random.choice([0, 0, np.inf, np.inf, np.nan, *powers], shape)
    if target.kind in (Kind.FLOAT, Kind.FLOAT8) and target.itemsize <= source.itemsize:
        ties = _steps_and_ties(shape, target, random)
    else:
        ties = _near_ties(shape, 53, random) * 2.0 ** random.integers(-40, 14, shape)
    sizes = np.choose(random.choice([0, 1, 1, 2], shape), [usual, ties, edges])
    with np.errstate(all="ignore"):
        values = np.asarray(sizes * random.choice([-1, 1], shape)).astype(source.numpy)
    # Half of them move by their last bit or by a higher one. So infinity gives NaNs.
    bits = values.view(f"i{source.itemsize}")
    places = random.integers(0, 6 * source.itemsize, shape) * random.integers(
        0, 2, shape
    )
    bits += (random.choice([-1, 0, 0, 1], shape) << places).astype(bits.dtype)
    return values


def _steps_and_ties(shape: Shape, dtype: DType, random: Random) -> NDArray[np.float64]:
    """Values of `dtype` and the ties after them, many at the ends of its ranges."""
    import ml_dtypes  # slow to import

    limits = ml_dtypes.finfo(dtype.numpy)  # type: ignore[no-untyped-call]
    integer = np.dtype(f"i{dtype.itemsize}")
    normal, largest = (
        int(np.array(value, dtype.numpy).view(integer))
        for value in (limits.smallest_normal, limits.max)
    )
    ends = [0, 1, 2, normal - 1, normal, 2 * normal - 1, largest - 1, largest]
    anywhere = random.integers(0, largest, shape)
    codes = np.where(random.random(shape) < 0.4, random.choice(ends, shape), anywhere)

    def value(codes: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(codes, integer).view(dtype.numpy).astype(np.float64)

    below = np.minimum(codes, largest - 1)
    gaps = value(below + 1) - value(below)
    with np.errstate(over="ignore"):
        return np.asarray(value(codes) + gaps * random.choice([0, 0.5, 0.5, 1], shape))
