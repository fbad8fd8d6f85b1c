"""What a reduction of segments may be asked."""

from typing import NamedTuple

from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Bounds, Negative, Reduction, check_reduction
from codegen.ir.view import View


class Segments(NamedTuple):
    """Row s of the result reduces weights[j] * x[indices[j]] over a range of j."""

    offsets: View  # that range is from offsets[s] to before offsets[s + 1]
    reduce: Reduction
    indices: View | None
    weights: View | None
    bounds: Bounds
    negative: Negative


def count_entries(x: View, segments: Segments) -> int:
    """How many values of j there are."""
    return x.shape[0] if segments.indices is None else segments.indices.shape[0]


def segmented_shape(x: View, segments: Segments) -> tuple[int, ...]:
    """Validate the reduction, and return the shape of its result."""
    reduce, offsets = segments.reduce, segments.offsets
    if reduce in (Reduction.SET, Reduction.MUL):
        raise ValueError(f"reduce is '{reduce}'; use 'add', 'mean', 'min' or 'max'")
    if not x.rank:
        raise ValueError("x has rank 0; give it a first axis that counts its rows")
    check_reduction(reduce, x.dtype)
    _check_integer_list("offsets", offsets)
    if not offsets.size:
        raise ValueError(
            "offsets is empty; pass where each segment begins, and where the last ends"
        )
    if segments.indices is not None:
        _check_integer_list("indices", segments.indices)
    if segments.weights is not None:
        _check_weights(segments.weights, x, segments)
    return (offsets.size - 1, *x.shape[1:])


def _check_integer_list(name: str, numbers: View) -> None:
    if not numbers.dtype.is_integer:
        raise TypeError(
            f"{name} has dtype {numbers.dtype}; convert it to an integer dtype"
        )
    if numbers.rank != 1:
        raise ValueError(f"{name} has shape {numbers.shape}; give it one axis")


def _check_weights(weights: View, x: View, segments: Segments) -> None:
    if segments.reduce != Reduction.ADD:
        raise ValueError(
            f"weights are given with reduce='{segments.reduce}'; use 'add', or leave"
            " them out"
        )
    if weights.dtype.kind != Kind.FLOAT:
        raise TypeError(
            f"weights has dtype {weights.dtype}; convert it to float16, bfloat16,"
            " float32 or float64"
        )
    if x.dtype.kind not in (Kind.FLOAT, Kind.COMPLEX):
        raise TypeError(
            f"x has dtype {x.dtype}, which cannot hold a sum with weights; convert it"
            " to a float dtype"
        )
    entries = count_entries(x, segments)
    if weights.rank != 1 or weights.size != entries:
        raise ValueError(
            f"weights has shape {weights.shape}; pass one for each index, or with none"
            f" for each row of x: shape ({entries},)"
        )
