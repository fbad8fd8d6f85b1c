"""The public functions. docs/ops.md holds the policies that they share."""

from collections.abc import Sequence
from operator import index
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from codegen.ir.dtypes import DType, as_dtype
from codegen.plan.slicing import Masks, as_integer, as_integers
from codegen.runtime.call import call

if TYPE_CHECKING:
    from codegen.backends.ascend_model import AscendModel

Array: TypeAlias = Any
BackendChoice: TypeAlias = "Literal['cuda', 'cpu', 'ascend-model'] | AscendModel | None"
Bounds: TypeAlias = Literal["raise", "defer", "drop", "clip"]
Order: TypeAlias = Literal["C", "F"]


def contiguous(
    x: Array,
    dtype: Any = None,
    order: Order = "C",
    *,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """A dense copy of `x` in C or Fortran order, cast to `dtype` if one is given."""
    return call(
        "contiguous", (x,), out, backend, dtype=_cast(dtype), order=_order(order)
    )


def copy(dst: Array, src: Any, *, backend: BackendChoice = None) -> Array:
    """Write `src`, a scalar or an array that broadcasts, into `dst` with a cast. Returns `dst`."""
    if dst is None:
        raise TypeError("dst is None; pass the array to write into")
    return call("copy", (src,), dst, backend)


def strided_slice(
    x: Array,
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int] | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """A dense copy of `x[begin[0]:end[0]:strides[0], ...]`.

    Bit i of a mask changes entry i: it ignores its begin or its end, or makes it an
    ellipsis, a new axis, or the single index `begin[i]`.
    """
    begin, end = as_integers("begin", begin), as_integers("end", end)
    strides = (1,) * len(begin) if strides is None else as_integers("strides", strides)
    given = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    try:
        masks = Masks._make(map(index, given))
    except TypeError:
        masks = Masks._make(
            map(as_integer, (f"{n}_mask" for n in Masks._fields), given)
        )
    return call(
        "strided_slice",
        (x,),
        out,
        backend,
        begin=begin,
        end=end,
        strides=strides,
        masks=masks,
    )


def gather_nd(
    x: Array,
    indices: Array,
    batch_dims: int = 0,
    *,
    bounds: Bounds = "raise",
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """The slices of `x` that the tuples along the last axis of `indices` select.

    The first `batch_dims` axes of both are walked together.
    """
    batch_dims = as_integer("batch_dims", batch_dims)
    return call(
        "gather_nd", (x, indices), out, backend, batch_dims=batch_dims, bounds=bounds
    )


def scatter_nd(
    x: Array,
    indices: Array,
    updates: Any,
    reduce: Literal["set", "add", "mul", "min", "max"] = "set",
    *,
    bounds: Bounds = "raise",
    deterministic: bool = False,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """A copy of `x` with `updates` reduced into the slices that `indices` select.

    `out=x` scatters in place.
    """
    arrays = x, indices, updates
    return call(
        "scatter_nd",
        arrays,
        out,
        backend,
        reduce=reduce,
        bounds=bounds,
        deterministic=deterministic,
    )


def scatter_nd_add(
    x: Array,
    indices: Array,
    updates: Any,
    *,
    bounds: Bounds = "raise",
    deterministic: bool = False,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """`scatter_nd` with `reduce="add"`."""
    arrays = x, indices, updates
    return call(
        "scatter_nd",
        arrays,
        out,
        backend,
        reduce="add",
        bounds=bounds,
        deterministic=deterministic,
    )


def tile(
    x: Array,
    reps: int | Sequence[int],
    dtype: Any = None,
    order: Order = "C",
    *,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """`x` repeated along each axis as `numpy.tile` does, cast to `dtype` if one is given."""
    is_one_count = not hasattr(reps, "__iter__") or getattr(reps, "ndim", 1) == 0
    counts = as_integers("reps", (reps,) if is_one_count else reps)  # type: ignore[arg-type]
    return call(
        "tile", (x,), out, backend, reps=counts, dtype=_cast(dtype), order=_order(order)
    )


def check_bounds() -> None:
    """Wait for all calls so far, and raise the first IndexError that one of them deferred.

    The error is then cleared.
    """
    from codegen.runtime.deferred import take_error

    if error := take_error():
        raise error


def _cast(dtype: Any) -> DType | None:
    return None if dtype is None else as_dtype(dtype)


def _order(order: str) -> str:
    if order not in ("C", "F"):
        raise ValueError(f"order is {order!r}; use 'C' or 'F'")
    return order
