"""The primitives that ops lower to, and the steps that they leave."""

import importlib
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from codegen.ir.dtypes import DType, check_cast
from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Reducing,
    Reduction,
    Selection,
    check_reduction,
    check_updates,
    selected_shape,
)
from codegen.ir.many import Many
from codegen.ir.matrix import Matrix
from codegen.ir.regions import Extension, Region
from codegen.ir.scaling import Scaling, checked_scaling
from codegen.ir.segments import Segments
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.spec import MAX_KERNEL_RANK, Spec
from codegen.ir.steps import AwaitBounds, Launch, Step, check_blocks
from codegen.ir.target import Primitive, Target
from codegen.ir.view import Pointer, View, check_matches

if TYPE_CHECKING:
    import typing_extensions

    AnyTarget = typing_extensions.TypeVar("AnyTarget", bound=Target, default=Any)
else:
    AnyTarget = TypeVar("AnyTarget", bound=Target)


class Strategies(Protocol):
    """A target's `primitives` module. It takes Program's arguments, once checked."""

    plan_copy: Callable[..., None]
    plan_scaled_copy: Callable[..., None]
    plan_regions: Callable[..., None]
    plan_extension: Callable[..., None]
    plan_fill: Callable[..., None]
    plan_slice: Callable[..., None]
    plan_gather: Callable[..., None]
    plan_scatter: Callable[..., None]
    plan_segments: Callable[..., None]
    specs: Callable[[Primitive, Matrix], Iterable[Spec]]


def strategies_of(target: str) -> Strategies:
    """Imported on first use, so that a call waits for no other target's."""
    return importlib.import_module(f"codegen.targets.{target}.primitives")


class Folder(NamedTuple):
    """What a vendored folder holds. It compiles nothing."""

    specs: Container[Spec]
    highest_rank: int  # of those
    served: Container[tuple[Primitive, DType]]
    has_workspace: bool = False  # whether the caller gives scratch memory


