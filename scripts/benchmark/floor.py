"""The memory floor: the fewest bytes a call moves, at the speed of a plain copy."""

import math
from typing import Any

import torch

from scripts.benchmark.timing import seconds_per_call
from scripts.benchmark.workload import Workload, row_numbers

SECTOR = 32


def copy_bandwidth() -> float:
    """Bytes read and written per second."""
    source = torch.randn(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / seconds_per_call(lambda: target.copy_(source)))


def floor_bytes(work: Workload, expected: Any) -> int:
    if work.op == "strided_slice":
        parts = [_window_bytes(work), expected.nbytes]
    elif work.op == "copy":
        parts = [_window_bytes(work), getattr(work.src, "nbytes", 0)]
    elif work.op == "gather_nd":
        parts = [work.indices.nbytes, _picked_bytes(work), expected.nbytes]
    elif work.op == "scatter_nd_add":
        parts = [work.indices.nbytes, 2 * _picked_bytes(work), work.src.nbytes]
    else:
        parts = [work.x.nbytes, expected.nbytes]
    return int(sum(parts))


def _window_bytes(work: Workload) -> int:
    """The sectors that the slice of x touches. One written in part is read first."""
    items, per_sector = work.x.numel(), SECTOR // work.x.element_size()
    used = torch.zeros(
        items + -items % per_sector, dtype=torch.bool, device=work.x.device
    )
    used[:items].view(work.x.shape)[work.forward_slices()[0]] = True
    touched = int(used.view(-1, per_sector).any(1).sum())
    partly = touched - int(used.view(-1, per_sector).all(1).sum())
    return SECTOR * (touched + partly * work.writes_x)


def _picked_bytes(work: Workload) -> int:
    """The sectors of the rows of x that are indexed, each counted once."""
    row_bytes = work.x.nbytes // math.prod(work.indexed_extents)
    starts = row_numbers(work.indices.long(), work.indexed_extents).unique() * row_bytes
    first, last = starts // SECTOR, (starts + row_bytes - 1) // SECTOR
    return SECTOR * int((last - first + 1).sum() - (first[1:] == last[:-1]).sum())
