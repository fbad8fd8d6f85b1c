"""The array libraries whose arrays are read directly: NumPy, CuPy and PyTorch."""

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from codegen.ir.dtypes import as_dtype
from codegen.ir.view import ALIGNMENT, View

# Everything about an array that a plan depends on, in its library's own terms, so that
# building and hashing it is quick. The library comes first.
Layout = tuple[Any, ...]
# An array's address and layout, or None if it has to be converted first.
Reader = Callable[[Any], tuple[int, Layout] | None]


class Operand(NamedTuple):
    library: "Library"
    view: View
    device: int | None  # None for the host
    writable: bool


class Library(ABC):
    @abstractmethod
    def read(self, array: Any) -> tuple[int, Layout] | None: ...

    @abstractmethod
    def describe(self, layout: Layout, name: str) -> Operand: ...

    @abstractmethod
    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        """From the array that `like` describes, to a new result and its address."""

    def stream_getter(self, device: int) -> Callable[[], int]:
        raise TypeError(f"{type(self).__name__} has no streams")

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        """Device memory for the current stream, and its address."""
        raise TypeError(f"{type(self).__name__} has no device memory")

    def upload(self, device: int, array: np.ndarray[Any, Any]) -> Any:
        raise TypeError(f"{type(self).__name__} has no device memory")

    def note_write(self, array: Any) -> None:  # noqa: B027
        """Called after a write in place."""


def _order(result: View) -> Any:
    return (
        "C" if result.strides == View.dense(result.shape, result.dtype).strides else "F"
    )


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
        from codegen.runtime.host_program import aligned_bytes

        shape, dtype, order = result.shape, result.dtype.numpy, _order(result)

        def allocate(_: Any) -> tuple[Any, int]:
            array = np.empty(shape, dtype, order)
            if array.ctypes.data % ALIGNMENT:
                array = np.ndarray(
                    shape, dtype, aligned_bytes(result.nbytes), order=order
                )
            return array, array.ctypes.data

        return allocate


class CuPy(Library):
    def __init__(self, cupy: Any) -> None:
        self.cupy = cupy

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

    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        cupy, device = self.cupy, like.device
        shape, dtype, order = result.shape, result.dtype.numpy, _order(result)
        current_device = cupy.cuda.runtime.getDevice
        is_float8 = result.dtype.kind == "float8"

        def allocate(x: Any) -> tuple[Any, int]:
            if current_device() != device:
                with cupy.cuda.Device(device):
                    return allocate(x)
            # CuPy wraps memory in a float8 dtype, but will not allocate one.
            memory = cupy.cuda.alloc(result.nbytes) if is_float8 else None
            array = cupy.ndarray(shape, dtype, memory, None, order)
            return array, array.data.ptr

        return allocate

    def stream_getter(self, device: int) -> Callable[[], int]:
        current_stream = self.cupy.cuda.get_current_stream
        return lambda: current_stream(device).ptr

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        memory = self.cupy.cuda.alloc(size)
        return memory, memory.ptr

    def upload(self, device: int, array: np.ndarray[Any, Any]) -> Any:
        with self.cupy.cuda.Device(device):
            return self.cupy.asarray(array, blocking=True)


