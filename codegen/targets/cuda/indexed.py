"""What the kernels that follow indices share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    STANDARD_RANK,
)
from codegen.ir.view import Span, times
from codegen.ir.wire import U32, Count, Divisor, Offset
from codegen.layout.axes import (
    Axis,
    count,
)
from codegen.layout.lookup import Lookup, RowAxis
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    NotBuiltError,
    axis_fields,
    offset_width,
)
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.spec import CudaSpec

# The values of `Bounds` in fault.h.
BOUNDS_CODES = {Bounds.RAISE: 0, Bounds.DEFER: 0, Bounds.DROP: 1, Bounds.CLIP: 2}

TableSpan = Annotated[Span, "the bytes of x that may be touched"]


@dataclass(frozen=True, kw_only=True)
class IndexSpec(CudaSpec):
    """`rank` is the most merged row axes or slice axes that it takes.

    Tuples may be as long as that, and at least as long as the standard rank.
    """

    headers = ("lookup.h",)

    op: str = "gather_nd"
    index_type: DType = field()  # with no default

    @property
    def suffix(self) -> str:
        return f"{self.index_type.ctype}_r{self.rank}_o{self.offset_bits}"


def shapes_to_build(matrix: Matrix, has_flat: bool) -> Iterator[dict[str, Any]]:
    """Each `rank`, `offset_bits` and `index_type` of a matrix."""
    shapes = [(rank, bits) for rank in matrix.top_ranks for bits in (32, 64)]
    shapes += [(1, 32)] if has_flat and not matrix.ranks else []
    for rank, bits in shapes:
        for index_type in matrix.each_index_type:
            yield {"rank": rank, "offset_bits": bits, "index_type": index_type}


class IndexedAxis(NamedTuple):
    extent: Count
    stride: Offset


class LookupFields(NamedTuple):
    rows: Annotated[Count, "how many index tuples there are"]
    depth: Annotated[U32, "indices in a tuple"]
    tuple_step: Annotated[Offset, "from one of them to the next"]
    bounds: Annotated[U32, "a value of Bounds"]
    first_axis: Annotated[U32, "of x that is indexed, for reports"]
    row_axes: Annotated[Sequence[RowAxis], Room(), "innermost first"]
    indexed: Annotated[Sequence[IndexedAxis], Room(STANDARD_RANK, counted=False)]
    skips_negative: Annotated[U32, "1 if a negative index is padding"]


def lookup_fields(lookup: Lookup, bounds: Bounds) -> LookupFields:
    extents, steps = lookup.table.shape, lookup.table.steps
    indexed = range(lookup.batch_dims, lookup.batch_dims + lookup.depth)
    return LookupFields(
        rows=lookup.rows,
        depth=lookup.depth,
        tuple_step=lookup.indices.strides[-1] if lookup.depth > 1 else 0,
        bounds=BOUNDS_CODES[bounds],
        first_axis=lookup.given_axis,
        row_axes=lookup.row_axes,
        indexed=[IndexedAxis(extents[n], steps[n]) for n in indexed],
        skips_negative=1 if lookup.skips_negative else 0,
    )


class SliceFields(NamedTuple):
    words: Divisor
    axes: Annotated[Axes, "innermost first"]


def slice_fields(axes: Sequence[Axis]) -> SliceFields:
    return SliceFields(count(axes), axis_fields(axes))


class KernelShape(NamedTuple):
    """The least rank and offset width of a kernel for a lookup."""

    rank: int
    offset_bits: int

    @property
    def flat_or_standard(self) -> int:
        """The busiest kernels have a variant of rank 1, with no loop over axes."""
        return 1 if self.rank == 1 and self.offset_bits == 32 else STANDARD_RANK


def kernel_shape(
    program: CudaProgram, lookup: Lookup, slice_axes: Sequence[Axis]
) -> KernelShape:
    # A thread may take several rows, and those past the end are counted too.
    words = times(lookup.rows + 8, count(slice_axes))
    span = max(
        lookup.table.span.nbytes, lookup.indices.span.nbytes, lookup.slices.span.nbytes
    )
    counts = [words, lookup.given_indices.size, *lookup.indexed.shape]
    bits = offset_width(program, span, max(counts))
    depth = lookup.depth if lookup.depth > STANDARD_RANK else 1
    return KernelShape(max(lookup.row_rank, len(slice_axes), depth), bits)


def not_built(program: CudaProgram, lookup: Lookup) -> None:
    raise NotBuiltError(
        f"no kernel was built for this {program.op} of {lookup.table.dtype}; generate"
        f" the library with --op {program.op}, --index-type {lookup.indices.dtype} and"
        " a --rank that holds its axes"
    )
