"""The bad indices that served calls have met. `check_bounds` has records of its own."""

import ctypes
import os
from typing import NamedTuple

import torch

from codegen.backends import cuda
from codegen.backends.locks import fork_safe_lock
from codegen.ir.steps import FAULT_RECORD_BYTES
from codegen.runtime import faults


class Watch(NamedTuple):
    """The calls that share a record."""

    op: str
    device: int | None  # None for the host
    unsigned_bits: int  # of indices that are read as unsigned; 0 if negative ones wrap


_Record = ctypes.c_uint64 * (FAULT_RECORD_BYTES // 8)

# In host memory, which kernels write directly, so a look costs no wait. None is ever
# freed, since captured graphs hold their addresses.
_records: dict[Watch, ctypes.Array[ctypes.c_uint64]] = {}
_flags: list[ctypes.c_uint64] = []  # the field `seen` of each
_lock = fork_safe_lock()


def record_of(watch: Watch) -> int:
    with _lock:
        if watch not in _records:
            if watch.device is None:
                record = _Record()
            else:
                mapped = cuda.backend_for(watch.device).take_host_record()
                record = _Record.from_address(mapped)
            _records[watch] = record
            _flags.append(ctypes.c_uint64.from_buffer(record))
        return ctypes.addressof(_records[watch])


def raise_if_seen() -> None:
    """It waits only once it has an error to raise."""
    if any(_flags):
        wait_and_raise()


def wait_and_raise() -> None:
    """During the capture of a CUDA graph, which a wait would end, errors are kept.

    Over PCIe a kernel's atomic can undo the host's store, so a record is cleared only
    after its kernels have ended. One bad call then also gives one error.
    """
    with _lock:
        devices = {watch.device for watch in _records} - {None}
        if devices and torch.cuda.is_current_stream_capturing():
            return
        for device in devices:
            torch.cuda.synchronize(device)
        reports = []
        for watch, record in _records.items():
            if record[0] and (fault := faults.parse(bytes(record))):
                reports.append(_report(watch, fault))
                for field in range(len(record)):  # `earliest` last, as fault.h asks
                    record[field] = 0
    if reports:
        raise IndexError(
            f"{'; '.join(reports)}. codegen.accelerate() does not wait for the GPU, so"
            " the call came before this line; it gathered zeros or skipped the update"
        )


def _report(watch: Watch, fault: faults.Fault) -> str:
    bits = watch.unsigned_bits or 64
    index = fault.bits - (fault.bits >> (bits - 1) << bits)
    lowest = 0 if watch.unsigned_bits else -fault.extent
    return (
        f"{watch.op} got index {index}, out of range for a dimension of size"
        f" {fault.extent} (use {lowest} to {fault.extent - 1})"
    )


def _leave_the_parent() -> None:
    """A child can neither wait for its parent's GPU nor read its mapped memory."""
    for watch in [watch for watch in _records if watch.device is not None]:
        del _records[watch]
    _flags[:] = map(ctypes.c_uint64.from_buffer, _records.values())


os.register_at_fork(after_in_child=_leave_the_parent)
