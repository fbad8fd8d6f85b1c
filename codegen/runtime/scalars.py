"""Python numbers and lists, as arrays of the dtype that a call needs."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ir.scalar import NUMBERS
from codegen.ir.scaling import scaling_dtype
from codegen.ops.shared.items import as_item
from codegen.ops.shared.reference import cast

__all__ = [
    "NUMBERS",
    "PYTHON_VALUES",
    "as_item",
    "as_operand",
    "dtype_of_scaled",
    "item_of",
]

PYTHON_VALUES = (*NUMBERS, list, tuple, range)


def as_operand(
    declared: Input, value: Any, like: DType | None, into: DType | None = None
) -> NDArray[Any]:
    """`like` is the dtype of the array that `declared.typed_like` names.

    `into` is that of the destination, if the op only casts the value to it.
    """
    name = declared.name
    if like:
        return _as_typed(name, value, like)
    if declared.holds_indices:
        return _as_indices(name, value)
    array = _as_written(name, value)
    if into and (array.dtype.kind == "O" or into.kind == "float8"):
        return _item_by_item(name, array, into)
    return _in_one_dtype(name, value, array)


def dtype_of_scaled(op: Op, value: Any, dst: DType | None) -> DType | None:
    """For a number that an op would store, were it not for a scale or a bias."""
    is_stored = op.for_number is not None and type(value) in (bool, int, float)
    return scaling_dtype(dtypes.FLOAT32, dst) if is_stored and dst else None


def item_of(number: Any, dtype: DType) -> bytes:
    """`as_item` for the number that a fill stores, remembered."""
    if type(number) not in (bool, int, float):
        return as_item("src", number, dtype)
    return _known_item(number, dtype.name, None if number else str(number))


@functools.lru_cache(1024, typed=True)
def _known_item(number: float, dtype: str, _zero: str | None) -> bytes:
    """The last argument tells -0.0 from 0.0, which are equal as keys.

    A dtype's name is quicker to hash than the dtype.
    """
    return as_item("src", number, dtypes.as_dtype(dtype))


def _as_written(name: str, value: Any) -> NDArray[Any]:
    """The numbers unchanged: as objects, if no dtype holds them all."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} is {value!r:.80}, which is ragged; give its rows one length"
        ) from error
    if array.dtype.kind in "SUMm":
        raise _not_numbers(name, value)
    if array.dtype.kind not in "fcO" or not array.size:
        return array
    # NumPy makes floats of integers beside a float, and of 2**63 beside 1.
    if array.dtype.kind != "O" and not (abs(array.real) >= np.float64(2**53)).any():
        return array
    exact = np.asarray(value, dtype=object)
    numbers = [n.item() if isinstance(n, np.generic) else n for n in exact.flat]
    if not all(isinstance(n, NUMBERS) for n in numbers):
        raise _not_numbers(name, value)
    integers = [n for n in numbers if isinstance(n, int)]
    if len(integers) == len(numbers):
        for dtype in (np.int64, np.uint64):
            if (
                np.iinfo(dtype).min
                <= min(integers)
                <= max(integers)
                <= np.iinfo(dtype).max
            ):
                return np.array(integers, dtype).reshape(exact.shape)
    elif array.dtype.kind != "O" and all(float(n) == n for n in integers):
        return array
    return np.array(numbers, object).reshape(exact.shape)


def _in_one_dtype(name: str, value: Any, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O":
        raise _not_numbers(name, value)
    return array


def _not_numbers(name: str, value: Any) -> TypeError:
    return TypeError(
        f"{name} is {value!r:.80}; pass an array, or numbers that fit in 64 bits of"
        " one dtype"
    )


def _item_by_item(name: str, array: NDArray[Any], dtype: DType) -> NDArray[Any]:
    items = bytearray().join(as_item(name, number, dtype) for number in array.flat)
    return np.frombuffer(items, dtype.numpy).reshape(array.shape)


def _as_indices(name: str, value: Any) -> NDArray[Any]:
    array = _as_written(name, value)
    if not array.size:
        return array.astype(np.int64)
    if array.dtype.kind == "i":
        return array.astype(np.int64, copy=False)
    numbers = np.asarray(value, dtype=object).ravel()
    if not all(
        isinstance(n, int | np.integer) and not isinstance(n, bool) for n in numbers
    ):
        return _in_one_dtype(name, value, array)
    # An index too large for int64 is out of range either way.
    limits = np.iinfo(np.int64)
    clamped = [min(max(int(n), limits.min), limits.max) for n in numbers]
    return np.array(clamped, np.int64).reshape(array.shape)


def _as_typed(name: str, value: Any, dtype: DType) -> NDArray[Any]:
    """As in NumPy, Python integers take any integer dtype that holds them."""
    array = _as_written(name, value)
    if not array.size:
        return array.astype(dtype.numpy)
    kind = array.dtype.kind
    are_integers = kind in "iu" or (
        kind == "O" and all(isinstance(n, int) for n in array.flat)
    )
    if are_integers and dtype.is_integer and not isinstance(value, np.generic):
        limits = np.iinfo(dtype.numpy)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise ValueError(
                    f"{name} holds {extreme}, which {dtype} cannot;"
                    f" use {limits.min} to {limits.max}"
                )
        return array.astype(dtype.numpy)
    if dtype.kind == "float8" or (kind == "O" and dtype.kind in ("float", "complex")):
        return _item_by_item(name, array, dtype)
    if kind in "biuf" and dtype in dtypes.FLOATS:
        return cast(array, dtype)  # spares compiling a kernel for the cast
    return _in_one_dtype(name, value, array)
