"""Python numbers and lists, as arrays of the dtype that a call needs."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, as_dtype, check_cast
from codegen.ir.options import Input
from codegen.ops.shared.reference import cast

NUMBERS = (bool, int, float, complex, np.generic)
PYTHON_VALUES = (*NUMBERS, list, tuple, range)


def as_operand(declared: Input, value: Any, like: DType | None) -> NDArray[Any]:
    """`like` is the dtype of the array that `declared.typed_like` names."""
    if like:
        return as_typed(declared.name, value, like)
    convert = as_indices if declared.holds_indices else from_python
    return convert(declared.name, value)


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


def as_indices(name: str, value: Any) -> NDArray[Any]:
    exact = np.asarray(value, dtype=object)
    if not all(
        isinstance(n, int | np.integer) and not isinstance(n, bool) for n in exact.flat
    ):
        return from_python(name, value)
    # An index too large for int64 is out of range either way.
    limits = np.iinfo(np.int64)
    clamped = [min(max(int(n), limits.min), limits.max) for n in exact.flat]
    return np.array(clamped, np.int64).reshape(exact.shape)


def item_of(number: Any, dtype: DType) -> bytes:
    """`as_item` for the number that a fill stores, remembered."""
    if type(number) not in (bool, int, float):
        return as_item("src", number, dtype)
    return _known_item(number, dtype, None if number else str(number))


@functools.lru_cache(1024, typed=True)
def _known_item(number: float, dtype: DType, _zero: str | None) -> bytes:
    """The last argument tells -0.0 from 0.0, which are equal as keys."""
    return as_item("src", number, dtype)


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


def as_typed(name: str, value: Any, dtype: DType) -> NDArray[Any]:
    """As in NumPy, Python integers take any integer dtype that holds them."""
    array = from_python(name, value)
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
                    f"{name} holds {extreme}, which {dtype} cannot;"
                    f" use {limits.min} to {limits.max}"
                )
        return array.astype(dtype.numpy)
    if array.dtype.kind in "biuf" and dtype in dtypes.FLOATS:
        return cast(array, dtype)  # spares compiling a kernel for the cast
    return array
