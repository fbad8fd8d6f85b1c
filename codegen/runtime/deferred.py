"""The bad indices that calls with bounds="defer" have left behind."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from codegen.backends.locks import fork_safe_lock
from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.library import Library
from codegen.frameworks.pytorch.tensors import torch_library
from codegen.frameworks.streams import refuse_in_capture
from codegen.ir.steps import FAULT_RECORD_BYTES
from codegen.runtime import faults

HOST_RECORD = np.zeros(FAULT_RECORD_BYTES // 8, np.uint64)
_EARLIEST = 8 * faults.Fault._fields.index("earliest")

_taking = fork_safe_lock()
_of_the_parent: list[Any] = []  # backends, which a forked child cannot use


def take_error() -> IndexError | None:
    """Wait for every device in use, and clear all records."""
    backends = [backend for backend in _backends() if backend not in _of_the_parent]
    for backend in backends:
        for library in _libraries_on_gpus():
            stream = library.stream_getter(backend.device)()
            refuse_in_capture(stream, "check_bounds()", "call it after a replay")
    with _taking:
        found = [_take(HOST_RECORD.ctypes.data, ctypes.string_at, _clear_on_host)]
        found += map(_take_from_device, backends)
    return next((faults.deferred_error(fault) for fault in found if fault), None)


def _take(
    record: int, read: Callable[[int, int], bytes], clear: Callable[[int, int], None]
) -> faults.Fault | None:
    """Another thread's kernels may be running; fault.h says what is safe then."""
    if not faults.parse(read(record, FAULT_RECORD_BYTES)):
        return None
    fault = faults.parse(read(record, FAULT_RECORD_BYTES))
    clear(record, _EARLIEST)
    clear(record + _EARLIEST, FAULT_RECORD_BYTES - _EARLIEST)
    return fault


def _clear_on_host(address: int, size: int) -> None:
    ctypes.memset(address, 0, size)


def _take_from_device(backend: Any) -> faults.Fault | None:
    read, clear = (
        functools.partial(f, stream=0) for f in (backend.read, backend.clear)
    )
    with backend.current():
        backend.cuda.runtime.deviceSynchronize()
        if fault := _take(backend.deferred_record, read, clear):
            backend.cuda.runtime.deviceSynchronize()
    return fault


def _backends() -> list[Any]:
    """There are none unless a call has imported their module."""
    in_use = getattr(sys.modules.get("codegen.backends.cuda"), "backends_in_use", list)
    return in_use()


def _libraries_on_gpus() -> list[Library]:
    torch = sys.modules.get("torch")
    uses_torch = torch is not None and torch.cuda.is_initialized()
    return [cupy_library(), torch_library()] if uses_torch else [cupy_library()]


def _leave_the_parent() -> None:
    _of_the_parent[:] = _backends()
    HOST_RECORD[:] = 0


os.register_at_fork(after_in_child=_leave_the_parent)
