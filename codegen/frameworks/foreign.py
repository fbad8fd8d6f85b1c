"""Arrays of other libraries, borrowed through DLPack or the CUDA array interface."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from codegen.backends import cuda
from codegen.frameworks import dlpack
from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.library import Layout, Library, Operand
from codegen.frameworks.numpy_arrays import NUMPY
from codegen.frameworks.streams import is_capturing, order_streams
from codegen.ir.dtypes import as_dtype
from codegen.ir.view import ALIGNMENT, View

_LEGACY_STREAM = 1  # both protocols forbid 0 for the default stream


@dataclass(frozen=True)
class Borrowed:
    producer: Any
    keepalive: Any
    address: int
    view: View
    device: int | None
    writable: bool


class Foreign(Library):
    """Its memory and streams are NumPy's on the host and CuPy's on a GPU."""

    def __init__(self, hands_back: bool) -> None:
        self._hands_back = hands_back  # whether the producer's library takes the result

    def read(self, array: Borrowed) -> tuple[int, Layout]:
        library = _HANDING_BACK if _takes_results(array.producer) else _KEEPING
        view = replace(array.view, offset=array.address % ALIGNMENT)
        return array.address, (library, view, array.device, array.writable)

    def describe(self, layout: Layout, name: str) -> Operand:
        return Operand(*layout)

    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        native = NUMPY if like.device is None else cupy_library()
        if not self._hands_back:
            return native.allocator(result, like)
        plain = replace(result, dtype=dlpack.stand_in(result.dtype))
        allocate_plain = native.allocator(plain, like)

        def allocate(x: Any) -> tuple[Any, int]:
            array, address = allocate_plain(x)
            return dlpack.Relabelled(array, result.dtype), address

        return allocate

    def stream_getter(self, device: int) -> Callable[[], int]:
        return cupy_library().stream_getter(device)

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        return cupy_library().scratch(device, size)


_HANDING_BACK, _KEEPING = Foreign(hands_back=True), Foreign(hands_back=False)
read = _KEEPING.read


def borrow(name: str, producer: Any) -> Borrowed:
    """The producer's memory. On a GPU, it is ready on CuPy's current stream."""
    jax = sys.modules.get("jax")
    if jax and isinstance(producer, jax.core.Tracer):
        raise TypeError(
            f"{name} is being traced by JAX, so it has no memory and would lose any"
            " gradient; call this outside jit, grad and vmap, or in jax.pure_callback"
        )
    if hasattr(producer, "__dlpack__") and hasattr(producer, "__dlpack_device__"):
        try:
            borrowed = _through_dlpack(name, producer)
        except BufferError as error:
            raise TypeError(
                f"{name} cannot be read through DLPack ({error}); pass a dense array"
                " on one device"
            ) from error
        return replace(borrowed, writable=False) if _is_jax(producer) else borrowed
    if interface := getattr(producer, "__cuda_array_interface__", None):
        return _through_cuda_interface(name, producer, interface)
    raise TypeError(
        f"{name} is a {type(producer).__name__}; pass a NumPy, CuPy or PyTorch array,"
        " or one that offers DLPack or the CUDA array interface"
    )


def release(borrowed: Iterable[Borrowed]) -> None:
    """Wait for the kernels: a producer cannot see them, and may reuse its memory."""
    for device in {array.device for array in borrowed if array.device is not None}:
        backend, stream = cuda.backend_for(device), _current_stream(device)
        with backend.current():
            if not is_capturing(stream):
                backend.cuda.runtime.streamSynchronize(stream)


def hand_back(result: Any, like: Borrowed) -> Any:
    """The result as an array of the producer's library, if that can import one."""
    if not isinstance(result, dlpack.Relabelled):
        return result
    if not _is_jax(like.producer):
        return like.producer.__array_namespace__().from_dlpack(result)
    jax, dtype = sys.modules["jax"], result.dtype
    if jax.dtypes.canonicalize_dtype(dtype.numpy) != dtype.numpy:
        raise TypeError(
            f"dtype is {dtype}, which JAX would narrow; turn on jax_enable_x64"
        )
    (device,) = like.producer.devices()
    if not result.array.size:  # it has no memory to share
        return jax.device_put(np.empty(result.array.shape, dtype.numpy), device)
    return jax.numpy.from_dlpack(result, device=device)


def _is_jax(producer: Any) -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and isinstance(producer, jax.Array)


def _takes_results(producer: Any) -> bool:
    namespace = getattr(producer, "__array_namespace__", None)
    return namespace is not None and hasattr(namespace(), "from_dlpack")


def _current_stream(device: int) -> int:
    return cupy_library().stream_getter(device)()


def _through_dlpack(name: str, producer: Any) -> Borrowed:
    kind, number = map(int, producer.__dlpack_device__())
    if kind in (dlpack.CPU, dlpack.CUDA_PINNED):
        device, capsule = None, dlpack.request(producer, None)
    elif kind in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        device = number
        with cuda.backend_for(device).current():
            stream = _current_stream(device) or _LEGACY_STREAM
            capsule = dlpack.request(producer, stream)
    else:
        raise ValueError(
            f"{name} is on DLPack device type {kind}; move it to the host or a CUDA GPU"
        )
    address, view, writable = dlpack.contents(name, capsule)
    return Borrowed(producer, capsule, address, view, device, writable)


def _through_cuda_interface(
    name: str, producer: Any, interface: dict[str, Any]
) -> Borrowed:
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask, which would be lost; pass its data alone")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V":  # the interface has no spelling for bfloat16 or float8
        dtype = getattr(producer, "dtype", dtype)
    shape = tuple(map(int, interface["shape"]))
    view = View.dense(shape, as_dtype(dtype, f"dtype of {name}"))
    if interface.get("strides") is not None:
        view = replace(view, strides=tuple(map(int, interface["strides"])))

    address, read_only = interface["data"]
    backend = cuda.backend_for()
    if view.size:  # an empty array may have no address
        device = backend.cuda.runtime.pointerGetAttributes(address).device
        if device < 0:
            raise ValueError(
                f"{name} points at {address:#x}, unknown to CUDA; pass GPU memory"
            )
        backend = cuda.backend_for(device)
    if (stream := interface.get("stream")) is not None:
        with backend.current():
            order_streams(stream, _current_stream(backend.device))
    return Borrowed(
        producer, interface, address or 0, view, backend.device, not read_only
    )
