"""A Python number as one item of a dtype."""

from typing import Any

import numpy as np

from codegen.ir.dtypes import DType, as_dtype, check_cast
from codegen.ops.shared.reference import cast


def as_item(name: str, value: Any, dtype: DType) -> bytes:
    """The bytes of a number cast to `dtype`."""
    is_inexact = dtype.kind in ("float", "complex", "float8")
    if is_inexact and isinstance(value, int) and 53 < value.bit_length() < 1024:
        value = _as_float(value, is_last=dtype.name in ("float64", "complex128"))
    array = np.asarray(value)
    if array.dtype.kind in "OSUMm":
        raise TypeError(
            f"{name} is {value!r:.80}; pass an array, or numbers that fit in 64 bits"
        )
    source = as_dtype(array.dtype, f"dtype of {name}")
    if source.kind == "complex" and dtype.kind != "complex":
        raise TypeError(
            f"{name} is {value}, and {dtype} would drop the imaginary part; pass a real"
            " number"
        )
    if dtype.kind != "float8" or source.kind == "float8":
        check_cast(source, dtype)
    elif dtype.name == "float8_e8m0fnu" and array < 0:
        raise ValueError(f"{name} is {value}; {dtype} has no sign, so pass 0 or more")
    return cast(array.reshape(1), dtype).tobytes()


def _as_float(integer: int, is_last: bool) -> float:
    """Unless this rounding is the last, a low bit records that others were dropped."""
    if is_last:
        return float(integer)
    dropped = integer.bit_length() - 53
    kept, rest = divmod(abs(integer), 1 << dropped)
    return float((kept | bool(rest)) << dropped) * (-1 if integer < 0 else 1)
