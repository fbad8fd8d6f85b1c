"""What a planned call does, one step after another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from codegen.ir.spec import Spec
from codegen.ir.view import Pointer, View

# The record in which kernels report a bad index. It is always a call's last buffer.
FAULT_RECORD = Pointer(slot=-1)
FAULT_RECORD_BYTES = 56
IN_OFFSETS = 1 << 62  # as kInOffsets in fault.h
MAX_BLOCKS = 2**31 - 1


@dataclass(frozen=True)
class Launch:
    spec: Spec
    blocks: int
    pointers: tuple[Pointer, ...]  # one for each of spec.buffers
    fields: Mapping[str, Any]  # the values of spec.params

    @property
    def pool_bytes(self) -> int:
        """Its dynamic shared memory."""
        return int(self.fields["pool_bytes"]) if self.spec.has_pool else 0


@dataclass(frozen=True)
class AwaitBounds:
    """Wait for the launches so far, and raise if one reported a bad index."""

    indices: View
    extents: tuple[int, ...]  # of the indexed axes
    first_axis: int
    offsets: View | None = None  # of segments, which may be bad too


Step = Launch | AwaitBounds


def pointers_of(launch: Launch) -> list[Pointer]:
    """With those that lie in its parameters."""
    inner = launch.spec.params.pointers_in(launch.fields)
    return [*launch.pointers, *(pointer for _, pointer in inner)]


def check_blocks(blocks: int) -> None:
    if blocks > MAX_BLOCKS:
        raise ValueError(
            f"the call needs {blocks} blocks and a grid holds {MAX_BLOCKS};"
            " split it along its first axis"
        )
