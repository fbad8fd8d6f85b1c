"""The bad indices that calls with bounds="defer" have left behind."""

import threading

from codegen.backends import cuda
from codegen.ir.steps import FAULT_RECORD_BYTES
from codegen.runtime import faults
from codegen.runtime.host_program import DEFERRED_RECORD

_taking = threading.Lock()


def take_error() -> IndexError | None:
    """Wait for every device in use, and clear all records."""
    with _taking:
        found = [faults.parse(DEFERRED_RECORD.tobytes())]
        if found[0]:
            DEFERRED_RECORD[:] = 0
        for backend in cuda.backends_in_use():
            record = backend.deferred_record
            with backend.current():
                backend.cuda.runtime.deviceSynchronize()
                found.append(faults.parse(backend.read(record, FAULT_RECORD_BYTES, 0)))
                if found[-1]:
                    backend.clear(record, FAULT_RECORD_BYTES, 0)
                    backend.cuda.runtime.deviceSynchronize()
    return next((faults.deferred_error(fault) for fault in found if fault), None)
