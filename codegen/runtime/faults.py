"""From the record that kernels fill for a bad index, to the IndexError."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from codegen.ir.steps import AwaitBounds


class Fault(NamedTuple):
    """The struct of fault.h."""

    seen: int
    position: int
    bits: int
    is_signed: int
    axis: int
    extent: int
    earliest: int


def parse(record: bytes) -> Fault | None:
    fault = Fault(*struct.unpack("<7Q", record))
    return fault if fault.seen else None


def deferred_error(fault: Fault) -> IndexError:
    """The array may be gone by now, so this uses only what the kernel recorded."""
    negative = fault.is_signed and fault.bits >> 63
    index = fault.bits - (1 << 64 if negative else 0)
    where = f"in a call with bounds='defer', indices.flat[{fault.position}]"
    return _error(where, index, fault.axis, fault.extent)


def raised_error(
    fault: Fault, step: AwaitBounds, base: int, read: Callable[[int, int], bytes]
) -> IndexError:
    """The error for the first bad index. `read` takes an address and a size."""
    indices = step.indices
    position = 2**64 - 1 - fault.earliest
    at = [int(n) for n in np.unravel_index(position, indices.shape)]
    offset = indices.offset + sum(
        n * s for n, s in zip(at, indices.strides, strict=True)
    )
    data = read(base + offset, indices.dtype.itemsize)
    index = int.from_bytes(data, "little", signed=indices.dtype.kind == "int")
    depth = position % len(step.extents)
    where = f"indices{at}" if at else "indices"
    return _error(where, index, step.first_axis + depth, step.extents[depth])


def _error(where: str, index: int, axis: int, extent: int) -> IndexError:
    valid = f"use -{extent} to {extent - 1}" if extent else "no index is valid there"
    return IndexError(
        f"{where} is {index}, out of range for axis {axis} of length {extent}; {valid},"
        " or pass bounds='drop' or 'clip'"
    )
