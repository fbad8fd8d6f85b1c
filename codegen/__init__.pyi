# Written by `python -m scripts.stub`. Do not edit.
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

from codegen._version import __version__
from codegen.backends.ascend_model import AscendModel
from codegen.backends.base import Backend, CompileError, KernelTrap, MissingToolError
from codegen.explainer.explanation import explain
from codegen.frameworks.pytorch.dropin.block import accelerate
from codegen.runtime.api import check_bounds
from codegen.targets.ascend.tiling.hardware import AscendPlatform
from codegen.targets.ascend.tiling.slice_plan import plan_ascend_slice

__all__ = [
    "AscendModel",
    "AscendPlatform",
    "CompileError",
    "KernelTrap",
    "MissingToolError",
    "__version__",
    "accelerate",
    "check_bounds",
    "concat",
    "contiguous",
    "copy",
    "copy_many",
    "explain",
    "flip",
    "gather_nd",
    "index_reduce",
    "pad",
    "plan_ascend_slice",
    "put_along_axis",
    "roll",
    "scatter_nd",
    "scatter_nd_add",
    "segment_reduce",
    "stack",
    "strided_slice",
    "take",
    "take_along_axis",
    "tile",
]

def concat(
    arrays: Any,
    axis: SupportsIndex | None = 0,
    *,
    dtype: Any = None,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`arrays` joined along `axis` as `numpy.concatenate` does; with None, flattened.

    They must have one dtype, unless `dtype` is given to cast them to.
    """

def contiguous(
    x: Any,
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    *,
    scale: Any = None,
    bias: Any = None,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A dense copy of `x` in C or Fortran order: `cast(x * scale + bias)`, if given."""

def copy(
    dst: Any,
    src: Any,
    *,
    scale: Any = None,
    bias: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """Store `cast(src * scale + bias)` in `dst`, and return it. Each may be a number,
    or an array that broadcasts.
    """

def copy_many(dsts: Any, srcs: Any, *, backend: str | Backend | None = None) -> None:
    """`copy(dst, src)` for each pair, as if every source were read first."""

def flip(
    x: Any,
    axis: SupportsIndex | Iterable[SupportsIndex] | None = None,
    *,
    dtype: Any = None,
    scale: Any = None,
    bias: Any = None,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`cast(numpy.flip(x, axis) * scale + bias)`, as a dense array in C order."""

def gather_nd(
    x: Any,
    indices: Any,
    batch_dims: SupportsIndex = 0,
    *,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """The slices of `x` that the tuples along the last axis of `indices` select.

    The first `batch_dims` axes of both are walked together.
    """

def index_reduce(
    x: Any,
    indices: Any,
    updates: Any,
    axis: SupportsIndex = 0,
    reduce: Literal["set", "add", "mul", "min", "max", "mean"] = "add",
    *,
    scale: Any = None,
    include_self: bool = True,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    deterministic: bool = False,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A copy of `x` with `updates`, times `scale`, reduced into slices across `axis`.

    It is the inverse of `take`, to whose shape `updates` broadcasts. `out=x` works in
    place.
    """

def pad(
    x: Any,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "symmetric", "wrap"] = "constant",
    *,
    constant_values: complex = 0,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`x` with borders of `pad_width` before and after each axis, as `numpy.pad` does.

    `mode` is "constant", "edge", "reflect", "symmetric" or "wrap". Only the first reads
    `constant_values`, which is one number.
    """

def put_along_axis(
    x: Any,
    indices: Any,
    updates: Any,
    axis: SupportsIndex = -1,
    reduce: Literal["set", "add", "mul", "min", "max", "mean"] = "set",
    *,
    include_self: bool = True,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    deterministic: bool = False,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A copy of `x` with each update reduced into the item that its index selects.

    It is the inverse of `take_along_axis`, to whose shape `updates` broadcasts. `out=x`
    works in place.
    """

def roll(
    x: Any,
    shift: SupportsIndex | Iterable[SupportsIndex],
    axis: SupportsIndex | Iterable[SupportsIndex] | None = None,
    *,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`x` shifted by `shift` along `axis`, wrapping around, as `numpy.roll` does.

    Each may be several numbers. With no `axis`, the items move along their C order.
    """

def scatter_nd(
    x: Any,
    indices: Any,
    updates: Any,
    reduce: Literal["set", "add", "mul", "min", "max", "mean"] = "set",
    *,
    include_self: bool = True,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    deterministic: bool = False,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A copy of `x` with `updates` reduced into the slices that `indices` select.

    `out=x` scatters in place.
    """

def scatter_nd_add(
    x: Any,
    indices: Any,
    updates: Any,
    *,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    deterministic: bool = False,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`scatter_nd` with `reduce="add"`."""

def segment_reduce(
    x: Any,
    offsets: Any,
    reduce: Literal["set", "add", "mul", "min", "max", "mean"] = "add",
    *,
    indices: Any = None,
    weights: Any = None,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A row for each segment, which reduces `weights[j] * x[indices[j]]`.

    Segment `s` has `j` from `offsets[s]` to before `offsets[s + 1]`. With no `indices`
    it takes `x[j]`. An empty segment gives 0.
    """

def stack(
    arrays: Any,
    axis: SupportsIndex = 0,
    *,
    dtype: Any = None,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`arrays`, all of one shape, joined along a new `axis` as `numpy.stack` does.

    They must have one dtype, unless `dtype` is given to cast them to.
    """

def strided_slice(
    x: Any,
    begin: Iterable[SupportsIndex],
    end: Iterable[SupportsIndex],
    strides: Iterable[SupportsIndex] | None = None,
    begin_mask: SupportsIndex = 0,
    end_mask: SupportsIndex = 0,
    ellipsis_mask: SupportsIndex = 0,
    new_axis_mask: SupportsIndex = 0,
    shrink_axis_mask: SupportsIndex = 0,
    *,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """A dense copy of `x[begin[0]:end[0]:strides[0], ...]`.

    Bit i of a mask changes entry i: it ignores its begin or its end, or makes it an
    ellipsis, a new axis, or the single index `begin[i]`.
    """

def take(
    x: Any,
    indices: Any,
    axis: SupportsIndex | None = None,
    *,
    dtype: Any = None,
    scale: Any = None,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """The slices of `x` across `axis` that `indices` select, as numpy.take.

    They are multiplied by `scale` and cast to `dtype` on the way.
    """

def take_along_axis(
    x: Any,
    indices: Any,
    axis: SupportsIndex = -1,
    *,
    bounds: Literal["raise", "defer", "drop", "clip"] = "raise",
    negative: Literal["wrap", "skip"] = "wrap",
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """The item of `x` along `axis` that each index selects, as numpy.take_along_axis.

    `indices` has as many axes as `x`, and the two broadcast along all the others.
    """

def tile(
    x: Any,
    reps: SupportsIndex | Iterable[SupportsIndex],
    dtype: Any = None,
    order: Literal["C", "F"] = "C",
    *,
    out: Any = None,
    backend: str | Backend | None = None,
) -> Any:
    """`x` repeated along each axis as `numpy.tile` does, cast to `dtype` if given."""
