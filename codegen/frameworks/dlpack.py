"""The C structs inside a DLPack capsule.

They are read here, since the importers of NumPy, CuPy and PyTorch each refuse some of
bfloat16, float8, negative strides and read-only memory, or ignore the last.
"""

import ctypes
from typing import Any, NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.view import View

CPU, CUDA, CUDA_PINNED, CUDA_MANAGED = 1, 2, 3, 13
VERSION = (1, 1)

_READ_ONLY, _IS_COPY = 1, 2
_CODES_OF_KINDS = {"int": 0, "uint": 1, "float": 2, "complex": 5, "bool": 6}
_CODES_OF_NAMES = {
    "bfloat16": 4,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
CODES = {t: _CODES_OF_NAMES.get(t.name) or _CODES_OF_KINDS[t.kind] for t in dtypes.ALL}
_DTYPES = {(code, 8 * dtype.itemsize, 1): dtype for dtype, code in CODES.items()}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


# Prototypes of our own, as the attributes of ctypes.pythonapi are shared by everyone.
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Contents(NamedTuple):
    address: int  # of the first item
    view: View
    writable: bool


def request(producer: Any, stream: int | None) -> Any:
    """A capsule whose data is ready on `stream`. It is never marked as consumed, so it
    keeps the memory alive, and releases it when it is collected."""
    on_stream = {} if stream is None else {"stream": stream}
    try:
        return producer.__dlpack__(max_version=VERSION, **on_stream)
    except TypeError:  # a producer from before version 1
        return producer.__dlpack__(**on_stream)


def contents(name: str, capsule: Any) -> Contents:
    tensor, writable = _open(capsule)
    dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
    if dtype is None:
        raise TypeError(
            f"{name} has DLPack type code {tensor.code} with {tensor.lanes} x"
            f" {tensor.bits} bits; convert it to a supported dtype"
        )
    view = View.dense(tensor.shape[: tensor.rank], dtype)
    if tensor.strides:
        # CuPy divides a negative stride as if it were unsigned; wrapping undoes that.
        steps = tensor.strides[: tensor.rank]
        strides = tuple(ctypes.c_int64(n * dtype.itemsize).value for n in steps)
        view = View(view.shape, strides, dtype)
    return Contents((tensor.data or 0) + tensor.byte_offset, view, writable)


def stand_in(dtype: DType) -> DType:
    """A dtype of the same size that NumPy and CuPy can both hold and export."""
    return dtypes.OF_SIZE[dtype.itemsize] if dtype.name in _CODES_OF_NAMES else dtype


class Relabelled:
    """Exports an array of `stand_in(dtype)` as one of `dtype`."""

    def __init__(self, array: Any, dtype: DType) -> None:
        self.array, self.dtype = array, dtype

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, **how: Any) -> Any:
        capsule = self.array.__dlpack__(**how)
        _open(capsule)[0].code = CODES[self.dtype]
        return capsule


def _open(capsule: Any) -> tuple[_Tensor, bool]:
    """The tensor, and whether writing to it is allowed and reaches the producer."""
    label = _name_of(capsule)
    if label == b"dltensor":  # it cannot say that it is read-only, so it may be
        return _Tensor.from_address(_pointer_in(capsule, label)), False
    if label != b"dltensor_versioned":
        raise BufferError(f"its capsule is named {label!r}")
    managed = _Versioned.from_address(_pointer_in(capsule, label))
    if managed.major != VERSION[0]:
        raise BufferError(f"it uses DLPack {managed.major}, not {VERSION[0]}")
    return managed.tensor, not managed.flags & (_READ_ONLY | _IS_COPY)