@dataclass
class Program(Generic[AnyTarget]):
    """Collects the steps of one call. Slot 0 is the result; the inputs follow."""

    target: AnyTarget
    operands: int  # how many slots the caller's arrays take
    out_is_new: bool = True  # False when a failed call must leave the result unchanged
    op: str = ""  # for messages
    folder: Folder | None = None  # None where any kernel can be compiled
    written: int = 0  # how many slots after the result's are destinations too
    steps: list[Step] = field(default_factory=list)
    scratch_bytes: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # reasons, for `explain`

    def copy(self, dst: View, src: View) -> None:
        """Broadcast `src` into `dst`, with a cast if need be. They must not overlap."""
        check_cast(src.dtype, dst.dtype)
        stretched = src.broadcast_to(dst.shape, "src")
        self.strategies.plan_copy(self, dst, stretched)

    def fill(self, dst: View, value: bytes) -> None:
        """Set every item of `dst` to `value`, the bytes of one item."""
        if len(value) != dst.dtype.itemsize:
            raise ValueError(f"value has {len(value)} bytes; pass one {dst.dtype}")
        self.strategies.plan_fill(self, dst, value)

    def slice(self, out: View, x: View, subscript: Subscript) -> None:
        """A copy of a slice, for which a target may have kernels of its own."""
        slicing = resolve_slice(x.shape, subscript)
        check_matches("out", out, slicing.shape, x.dtype)
        self.strategies.plan_slice(self, out, x, subscript)

    def copy_scaled(self, dst: View, src: View, scaling: Scaling) -> None:
        """`copy`, with a scale and a bias if they are given."""
        if not scaling.is_given:
            self.copy(dst, src)
            return
        stretched = src.broadcast_to(dst.shape, "src")
        checked = checked_scaling(scaling, dst.shape, src.dtype, dst.dtype)
        self.strategies.plan_scaled_copy(self, dst, stretched, checked)

    def copy_regions(self, regions: Many[Region]) -> None:
        """Many copies in few launches. No destination may overlap another view."""
        for region in regions:
            if region.src.dtype != region.dst.dtype:
                check_cast(region.src.dtype, region.dst.dtype)
            check_matches("a source", region.src, region.dst.shape, region.src.dtype)
        self.strategies.plan_regions(self, regions)

    def extend(self, out: View, x: View, extension: Extension) -> None:
        """As pad, or roll."""
        self.strategies.plan_extension(self, out, x, extension)

    def gather(
        self,
        out: View,
        x: View,
        indices: View,
        batch_dims: int = 0,
        bounds: Bounds | str = Bounds.RAISE,
    ) -> None:
        """As gather_nd."""
        selection = Selection(
            indices, IndexForm.TUPLES, batch_dims, Bounds(bounds), Negative.WRAP
        )
        shape = selected_shape(x, selection)
        check_matches("out", out, shape, x.dtype)
        self.take(out, x, selection, Scaling(None, None))

    def take(self, out: View, x: View, selection: Selection, scaling: Scaling) -> None:
        """Any gather. It casts if the dtypes differ."""
        shape = selected_shape(x, selection)
        check_matches("out", out, shape, out.dtype)
        check_cast(x.dtype, out.dtype)
        checked = checked_scaling(scaling, shape, x.dtype, out.dtype)
        self.strategies.plan_gather(self, out, x, selection, checked)

    def scatter(
        self,
        out: View,
        x: View,
        indices: View,
        updates: View,
        reduce: Reduction | str = Reduction.SET,
        bounds: Bounds | str = Bounds.RAISE,
        deterministic: bool = False,
    ) -> None:
        """As scatter_nd. `out == x` works in place."""
        selection = Selection(
            indices, IndexForm.TUPLES, 0, Bounds(bounds), Negative.WRAP
        )
        reducing = Reducing(Reduction(reduce), True, deterministic)
        self.put(out, x, selection, updates, reducing, Scaling(None, None))

    def put(
        self,
        out: View,
        x: View,
        selection: Selection,
        updates: View,
        reducing: Reducing,
        scaling: Scaling,
    ) -> None:
        """Any scatter. It is the updates that are scaled."""
        check_matches("out", out, x.shape, x.dtype)
        check_reduction(reducing.reduce, x.dtype)
        check_updates(updates.dtype, x.dtype, reducing.reduce)
        shape = selected_shape(x, selection)
        rows = updates.broadcast_to(shape, "updates")
        checked = checked_scaling(scaling, shape, updates.dtype, x.dtype)
        self.strategies.plan_scatter(self, out, x, selection, rows, reducing, checked)

    def reduce_segments(self, out: View, x: View, segments: Segments) -> None:
        """As segment_reduce."""
        self.strategies.plan_segments(self, out, x, segments)

    # The C++ planner has its own form of the rest, in templates/host/program.h.

    @property
    def strategies(self) -> Strategies:
        return strategies_of(self.target.name)

    @property
    def has_scratch(self) -> bool:
        return self.folder is None or self.folder.has_workspace

    @property
    def highest_rank(self) -> int:
        return self.folder.highest_rank if self.folder else MAX_KERNEL_RANK

    def has(self, spec: Spec) -> bool:
        return self.folder is None or spec in self.folder.specs

    def serves(self, primitive: Primitive, dtype: DType) -> bool:
        """Whether the filters of the build kept this dtype for the primitive."""
        return self.folder is None or (primitive, dtype) in self.folder.served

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
        check_blocks(blocks)
        if blocks:
            self.steps.append(Launch(spec, blocks, pointers, fields))

    def await_bounds(
        self,
        indices: View,
        extents: Sequence[int],
        axis: int,
        offsets: View | None = None,
    ) -> None:
        self.steps.append(AwaitBounds(indices, tuple(extents), axis, offsets))

    def mark(self) -> int:
        return len(self.steps)

    def rewind(self, mark: int) -> None:
        """Drop the steps since `mark`."""
        del self.steps[mark:]

    @property
    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    @property
    def waits(self) -> bool:
        return any(isinstance(step, AwaitBounds) for step in self.steps)
