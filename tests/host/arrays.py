"""Calls the C++ entry points on NumPy arrays, and runs their launches on the shim."""

import numpy as np

from codegen.backends.base import Region
from codegen.ir.steps import FAULT_RECORD_BYTES
from scripts.benchmark.cxx_library import view_at
from tests.host.library import run


def view_of(array):
    strides = [stride // array.itemsize for stride in array.strides]
    return view_at(array.ctypes.data, array.dtype, array.shape, strides)


def execute(library, op, out, *inputs, **options):
    """The call's outcome, or that of check_bounds if it finds a bad index."""
    record = np.zeros(FAULT_RECORD_BYTES // 8, np.uint64)
    views = map(view_of, (out, *inputs))
    outcome = library.call(op, *views, fault=record.ctypes.data, **options)
    assert not (outcome.code and outcome.launches), "a refused call launched"
    memory = [
        Region(*np.lib.array_utils.byte_bounds(array), array is out or array is record)
        for array in (out, record, *inputs)
    ]
    for launch in outcome.launches:
        run(launch, memory)
    bounds = library.check_bounds(record)
    return bounds if bounds.code else outcome
