"""Runs a program on a backend that works in host memory."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.backends.base import HostBackend, Region
from codegen.frameworks.numpy_arrays import aligned_bytes
from codegen.ir.dtypes import UINT64
from codegen.ir.program import Program
from codegen.ir.scalar import with_each
from codegen.ir.steps import Launch
from codegen.ir.view import Pointer, View
from codegen.runtime import faults
from codegen.runtime.deferred import HOST_RECORD


def array_at(address: int, view: View, dtype: Any = None) -> NDArray[Any]:
    """The view whose first item is at `address`. The caller keeps the memory alive."""
    begin, end = view.span
    memory: Any = (ctypes.c_char * (end - begin)).from_address(
        address - view.offset + begin
    )
    dtype = dtype or view.dtype.numpy
    return np.ndarray(view.shape, dtype, memory, view.offset - begin, view.strides)


def run_on_host(
    backend: HostBackend,
    program: Program,
    views: Sequence[View],
    addresses: Sequence[int],
    record: NDArray[np.uint64] = HOST_RECORD,
    allocate: Callable[[int], NDArray[np.uint8]] = aligned_bytes,
) -> None:
    """`views` and `addresses` give the result, then each input; `allocate`, scratch."""
    bases = [at - view.offset for view, at in zip(views, addresses, strict=True)]
    memory = [
        Region(
            base + view.span[0], base + view.span[1], writable=slot <= program.written
        )
        for slot, (view, base) in enumerate(zip(views, bases, strict=True))
    ]
    if program.waits:
        record = np.zeros_like(record)
    elif backend.deferred_record:
        record = array_at(backend.deferred_record, View.dense(record.shape, UINT64))
    owned: list[NDArray[Any]] = [*map(allocate, program.scratch_bytes), record]
    for array in owned:
        bases.append(array.ctypes.data)
        memory.append(Region(bases[-1], bases[-1] + array.nbytes, writable=True))

    def address(pointer: Pointer) -> int:
        return bases[pointer.slot] + pointer.offset

    for step in program.steps:
        if isinstance(step, Launch):
            placed = replace(step, fields=with_each(Pointer, address, step.fields))
            backend.launch(placed, [*map(address, step.pointers)], memory)
        elif fault := faults.parse(record.tobytes()):
            base = bases[faults.array_at_fault(fault, step).slot]
            raise faults.raised_error(fault, step, base, ctypes.string_at)
