"""The cast policy in NumPy, for references and for scalars."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import DType, as_dtype


def cast(values: NDArray[Any], dtype: DType | None) -> NDArray[Any]:
    """`astype`, but a float out of an integer's range saturates, and NaN gives 0."""
    source = as_dtype(values.dtype)
    if dtype is None or dtype == source:
        return values
    with np.errstate(all="ignore"):
        if source.itemsize == 2 and source.kind == "float":
            values = values.astype(np.float32)  # exact, and every cast starts from it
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
