"""NumPy's arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.backends.locks import importing
from codegen.frameworks.library import Layout, Library, Operand, order_of
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import ALIGNMENT, View


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    memory = np.empty(size, np.uint8)
    if memory.ctypes.data % ALIGNMENT:
        memory = np.empty(size + ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % ALIGNMENT :][:size]
    return memory


class NumPy(Library):
    def read(self, array: Any) -> tuple[int, Layout]:
        address, read_only = array.__array_interface__["data"]
        return address, (
            self,
            array.shape,
            array.strides,
            array.dtype,
            address % ALIGNMENT,
            not read_only,
        )

    def describe(self, layout: Layout, name: str) -> Operand:
        _, shape, strides, dtype, offset, writable = layout
        view = View(shape, strides, as_dtype(dtype, f"dtype of {name}"), offset)
        return Operand(self, view, None, writable)

    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        with importing:  # ml_dtypes
            shape, dtype, order = result.shape, result.dtype.numpy, order_of(result)

        def allocate(_: Any) -> tuple[Any, int]:
            array = np.empty(shape, dtype, order)
            if array.ctypes.data % ALIGNMENT:
                array = np.ndarray(
                    shape, dtype, aligned_bytes(result.nbytes), order=order
                )
            return array, array.ctypes.data

        return allocate


NUMPY = NumPy()
