"""What the kernels that follow indices share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import STANDARD_RANK, Spec
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import divisor, offset_bits
from codegen.layout.axes import Axis, count
from codegen.layout.lookup import Lookup
from codegen.targets.cuda import structs

# The values of `Bounds` in fault.h.
BOUNDS_CODES = {"raise": 0, "defer": 0, "drop": 1, "clip": 2}


@dataclass(frozen=True, kw_only=True)
class IndexSpec(Spec):
    """`rank` is the most merged row axes or slice axes that it takes.

    Tuples may be as long as that, and at least as long as the standard rank.
    """

    headers = ("lookup.h",)

    index_type: DType

    @property
    def suffix(self) -> str:
        return f"{self.index_type.ctype}_r{self.rank}_o{self.offset_bits}"

    def struct(self, name: str, *fields: Field) -> Struct:
        lookup = lookup_field(self.rank, self.offset_bits)
        return Struct(
            f"{name}Params_r{self.rank}_o{self.offset_bits}", (*fields, lookup)
        )


def lookup_field(rank: int, bits: int) -> Field:
    counts, offsets = structs.count_type(bits), structs.offset_type(bits)
    row_axis = (
        Field("extent", structs.divisor_struct(bits)),
        Field("tuple_stride", offsets, comment="in indices"),
        Field("slice_stride", offsets, comment="in the result or the updates"),
        Field("table_stride", offsets, comment="in x; 0 but for batch axes"),
    )
    indexed_axis = Field("extent", counts), Field("stride", offsets)
    fields = (
        Field("rows", counts, comment="how many index tuples there are"),
        Field("depth", structs.U32, comment="indices in a tuple"),
        Field("tuple_step", offsets, comment="from one of them to the next"),
        Field("bounds", structs.U32, comment="a value of Bounds"),
        Field("first_axis", structs.U32, comment="of x that is indexed, for reports"),
        Field("row_rank", structs.U32),
        Field("row_axes", Struct(f"RowAxis{bits}", row_axis), rank, "innermost first"),
        Field(
            "indexed",
            Struct(f"IndexedAxis{bits}", indexed_axis),
            max(rank, STANDARD_RANK),
        ),
    )
    return Field("lookup", Struct(f"Lookup_r{rank}_o{bits}", fields))


def lookup_values(lookup: Lookup, bounds: str, bits: int) -> dict[str, Any]:
    names = "tuple_stride", "slice_stride", "table_stride"
    indexed = zip(lookup.indexed.shape, lookup.indexed.strides, strict=True)
    row_axes = lookup.row_axes
    return {
        "rows": lookup.rows,
        "depth": lookup.depth,
        "tuple_step": lookup.indices.strides[-1] if lookup.depth > 1 else 0,
        "bounds": BOUNDS_CODES[bounds],
        "first_axis": lookup.batch_dims,
        "row_rank": len(row_axes),
        "row_axes": [
            {"extent": divisor(extent, bits), **dict(zip(names, strides, strict=True))}
            for extent, *strides in row_axes
        ],
        "indexed": [{"extent": n, "stride": s if n > 1 else 0} for n, s in indexed],
    }


def slice_field(rank: int, bits: int) -> Field:
    fields = (
        Field("words", structs.divisor_struct(bits)),
        *structs.axes_fields("", rank, bits),
    )
    return Field("slice", Struct(f"Slice_r{rank}_o{bits}", fields))


def slice_values(axes: Sequence[Axis], bits: int) -> dict[str, Any]:
    return {"words": divisor(count(axes), bits), **structs.axes_values("", axes, bits)}


def span_values(lookup: Lookup, start: int) -> dict[str, int]:
    begin, end = lookup.table.span
    return {"begin": begin - start, "end": end - start}


def shapes_to_build(matrix: Matrix, has_flat: bool) -> Iterator[dict[str, Any]]:
    """Each `rank`, `offset_bits` and `index_type` of a matrix."""
    shapes = [(rank, bits) for rank in matrix.top_ranks for bits in (32, 64)]
    shapes += [(1, 32)] if has_flat and not matrix.ranks else []
    for rank, bits in shapes:
        for index_type in matrix.each_index_type:
            yield {"rank": rank, "offset_bits": bits, "index_type": index_type}


def shape_of_kernel(
    program: Program,
    lookup: Lookup,
    slice_axes: Sequence[Axis] = (),
    has_flat: bool = False,
) -> dict[str, Any]:
    """The `rank`, `offset_bits` and `index_type` of a spec for this lookup.

    The busiest kernels have a flat variant, of rank 1, which needs no loop over axes.
    """
    # A thread may take 8 rows, and those past the end are counted too.
    counts = (lookup.rows + 8) * count(slice_axes), *lookup.indexed.shape
    views = lookup.table, lookup.indices, lookup.slices
    bits, reason = offset_bits(program.target, views, *counts)
    program.notes.append(reason)
    depth = lookup.depth if lookup.depth > STANDARD_RANK else 1
    needed = max(len(lookup.row_axes), len(slice_axes), depth)
    usual = 1 if has_flat and (needed, bits) == (1, 32) else STANDARD_RANK
    return {
        "rank": max(program.target.min_rank or usual, needed),
        "offset_bits": bits,
        "index_type": lookup.indices.dtype,
    }
