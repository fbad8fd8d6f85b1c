"""The public functions. docs/ops.md holds the policies that they share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from codegen.layout.slicing import Masks, as_integer
from codegen.runtime.call import dispatch

if TYPE_CHECKING:
    from codegen.backends.ascend_model import AscendModel

Array: TypeAlias = Any
BackendChoice: TypeAlias = "Literal['cuda', 'cpu', 'ascend-model'] | AscendModel | None"
Bounds: TypeAlias = Literal["raise", "defer", "drop", "clip"]
Order: TypeAlias = Literal["C", "F"]

_MASK_NAMES = tuple(f"{name}_mask" for name in Masks._fields)
_SEQUENCES = (tuple, list)


def contiguous(
    x: Array,
    dtype: Any = None,
    order: Order = "C",
    *,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """A dense copy of `x` in C or Fortran order, cast to `dtype` if one is given."""
    options = ("dtype", dtype), ("order", order)
    return dispatch("contiguous", (x,), out, backend, options)


def copy(dst: Array, src: Any, *, backend: BackendChoice = None) -> Array:
    """Cast `src`, a scalar or an array that broadcasts, into `dst`. Returns `dst`."""
    if dst is None:
        raise TypeError("dst is None; pass the array to write into")
    return dispatch("copy", (src,), dst, backend, ())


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
    begin, end = _integers("begin", begin), _integers("end", end)
    strides = (1,) * len(begin) if strides is None else _integers("strides", strides)
    masks: tuple[int, ...]
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    for mask in masks:
        if type(mask) is not int:
            masks = tuple(map(as_integer, _MASK_NAMES, masks))
            break
    options = ("begin", begin), ("end", end), ("strides", strides), ("masks", masks)
    return dispatch("strided_slice", (x,), out, backend, options)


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
    if type(batch_dims) is not int:
        batch_dims = as_integer("batch_dims", batch_dims)
    options = ("batch_dims", batch_dims), ("bounds", bounds)
    return dispatch("gather_nd", (x, indices), out, backend, options)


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
    options = ("reduce", reduce), ("bounds", bounds), ("deterministic", deterministic)
    return dispatch("scatter_nd", (x, indices, updates), out, backend, options)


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
    options = ("reduce", "add"), ("bounds", bounds), ("deterministic", deterministic)
    return dispatch("scatter_nd", (x, indices, updates), out, backend, options)


def tile(
    x: Array,
    reps: int | Sequence[int],
    dtype: Any = None,
    order: Order = "C",
    *,
    out: Array = None,
    backend: BackendChoice = None,
) -> Array:
    """`x` repeated along each axis as `numpy.tile` does, cast to `dtype` if given."""
    counts: Any = reps
    if not isinstance(reps, _SEQUENCES) and (
        not hasattr(reps, "__iter__") or getattr(reps, "ndim", 1) == 0
    ):
        counts = (reps,)
    options = ("reps", _integers("reps", counts)), ("dtype", dtype), ("order", order)
    return dispatch("tile", (x,), out, backend, options)


def check_bounds() -> None:
    """Wait for all calls so far, and raise the first IndexError that one deferred.

    The error is then cleared.
    """
    from codegen.runtime.deferred import take_error

    if error := take_error():
        raise error


def _integers(name: str, values: Any) -> tuple[int, ...]:
    """Sizes that PyTorch is tracing stay symbolic, which `operator.index` would end."""
    try:
        given = tuple(values)
    except TypeError:
        raise TypeError(f"{name} is {values!r}; pass a sequence of integers") from None
    for value in given:
        if type(value) is not int:
            break
    else:
        return given
    return _converted(name, given)


def _converted(name: str, values: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(
        n if type(n).__name__ == "SymInt" else as_integer(f"{name}[{entry}]", n)
        for entry, n in enumerate(values)
    )
