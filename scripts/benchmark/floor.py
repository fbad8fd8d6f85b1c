"""The memory floor: the fewest bytes a call moves, at the speed of a plain copy."""

import math
from typing import Any

import torch

from scripts.benchmark.jobs import Job, random_tensor, row_numbers
from scripts.benchmark.timing import seconds_per_call

SECTOR = 32


def copy_bandwidth() -> float:
    """Bytes read and written per second."""
    source = random_tensor([1 << 28], "float32")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / seconds_per_call(lambda: target.copy_(source)))


def floor_bytes(job: Job, expected: Any) -> int:
    if job.op == "strided_slice":
        parts = [_window_bytes(job), expected.nbytes]
    elif job.op == "copy":
        parts = [_window_bytes(job), getattr(job.src, "nbytes", 0)]
    elif job.op == "gather_nd":
        parts = [job.indices.nbytes, _picked_bytes(job), expected.nbytes]
    elif job.op == "scatter_nd_add":
        parts = [job.indices.nbytes, 2 * _picked_bytes(job), job.src.nbytes]
    else:
        parts = [job.x.nbytes, expected.nbytes]
    return int(sum(parts))


def _window_bytes(job: Job) -> int:
    """The sectors that the slice of x touches. One written in part is read first."""
    items, per_sector = job.x.numel(), SECTOR // job.x.element_size()
    used = torch.zeros(items + -items % per_sector, dtype=torch.bool, device="cuda")
    used[:items].view(job.x.shape)[job.forward_slices()[0]] = True
    touched = int(used.view(-1, per_sector).any(1).sum())
    partly = touched - int(used.view(-1, per_sector).all(1).sum())
    return SECTOR * (touched + partly * job.writes_x)


def _picked_bytes(job: Job) -> int:
    """The sectors of the rows of x that are indexed, each counted once."""
    row_bytes = job.x.nbytes // math.prod(job.indexed_extents)
    starts = row_numbers(job.indices.long(), job.indexed_extents).unique() * row_bytes
    first, last = starts // SECTOR, (starts + row_bytes - 1) // SECTOR
    return SECTOR * int((last - first + 1).sum() - (first[1:] == last[:-1]).sum())
