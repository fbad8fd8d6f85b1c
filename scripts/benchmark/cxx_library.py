"""The layout ops of the C++ library, through ctypes and cxx_wrapper.cpp."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from codegen.ir import dtypes
from codegen.ir.slicing import Masks

WRAPPER = Path(__file__).with_name("cxx_wrapper.cpp")

_INTEGERS = ctypes.POINTER(ctypes.c_int64)


class View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int),
        ("rank", ctypes.c_int),
        ("shape", _INTEGERS),
        ("strides", _INTEGERS),
    )


class Slice(ctypes.Structure):
    _fields_ = (
        ("entries", ctypes.c_int),
        ("begin", _INTEGERS),
        ("end", _INTEGERS),
        ("strides", _INTEGERS),
        ("masks", ctypes.c_uint64 * len(Masks._fields)),
    )


class Status(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("text", ctypes.c_char * 252))


def integers(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def view_at(
    address: int, dtype: object, shape: Sequence[int], strides: Sequence[int]
) -> View:
    """Strides count items."""
    number = dtypes.ALL.index(dtypes.as_dtype(dtype))
    return View(address, number, len(shape), integers(shape), integers(strides))


def slice_of(
    begin: Sequence[int], end: Sequence[int], strides: Sequence[int], masks: Masks
) -> Slice:
    return Slice(len(begin), *map(integers, (begin, end, strides)), tuple(masks))


def call(library: ctypes.CDLL, op: str, *arguments: Any) -> Status:
    """Structures go by address. The stream is the last argument."""
    status = Status()
    function = getattr(library, f"stridegen_{op}")
    function.restype = None
    function(
        *(
            ctypes.byref(value) if isinstance(value, ctypes.Structure) else value
            for value in (status, *arguments)
        )
    )
    return status
