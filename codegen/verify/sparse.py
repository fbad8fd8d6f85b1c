"""Memory that takes room only where it is touched, for arrays that span gigabytes."""

import contextlib
import mmap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.view import ALIGNMENT, View

_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)  # Python names it from 3.13


def sparse_bytes(size: int) -> NDArray[np.uint8]:
    """Zeros that take memory only where they are written."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
    # A huge page would take 2 MiB for each row. Not every system has them.
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.uint8)


@contextlib.contextmanager
def spread_out(items: NDArray[Any], layout: View) -> Iterator[int]:
    """Move `items` to where `layout` has them, and back. Gives the first's address."""
    begin, end = layout.span
    start = begin - begin % ALIGNMENT
    memory, first = sparse_bytes(end - start), layout.offset - start
    spread = np.ndarray(layout.shape, items.dtype, memory, first, layout.strides)
    spread[...] = items
    try:
        yield memory.ctypes.data + first
    finally:
        items[...] = spread


def can_reserve(sizes: Sequence[int]) -> bool:
    """Not under `ulimit -v`, nor where the system never overcommits."""
    try:
        return bool([sparse_bytes(size) for size in sizes])
    except OSError:
        return False
