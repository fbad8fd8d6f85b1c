"""CuPy's arrays."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from codegen.frameworks.library import Layout, Library, Operand, order_of
from codegen.frameworks.streams import is_capturing
from codegen.ir.dtypes import DType, as_dtype
from codegen.ir.view import ALIGNMENT, View


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy
        self._captured_numbers: dict[tuple[Any, ...], Any] = {}

    def read(self, array: Any) -> tuple[int, Layout]:
        data = array.data
        address = data.ptr
        return address, (
            self,
            array.shape,
            array.strides,
            array.dtype,
            address % ALIGNMENT,
            data.device_id,
        )

    def describe(self, layout: Layout, name: str) -> Operand:
        _, shape, strides, dtype, offset, device = layout
        view = View(shape, strides, as_dtype(dtype, f"dtype of {name}"), offset)
        return Operand(self, view, device, True)

    def empty(self, shape: tuple[int, ...], dtype: DType, order: str) -> Any:
        """On the current device."""
        memory = None
        if dtype.kind == "float8":  # CuPy wraps memory in one, but will not allocate it
            memory = self.cupy.cuda.alloc(math.prod(shape))
        return self.cupy.ndarray(shape, dtype.numpy, memory, None, order)

    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        cupy, device = self.cupy, like.device
        shape, dtype, order = result.shape, result.dtype, order_of(result)
        current_device = cupy.cuda.runtime.getDevice

        def allocate(x: Any) -> tuple[Any, int]:
            if current_device() != device:
                with cupy.cuda.Device(device):
                    return allocate(x)
            array = self.empty(shape, dtype, order)
            return array, array.data.ptr

        return allocate

    def holder_of(self, item: bytes, view: View, like: Operand) -> Any:
        """Graphs share one for each number, and it is never freed."""
        holder = super().holder_of(item, view, like)
        if not self._is_capturing(like.device):
            return holder
        return self._captured_numbers.setdefault((item, view, like.device), holder)

    def _is_capturing(self, device: int | None) -> bool:
        return is_capturing(self.cupy.cuda.get_current_stream(device).ptr)

    def stream_getter(self, device: int) -> Callable[[], int]:
        current_stream = self.cupy.cuda.get_current_stream
        return lambda: current_stream(device).ptr

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        # CuPy's pool knows nothing of graphs, and would hand the memory out again.
        # A captured stream-ordered allocation belongs to the graph.
        cuda = self.cupy.cuda
        memory = (cuda.malloc_async if self._is_capturing(device) else cuda.alloc)(size)
        return memory, memory.ptr

    def upload(self, device: int, array: np.ndarray[Any, Any]) -> Any:
        with self.cupy.cuda.Device(device):
            return self.cupy.asarray(array, blocking=True)


@functools.cache
def cupy_library() -> CuPy:
    from codegen.backends.nvrtc import cupy_module

    return CuPy(cupy_module())
