"""The rules for arguments that come as C numbers, which may be anything."""

from collections.abc import Sequence

from codegen.ir.dtypes import DType
from codegen.ir.many import Many
from codegen.ir.view import MAX_RANK, View, times
from codegen.layout.arithmetic import ceil_div

# Far more than any device holds, and little enough that no sum of offsets overflows.
MAX_SPAN = 1 << 59
SCRATCH_ALIGNMENT = 256


def check_list(name: str, is_given: bool, count: int, most: int) -> None:
    if count < 0 or count > most:
        raise ValueError(f"{name} has {count} entries; use 0 to {most}")
    if count and not is_given:
        raise ValueError(f"{name} is null; pass {count} entries")


def check_given_rank(name: str, rank: int, has_shape: bool) -> None:
    if rank < 0 or rank > MAX_RANK:
        raise ValueError(f"{name} has rank {rank}; use 0 to {MAX_RANK}")
    if rank and not has_shape:
        raise ValueError(f"{name} has rank {rank} and a null shape; pass its extents")


def check_unset(op: str, name: str, is_unset: bool) -> None:
    """For a member of a struct of options that only other ops have."""
    if not is_unset:
        raise ValueError(f"{name} is set, but {op} has no such option; leave it unset")


def scratch_addresses(workspace: int, sizes: Many[int]) -> Many[int]:
    addresses: Many[int] = []
    end = workspace
    for size in sizes:
        addresses.append(ceil_div(end, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT)
        end = addresses[-1] + size
    return addresses


def workspace_bytes_for(sizes: Many[int]) -> int:
    """At any alignment. It is never 0, for which an allocator may give null."""
    return 1 + sum(size + SCRATCH_ALIGNMENT for size in sizes)


def check_workspace(nbytes: int, sizes: Many[int]) -> None:
    needed = workspace_bytes_for(sizes)
    if sizes and nbytes < needed:
        raise ValueError(
            f"workspace_bytes is {nbytes}; this call needs {needed}, as it says when"
            " workspace is null"
        )


def view_in_bytes(
    name: str, shape: Sequence[int], steps: Sequence[int], unit: int, dtype: DType
) -> View:
    """For steps that count `unit` bytes. The call checks the other limits."""
    strides: list[int] = []
    left = MAX_SPAN // unit
    for axis in range(len(shape)):
        extent = shape[axis]
        if extent < 0:
            raise ValueError(
                f"{name} has extent {extent} on axis {axis}; use 0 or more"
            )
        step = steps[axis] if extent > 1 else 0
        reach = times(abs(max(step, -MAX_SPAN - 1)), max(extent - 1, 0))
        if reach > left:
            raise ValueError(
                f"{name} has stride {step} on axis {axis}, too large to address;"
                " strides count items"
            )
        left -= reach
        strides.append(step * unit)
    return View(tuple(shape), tuple(strides), dtype)
