"""Python numbers and lists, as arrays of the dtype that a call needs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, as_dtype, check_cast
from codegen.ops.shared.reference import cast

NUMBERS = (bool, int, float, complex, np.generic)
PYTHON_VALUES = (*NUMBERS, list, tuple, range)


def as_operand(name: str, value: Any, updated: DType | None) -> NDArray[Any]:
    """`updated` is the dtype of x if the value is a scatter's updates."""
    if updated:
        return as_updates(value, updated)
    return as_indices(value) if name == "indices" else from_python(name, value)


def from_python(name: str, value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} is {value!r:.80}, which is ragged; give its rows one length"
        ) from error
    if array.dtype.kind in "OSUMm":
        raise TypeError(
            f"{name} is {value!r:.80}; pass an array, or numbers that fit in 64 bits"
        )
    return array


def as_indices(value: Any) -> NDArray[Any]:
    exact = np.asarray(value, dtype=object)
    if not all(
        isinstance(n, int | np.integer) and not isinstance(n, bool) for n in exact.flat
    ):
        return from_python("indices", value)
    # An index too large for int64 is out of range either way.
    limits = np.iinfo(np.int64)
    clamped = [min(max(int(n), limits.min), limits.max) for n in exact.flat]
    return np.array(clamped, np.int64).reshape(exact.shape)


def as_item(name: str, value: Any, dtype: DType) -> bytes:
    """The bytes of a scalar cast to `dtype`."""
    is_inexact = dtype.kind in ("float", "complex")
    if is_inexact and isinstance(value, int) and 64 <= value.bit_length() < 1024:
        value = float(value)  # NumPy may have no integer that wide
    array = from_python(name, value)
    source = as_dtype(array.dtype, f"dtype of {name}")
    if dtype.kind == "float8" and source.kind not in ("complex", "float8"):
        return array.astype(dtype.numpy).tobytes()  # a constant, not a cast of data
    check_cast(source, dtype)
    return cast(array.reshape(1), dtype).tobytes()


def as_updates(value: Any, dtype: DType) -> NDArray[Any]:
    """As in NumPy, Python integers take any integer dtype that holds them."""
    array = from_python("updates", value)
    if not array.size:
        return array.astype(dtype.numpy)
    if (
        array.dtype.kind in "iu"
        and dtype.is_integer
        and not isinstance(value, np.generic)
    ):
        limits = np.iinfo(dtype.numpy)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise ValueError(
                    f"updates holds {extreme}, which {dtype} cannot;"
                    f" use {limits.min} to {limits.max}"
                )
        return array.astype(dtype.numpy)
    if array.dtype.kind in "biuf" and dtype in dtypes.FLOATS:
        return cast(array, dtype)  # spares compiling a kernel for the cast
    return array
