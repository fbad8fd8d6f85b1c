"""The policies on casts, indices and slices in NumPy, for references and scalars."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.slicing import Subscript


def cast(values: NDArray[Any], dtype: DType | None) -> NDArray[Any]:
    """`astype`, but a float out of an integer's range saturates, and NaN gives 0."""
    source = as_dtype(values.dtype)
    if dtype is None or dtype == source:
        return values
    with np.errstate(all="ignore"):
        if source.itemsize <= 2 and source.kind in ("float", "float8"):
            values = values.astype(np.float32)  # exact, and every cast starts from it
        if dtype.kind == "float8":
            return _to_float8(values, dtype)
        if dtype.name == "bfloat16" and source.itemsize >= 4:
            values = _to_eight_bits(values)
        if not (source.kind == "float" and dtype.is_integer):
            return values.astype(dtype.numpy)
        limits = np.iinfo(dtype.numpy)
        wide = values.astype(np.float64)
        low, high = wide <= float(limits.min), wide >= float(limits.max)
        result = np.where(low | high | np.isnan(wide), 0, wide).astype(dtype.numpy)
    result[low], result[high] = limits.min, limits.max
    return result


def cast_scaled(
    values: NDArray[Any], dtype: DType | None, scale: Any = None, bias: Any = None
) -> NDArray[Any]:
    """`cast(values * scale + bias)`. A factor is None, a number or an array."""
    if scale is None and bias is None:
        return cast(values, dtype)
    target = dtype or as_dtype(values.dtype)
    real = np.float64 if np.float64 in (values.dtype, target.numpy) else np.float32
    with np.errstate(all="ignore"):
        result = values.astype(real)
        for combine, factor in ((np.multiply, scale), (np.add, bias)):
            if factor is not None:
                exact = factor if isinstance(factor, np.ndarray) else float(factor)
                rounded = np.asarray(exact).astype(real)
                result[...] = combine(result, rounded)  # which drops leading 1s
    return cast(result, target)


def _to_float8(values: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """Rounded once, and saturated: `astype` gives NaN or infinity for a large value."""
    import ml_dtypes  # slow to import

    limits = ml_dtypes.finfo(dtype.numpy)  # type: ignore[no-untyped-call]
    wide = np.clip(values.astype(np.float64), float(limits.min), float(limits.max))
    last_place = np.maximum(np.frexp(wide)[1] - 1, limits.minexp) - limits.nmant
    rounded = np.ldexp(np.rint(np.ldexp(wide, -last_place)), last_place)
    return np.asarray(rounded).astype(dtype.numpy)


def _to_eight_bits(values: NDArray[Any]) -> NDArray[np.float64]:
    """Rounded once to bfloat16's precision. ml_dtypes before 0.7 would round twice."""
    if values.dtype.kind in "iu":
        rounded = [
            round(Fraction(n, unit := 1 << max(n.bit_length() - 8, 0))) * unit
            for n in values.ravel().tolist()
        ]
        return np.array(rounded, np.float64).reshape(values.shape)
    wide = values.astype(np.float64)
    # Subnormals all have the spacing 2^-133.
    last_place = np.maximum(np.frexp(wide)[1] - 8, -133)
    return np.asarray(np.ldexp(np.rint(np.ldexp(wide, -last_place)), last_place))


def resolve_tuples(
    indices: NDArray[Any], extents: Sequence[int], bounds: str
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The tuples counted from 0, and which of them select a slice."""
    exact = indices.astype(object)  # Python integers cannot overflow
    lengths = np.array(extents, dtype=object)
    wrapped = np.where(exact < 0, exact + lengths, exact)
    clipped = np.maximum(np.minimum(wrapped, lengths - 1), 0)
    found = ((clipped == wrapped) | (bounds == "clip")) & (lengths > 0)
    return clipped.astype(np.int64), np.asarray(found.all(axis=-1))


def index_of(subscript: Subscript) -> tuple[Any, ...]:
    """The subscript as NumPy takes it."""
    *lists, masks = subscript
    index: list[Any] = []
    for entry, (start, stop, step) in enumerate(zip(*lists, strict=True)):
        bit = 1 << entry
        if masks.ellipsis & bit:
            index.append(...)
        elif masks.new_axis & bit:
            index.append(None)
        elif masks.shrink_axis & bit:
            index.append(start)
        else:
            first = None if masks.begin & bit else start
            index.append(slice(first, None if masks.end & bit else stop, step))
    return tuple(index)
