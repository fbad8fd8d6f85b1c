"""PyTorch's tensors, as memory. Importing this does not import PyTorch."""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from codegen.frameworks.library import Layout, Library, Operand
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import ALIGNMENT, View


class PyTorch(Library):
    def __init__(self, torch: Any) -> None:
        from codegen.frameworks.pytorch import private

        self.torch = torch
        self._private = private
        self._plain_types = torch.Tensor, torch.nn.Parameter

    def read(self, array: Any) -> tuple[int, Layout] | None:
        """None unless the tensor is only its memory, and nothing records its use."""
        private = self._private
        if private.function_modes_enabled():
            with private.without_function_modes():
                return self.read(array)
        dtype = array.dtype
        if (
            (array.requires_grad and self.torch.is_grad_enabled())
            or private.dispatch_modes()
            or private.is_tracing()
            or private.forward_ad_active()
            or array.is_neg()
            or (dtype.is_complex and array.is_conj())
        ):
            return None
        try:
            address, shape, steps = array.data_ptr(), array.shape, array.stride()
        except RuntimeError:  # sparse, nested, or wrapped by torch.func
            return None
        if not address or _bytes_reached(array) > array.untyped_storage().nbytes():
            return None
        return address, (self, shape, steps, dtype, address % ALIGNMENT, array.device)

    def is_plain(self, tensor: Any) -> bool:
        """Whether it is no subclass or wrapper, and its items are in memory."""
        if type(tensor) not in self._plain_types or tensor.is_meta or tensor.is_nested:
            return False
        try:
            return bool(tensor.data_ptr() or not tensor.numel())
        except RuntimeError:  # sparse, or wrapped by torch.func
            return False

    def needs_only_gradient(self, arrays: Sequence[Any]) -> bool:
        """Whether `call_with_gradient` may take these."""
        private = self._private
        if private.function_modes_enabled():
            with private.without_function_modes():
                return self.needs_only_gradient(arrays)
        return (
            self.torch.is_grad_enabled()
            and not (private.dispatch_modes() or private.transforms_active())
            and not (private.is_tracing() or private.forward_ad_active())
            and all(map(self.is_plain, arrays))
            and any(array.requires_grad for array in arrays)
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
        if device.type == "cuda" and self.torch.version.hip:
            raise ValueError(
                f"{name} is on an AMD GPU, and ROCm is not supported; move it to 'cpu',"
                " or use an NVIDIA GPU"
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
        private = self._private
        empty_on_host, empty = private.empty_strided_cpu, private.empty_strided_cuda

        def allocate_on_host(_: Any) -> tuple[Any, int]:
            tensor = empty_on_host(shape, steps, dtype)
            return tensor, self._address(tensor)

        def allocate(x: Any) -> tuple[Any, int]:
            if private.current_device() != device:
                with torch.cuda.device(device):
                    return allocate(x)
            tensor = empty(shape, steps, dtype)
            return tensor, self._address(tensor)

        return allocate_on_host if device is None else allocate

    def _address(self, tensor: Any) -> int:
        if self._private.function_modes_enabled():
            with self._private.without_function_modes():
                return self._address(tensor)
        address: int = tensor.data_ptr()
        return address

    def stream_getter(self, device: int) -> Callable[[], int]:
        return functools.partial(self._private.current_raw_stream, device)

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        if self._private.current_device() != device:
            with self.torch.cuda.device(device):
                return self.scratch(device, size)
        memory = self._private.empty_strided_cuda((size,), (1,), self.torch.uint8)
        return memory, self._address(memory)

    def upload(self, device: int | None, array: np.ndarray[Any, Any]) -> Any:
        dtype = getattr(self.torch, as_dtype(array.dtype).name)
        place = "cpu" if device is None else f"cuda:{device}"
        if not array.size:
            return self.torch.empty(array.shape, dtype=dtype, device=place)
        data = self.torch.frombuffer(bytearray(array.tobytes()), dtype=dtype)
        return data.reshape(array.shape).to(place)

    def note_write(self, array: Any) -> None:
        self._private.increment_versions((array,))


@functools.cache
def torch_library() -> PyTorch:
    return PyTorch(sys.modules["torch"])


def check_storage(name: str, tensor: Any) -> None:
    """A storage can be resized under its views, as FSDP frees its parameters."""
    try:
        storage = tensor.untyped_storage()
    except RuntimeError:  # a wrapper, whose tensor is checked when the kernel gets it
        return
    needed, held = _bytes_reached(tensor), storage.nbytes()
    if needed > held and not tensor.is_meta:
        raise ValueError(
            f"{name} of shape {tuple(tensor.shape)} needs {needed} bytes of its"
            f" storage, which has {held}; restore the storage before the call"
        )


def _bytes_reached(tensor: Any) -> int:
    """From the start of its storage to the end of its last item."""
    shape, steps = tensor.shape, tensor.stride()
    if 0 in shape:
        return 0
    last = tensor.storage_offset() + sum(map(operator.mul, shape, steps)) - sum(steps)
    return int((last + 1) * tensor.itemsize)


def lists_tensors(value: Any) -> bool:
    """Whether it is a list with a tensor in it, at any depth."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, list | tuple):
        return False
    kinds = set(map(type, value))
    return any(issubclass(kind, torch.Tensor) for kind in kinds) or (
        any(issubclass(kind, list | tuple) for kind in kinds)
        and any(map(lists_tensors, value))
    )


def is_tensor(array: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)
