"""What planning a call produces: launches over numbered buffers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from codegen.ir.dtypes import DType
from codegen.ir.spec import Spec
from codegen.ir.view import Pointer, View

# The record in which kernels report a bad index. It is always a call's last buffer.
FAULT_RECORD = Pointer(slot=-1)
FAULT_RECORD_BYTES = 56
MAX_BLOCKS = 2**31 - 1


@dataclass(frozen=True)
class Target:
    """What a plan may depend on besides the call."""

    name: str = "cuda"
    multiprocessors: int = 132
    platform: Any = None  # an AscendPlatform, when `name` is "ascend"
    # Verification lowers these, to reach a kernel with small arrays.
    cached_bytes: int = 8 << 20  # what surely stays in L2 while other data streams by
    tuned_from_bytes: int = 32 << 10  # less is all launch time: not worth a compile
    min_offset_bits: int = 32
    min_rank: int = 0  # of kernels that count their axes; 0 leaves it to the planner


@dataclass(frozen=True)
class Launch:
    spec: Spec
    blocks: int
    pointers: tuple[Pointer, ...]  # one for each of spec.buffers
    fields: Mapping[str, Any]  # the values of spec.params


@dataclass(frozen=True)
class AwaitBounds:
    """Wait for the launches so far, and raise if one reported a bad index."""

    indices: View
    extents: tuple[int, ...]  # of the indexed axes
    first_axis: int


@dataclass(frozen=True)
class SortKeys:
    """Write the stable sorting order of `keys` to `order`; both are dense and 1-D."""

    keys: View
    order: View


Step = Launch | AwaitBounds | SortKeys


@dataclass
class Program:
    """Collects the steps of one call. Slot 0 is the result; the inputs follow."""

    target: Target
    operands: int  # how many slots the caller's arrays take
    out_is_new: bool = True  # False when a failed call must leave the result unchanged
    steps: list[Step] = field(default_factory=list)
    scratch_bytes: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # reasons, for `explain`

    @property
    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    @property
    def waits(self) -> bool:
        return any(isinstance(step, AwaitBounds) for step in self.steps)

    @property
    def sorts(self) -> bool:
        return any(isinstance(step, SortKeys) for step in self.steps)

    def scratch(self, shape: Sequence[int], dtype: DType) -> View:
        """A dense, uninitialised array that lives for the call."""
        slot = self.operands + len(self.scratch_bytes)
        view = replace(View.dense(shape, dtype), slot=slot)
        self.scratch_bytes.append(view.nbytes)
        return view

    def launch(
        self, spec: Spec, blocks: int, *pointers: Pointer, **fields: Any
    ) -> None:
        """Add a launch on a one-dimensional grid. No blocks means no launch."""
        if len(pointers) != len(spec.buffers):
            raise TypeError(f"{spec.name} takes a pointer for each of {spec.buffers}")
        if blocks > MAX_BLOCKS:
            raise ValueError(
                f"the call needs {blocks} blocks and a grid holds {MAX_BLOCKS};"
                " split it along its first axis"
            )
        if blocks:
            self.steps.append(Launch(spec, blocks, pointers, fields))
