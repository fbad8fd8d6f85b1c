"""What the kernels that follow indices share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.struct import Field, Struct
from codegen.ops import structs
from codegen.plan.arithmetic import divisor, offset_bits
from codegen.plan.axes import Axis, count
from codegen.plan.lookup import Lookup

# The values of `Bounds` in fault.h.
BOUNDS_CODES = {"raise": 0, "defer": 0, "drop": 1, "clip": 2}


@dataclass(frozen=True, kw_only=True)
class IndexSpec(Spec):
    """`rank` is the most merged row axes, indexed axes or merged slice axes it takes."""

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
        Field("indexed", Struct(f"IndexedAxis{bits}", indexed_axis), rank),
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


def shape_of_kernel(
    program: Program, lookup: Lookup, slice_axes: Sequence[Axis] = ()
) -> dict[str, Any]:
    """The `rank`, `offset_bits` and `index_type` of a spec for this lookup."""
    # A thread may take 8 rows, and those past the end are counted too.
    counts = (lookup.rows + 8) * count(slice_axes), *lookup.indexed.shape
    views = lookup.table, lookup.indices, lookup.slices
    bits, reason = offset_bits(program.target, views, *counts)
    program.notes.append(reason)
    lengths = len(lookup.row_axes), lookup.depth, len(slice_axes)
    return {
        "rank": max(program.target.min_rank, *lengths),
        "offset_bits": bits,
        "index_type": lookup.indices.dtype,
    }
