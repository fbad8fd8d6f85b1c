"""The few calls of the CUDA driver that CuPy does not offer."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from typing import Any

from codegen.backends import nvrtc

_RELAXED_CAPTURE = 2  # CU_STREAM_CAPTURE_MODE_RELAXED
_MAX_DYNAMIC_SHARED = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_PORTABLE_AND_MAPPED = 3  # CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def check(status: int) -> None:
    if status:
        raise nvrtc.cupy_module().cuda.driver.CUDADriverError(status)


def address_of(function: str) -> int:
    return ctypes.cast(_library()[function], ctypes.c_void_p).value or 0


def _handle_from(function: str, *arguments: Any) -> int:
    handle = ctypes.c_void_p()
    check(_library()[function](ctypes.byref(handle), *arguments))
    return handle.value or 0


def load_library(image: bytes) -> int:
    """Unlike a module, it belongs to no context, so its kernels run in any."""
    return _handle_from("cuLibraryLoadData", image, None, None, 0, None, None, 0)


def kernel_in(library: int, name: str) -> int:
    kernel = _handle_from("cuLibraryGetKernel", ctypes.c_void_p(library), name.encode())
    _handle_from("cuKernelGetFunction", ctypes.c_void_p(kernel))  # loads it now
    return kernel


def allow_shared_bytes(kernel: int, device: int, size: int) -> None:
    """Without this, a launch may ask for 48 KiB."""
    allow = _library().cuKernelSetAttribute
    check(allow(_MAX_DYNAMIC_SHARED, size, ctypes.c_void_p(kernel), device))


def mapped_host_memory(size: int) -> int:
    """Kernels reach it at the same address. It is never freed."""
    return _handle_from("cuMemHostAlloc", ctypes.c_size_t(size), _PORTABLE_AND_MAPPED)


def context_device() -> int | None:
    """The device of the calling thread's context, if it has one."""
    device = ctypes.c_int()
    return None if _library().cuCtxGetDevice(ctypes.byref(device)) else device.value


@functools.cache
def _primary_context(device: int) -> int:
    check(_library().cuInit(0))
    return _handle_from("cuDevicePrimaryCtxRetain", device)


@contextlib.contextmanager
def in_primary_context(device: int) -> Iterator[None]:
    """It opens no other device, as going back through the runtime would."""
    primary = _primary_context(device)
    previous = _handle_from("cuCtxGetCurrent")
    check(_library().cuCtxSetCurrent(ctypes.c_void_p(primary)))
    try:
        yield
    finally:
        # To the runtime, a thread with no context is in that of device 0 already.
        if previous or device:
            check(_library().cuCtxSetCurrent(ctypes.c_void_p(previous)))


@contextlib.contextmanager
def outside_capture() -> Iterator[None]:
    """Allow one-time set-up during the capture of a CUDA graph, unrecorded."""
    mode = ctypes.c_int(_RELAXED_CAPTURE)
    _library().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
    try:
        yield
    finally:
        _library().cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
