"""PyTorch's tensors, as memory. Importing this does not import PyTorch."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from codegen.frameworks.library import Layout, Library, Operand
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import ALIGNMENT, View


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


@functools.cache
def torch_library() -> PyTorch:
    return PyTorch(sys.modules["torch"])


def is_tensor(array: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)