class PyTorch(Library):
    """Private functions stand in for some public ones that take as long as a launch."""

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self._records_gradients = torch.is_grad_enabled
        self._forward_ad = torch.autograd.forward_ad
        self._dispatch_modes = torch._C._len_torch_dispatch_stack
        self._increment_versions = torch._C._increment_version

    def read(self, array: Any) -> tuple[int, Layout] | None:
        """None unless the tensor is only its memory, and nothing records its use."""
        dtype = array.dtype
        if (
            (array.requires_grad and self._records_gradients())
            or self._forward_ad._current_level >= 0
            or self._dispatch_modes()
            or array.is_neg()
            or (dtype.is_complex and array.is_conj())
        ):
            return None
        try:
            address, steps = array.data_ptr(), array.stride()
        except RuntimeError:  # sparse, nested, or wrapped by torch.func
            return None
        if not address:
            return None
        return address, (
            self,
            array.shape,
            steps,
            dtype,
            address % ALIGNMENT,
            array.device,
        )

    def read_memory(self, array: Any) -> tuple[int, Layout]:
        """For a tensor whose gradient and lazy flags have been dealt with."""
        address = array.data_ptr()
        return address, (
            self,
            array.shape,
            array.stride(),
            array.dtype,
            address % ALIGNMENT,
            array.device,
        )

    def describe(self, layout: Layout, name: str) -> Operand:
        _, shape, steps, torch_dtype, offset, device = layout
        if self.torch.jit.is_tracing():  # its shapes are tensors, which match no plan
            raise RuntimeError(
                "torch.jit.trace cannot record this call; use torch.export"
            )
        if device.type not in ("cpu", "cuda"):
            raise ValueError(
                f"{name} is on device {device}; move it to 'cuda' or 'cpu'"
            )
        dtype = as_dtype(torch_dtype, f"dtype of {name}")
        view = View(
            tuple(shape), tuple(s * dtype.itemsize for s in steps), dtype, offset
        )
        return Operand(
            self, view, device.index if device.type == "cuda" else None, True
        )

    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        torch, device = self.torch, like.device
        shape, dtype = tuple(map(int, result.shape)), getattr(torch, result.dtype.name)
        steps = tuple(int(step) // result.dtype.itemsize for step in result.strides)
        empty = self._empty_on("cpu" if device is None else "cuda")

        def allocate_on_host(_: Any) -> tuple[Any, int]:
            tensor = empty(shape, steps, dtype)
            return tensor, tensor.data_ptr()

        if device is None:
            return allocate_on_host
        current_device = torch._C._cuda_getDevice

        def allocate(x: Any) -> tuple[Any, int]:
            if current_device() != device:
                with torch.cuda.device(device):
                    return allocate(x)
            tensor = empty(shape, steps, dtype)
            return tensor, tensor.data_ptr()

        return allocate

    def _empty_on(self, kind: str) -> Any:
        """The allocator of compiled graphs. It uses the current device."""
        return getattr(self.torch._C._dynamo.guards, f"_empty_strided_{kind}")

    def stream_getter(self, device: int) -> Callable[[], int]:
        # The public way builds a Stream object, which takes longer than a launch.
        raw = getattr(self.torch._C, "_cuda_getCurrentRawStream", None)
        if raw is None:
            return lambda: self.torch.cuda.current_stream(device).cuda_stream
        return functools.partial(raw, device)

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        if self.torch._C._cuda_getDevice() != device:
            with self.torch.cuda.device(device):
                return self.scratch(device, size)
        memory = self._empty_on("cuda")((size,), (1,), self.torch.uint8)
        return memory, memory.data_ptr()

    def upload(self, device: int | None, array: np.ndarray[Any, Any]) -> Any:
        dtype = getattr(self.torch, as_dtype(array.dtype).name)
        place = "cpu" if device is None else f"cuda:{device}"
        if not array.size:
            return self.torch.empty(array.shape, dtype=dtype, device=place)
        data = self.torch.frombuffer(bytearray(array.tobytes()), dtype=dtype)
        return data.reshape(array.shape).to(place)

    def note_write(self, array: Any) -> None:
        self._increment_versions((array,))


NUMPY = NumPy()
# By an array's exact type. It grows as types are met, so no library is imported here.
READERS: dict[type, Reader] = {np.ndarray: NUMPY.read}


@functools.cache
def cupy_library() -> CuPy:
    from codegen.backends.nvrtc import cupy_module

    return CuPy(cupy_module())


@functools.cache
def torch_library() -> PyTorch:
    return PyTorch(sys.modules["torch"])


def is_tensor(array: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def reader_of(array: Any) -> Reader | None:
    """Reads only the memory, whatever else a tensor carries. None if foreign."""
    return memory_reader(type(array))


def memory_reader(kind: type) -> Reader | None:
    """`reader_of`, by type. It also opens the short path to arrays of that type."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and issubclass(kind, torch.Tensor):
        if kind in (torch.Tensor, torch.nn.Parameter):
            READERS[kind] = torch_library().read
        return torch_library().read_memory
    if cupy and issubclass(kind, cupy.ndarray):
        READERS[kind] = cupy_library().read
    return READERS.get(kind)
