"""From the record that kernels fill for a bad index, to the IndexError."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from codegen.ir.steps import IN_OFFSETS, AwaitBounds
from codegen.ir.view import View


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
    call = "in a call with bounds='defer'"
    if fault.position & IN_OFFSETS:
        where = f"{call}, offsets[{fault.position - IN_OFFSETS}]"
        return _offsets_error(where, index, fault.extent)
    where = f"{call}, indices.flat[{fault.position}]"
    return _error(where, index, fault.axis, fault.extent)


def array_at_fault(fault: Fault, step: AwaitBounds) -> View:
    """The one that holds the first bad number."""
    in_offsets = ~fault.earliest & IN_OFFSETS
    return step.offsets if in_offsets and step.offsets else step.indices


def raised_error(
    fault: Fault, step: AwaitBounds, base: int, read: Callable[[int, int], bytes]
) -> IndexError:
    """The error for the first bad index.

    `base` is that of `array_at_fault`, and `read` takes an address and a size.
    """
    indices = array_at_fault(fault, step)
    position = ~fault.earliest % IN_OFFSETS
    at = [int(n) for n in np.unravel_index(position, indices.shape)]
    offset = indices.offset + sum(
        n * s for n, s in zip(at, indices.strides, strict=True)
    )
    data = read(base + offset, indices.dtype.itemsize)
    index = int.from_bytes(data, "little", signed=indices.dtype.kind == "int")
    if (
        ~fault.earliest & IN_OFFSETS
    ):  # then no index is bad, so the record is an offset's
        return _offsets_error(f"offsets{at}", index, fault.extent)
    depth = position % len(step.extents)
    where = f"indices{at}" if at else "indices"
    return _error(where, index, step.first_axis + depth, step.extents[depth])


def _error(where: str, index: int, axis: int, extent: int) -> IndexError:
    valid = f"use -{extent} to {extent - 1}" if extent else "no index is valid there"
    return IndexError(
        f"{where} is {index}, out of range for axis {axis} of length {extent}; {valid},"
        " or pass bounds='drop' or 'clip'"
    )


def _offsets_error(where: str, offset: int, entries: int) -> IndexError:
    is_inside = 0 <= offset <= entries
    wrong = "below the offset before it" if is_inside else "out of range"
    return IndexError(
        f"{where} is {offset}, {wrong}; use offsets from 0 to {entries} that never"
        " decrease, or pass bounds='drop' or 'clip'"
    )
