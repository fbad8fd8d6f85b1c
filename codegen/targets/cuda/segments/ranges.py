"""The offsets, indices and weights of segments, as a kernel takes them."""

from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Negative
from codegen.ir.segments import Segments, count_entries
from codegen.ir.view import Address, View
from codegen.ir.wire import U32, Count, Flag, Offset
from codegen.targets.cuda.indexed import BOUNDS_CODES


class NumbersFields(NamedTuple):
    first: Address
    stride: Offset
    item_bytes: Annotated[U32, "0 if there is no such array"]
    is_signed: Flag


class RangesFields(NamedTuple):
    segments: Count
    entries: Annotated[Count, "what offsets count: indices, or else rows"]
    rows: Annotated[Count, "of x"]
    bounds: Annotated[U32, "a value of Bounds"]
    skips_negative: Flag
    weights_are_bf16: Flag
    offsets: NumbersFields
    indices: NumbersFields
    weights: NumbersFields


def ranges_fields(x: View, segments: Segments) -> RangesFields:
    offsets, weights = segments.offsets, segments.weights
    return RangesFields(
        segments=offsets.size - 1,
        entries=count_entries(x, segments),
        rows=x.shape[0],
        bounds=BOUNDS_CODES[segments.bounds],
        skips_negative=segments.negative == Negative.SKIP,
        weights_are_bf16=weights is not None and weights.dtype == dtypes.BFLOAT16,
        offsets=_numbers_fields(offsets, offsets),
        indices=_numbers_fields(segments.indices, offsets),
        weights=_numbers_fields(weights, offsets),
    )


def ranges_span(segments: Segments) -> int:
    """The most bytes that one of the arrays spans."""
    span = segments.offsets.span.nbytes
    if segments.indices is not None:
        span = max(span, segments.indices.span.nbytes)
    if segments.weights is not None:
        span = max(span, segments.weights.span.nbytes)
    return span


def _numbers_fields(numbers: View | None, stand_in: View) -> NumbersFields:
    if numbers is None:
        return NumbersFields(stand_in.pointer, 0, 0, False)
    dtype = numbers.dtype
    return NumbersFields(
        numbers.pointer, numbers.steps[0], dtype.itemsize, dtype.kind == Kind.INT
    )
