"""What a gather or a scatter may be asked."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from codegen.ir.dtypes import DType, Kind, check_cast
from codegen.ir.view import View


class Bounds(StrEnum):
    """What an index that is out of range does."""

    RAISE = "raise"
    DEFER = "defer"
    DROP = "drop"
    CLIP = "clip"


class Reduction(StrEnum):
    SET = "set"
    ADD = "add"
    MUL = "mul"
    MIN = "min"
    MAX = "max"
    MEAN = "mean"


class Negative(StrEnum):
    """What a negative index means."""

    WRAP = "wrap"  # it counts from the end
    SKIP = "skip"  # it is padding


class IndexForm(Enum):
    """How indices select from x."""

    TUPLES = auto()  # along their last axis, as in gather_nd
    SLICES = auto()  # each one a slice across an axis, as in take
    ITEMS = auto()  # each one an item along an axis, as in take_along_axis


class Selection(NamedTuple):
    indices: View
    form: IndexForm
    axis: int  # the first of x that is indexed, from 0; before tuples, the batch axes
    bounds: Bounds
    negative: Negative


class Reducing(NamedTuple):
    """How a scatter's updates meet x."""

    reduce: Reduction
    include_self: bool
    deterministic: bool


def selected_shape(x: View, selection: Selection) -> tuple[int, ...]:
    """Validate the selection, and return the shape of all that it selects."""
    indices, axis = selection.indices, selection.axis
    if selection.form == IndexForm.TUPLES:
        return slices_shape(x, indices, axis)
    check_index_type(indices)
    if selection.form == IndexForm.SLICES:
        return x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    return _items_shape(x, indices, axis)


def indexed_axis(x: View, axis: int) -> int:
    """An `axis` argument, checked and counted from 0."""
    if not x.rank:
        raise ValueError(f"axis is {axis}, but x has rank 0; give x an axis to index")
    if not -x.rank <= axis < x.rank:
        raise ValueError(
            f"axis is {axis}; with x of shape {x.shape}, use {-x.rank} to {x.rank - 1}"
        )
    return axis + x.rank if axis < 0 else axis


def check_index_type(indices: View) -> None:
    if not indices.dtype.is_integer:
        raise TypeError(
            f"indices has dtype {indices.dtype}; convert it to an integer dtype"
        )


def _items_shape(x: View, indices: View, axis: int) -> tuple[int, ...]:
    if indices.rank != x.rank:
        raise ValueError(
            f"indices has shape {indices.shape} and x has shape {x.shape}; give"
            f" indices {x.rank} axes too, some of length 1 if need be"
        )
    shape = list(indices.shape)
    for n in range(x.rank):
        if n == axis or x.shape[n] == 1:
            continue
        if shape[n] != 1 and shape[n] != x.shape[n]:
            raise ValueError(
                f"indices has shape {indices.shape}, which does not broadcast with x of"
                f" shape {x.shape}; make axis {n} equal in both, or 1 in either"
            )
        shape[n] = x.shape[n]
    return tuple(shape)


def slices_shape(x: View, indices: View, batch_dims: int = 0) -> tuple[int, ...]:
    """Validate the indices, and return the shape of all the slices that they select."""
    check_index_type(indices)
    if not indices.rank:
        raise ValueError(
            "indices has rank 0; add a last axis that holds each index tuple"
        )
    most = min(indices.rank - 1, x.rank)
    if not 0 <= batch_dims <= most:
        raise ValueError(
            f"batch_dims is {batch_dims}; with x of shape {x.shape} and indices of"
            f" shape {indices.shape}, use 0 to {most}"
        )
    if x.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(
            f"x has shape {x.shape} and indices {indices.shape}; their first"
            f" batch_dims={batch_dims} axes must be equal"
        )
    depth = indices.shape[-1]
    if depth > x.rank - batch_dims:
        raise ValueError(
            f"indices has shape {indices.shape}, so tuples of length {depth}, but x has"
            f" shape {x.shape}; the last axis of indices may be at most"
            f" {x.rank - batch_dims}"
        )
    return indices.shape[:-1] + x.shape[batch_dims + depth :]


def check_reduction(reduce: Reduction, dtype: DType) -> None:
    if dtype.kind == Kind.FLOAT8 and reduce != Reduction.SET:
        raise TypeError(
            f"x has dtype {dtype}, which is only moved;"
            f" convert it to use reduce='{reduce}'"
        )
    if reduce == Reduction.MEAN and (dtype.is_integer or dtype.kind == Kind.BOOL):
        raise TypeError(
            f"x has dtype {dtype}, which cannot hold a mean; convert it to a float"
            " dtype to use reduce='mean'"
        )
    if dtype.kind == Kind.COMPLEX and reduce in (Reduction.MIN, Reduction.MAX):
        raise TypeError(
            f"x has dtype {dtype}, which has no order for reduce='{reduce}';"
            " scatter its real and imaginary parts apart"
        )


# NumPy's same_kind rule allows a cast within a kind, or to a later one.
KIND_ORDER = (Kind.BOOL, Kind.UINT, Kind.INT, Kind.FLOAT8, Kind.FLOAT, Kind.COMPLEX)


def check_updates(updates: DType, x: DType, reduce: Reduction = Reduction.SET) -> None:
    if updates == x:
        return
    check_cast(updates, x)
    if updates.kind == Kind.FLOAT8 and reduce != Reduction.SET:
        raise TypeError(
            f"updates has dtype {updates}, which has no arithmetic;"
            f" convert it to use reduce='{reduce}'"
        )
    narrows = updates.kind == Kind.FLOAT and x.kind == Kind.FLOAT8
    if KIND_ORDER.index(updates.kind) > KIND_ORDER.index(x.kind) and not narrows:
        raise TypeError(
            f"updates has dtype {updates}, which the same_kind rule does not"
            f" cast to {x}, the dtype of x; cast it first"
        )
