"""Many updates into a small array, reduced in shared memory first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Axis, merge_axes, numbered_axes
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.index import base
from codegen.targets.cuda.index.cases import draw_indices
from codegen.targets.cuda.index.reduction import ReducingSpec, op_of, scatter_case

SHARED_BYTES = 40 << 10
BLOCKS_PER_MULTIPROCESSOR = 5  # as many as that much shared memory allows on sm_90
MIN_UPDATES_PER_ITEM = 256


@dataclass(frozen=True, kw_only=True)
class PrivateSpec(base.IndexSpec, ReducingSpec):
    strategy = "private"
    template = "cuda/scatter_private.j2"
    buffers = ("x", "updates", "indices", "fault")
    headers = ("atomics.h", "lookup.h")  # type: ignore[assignment]
    per_thread = 4
    min_blocks = BLOCKS_PER_MULTIPROCESSOR
    shared_bytes = SHARED_BYTES

    tiling_key: int = 21

    @property
    def name(self) -> str:
        return f"scatter_private_{self.items}_{self.suffix}"

    @property
    def group(self) -> str:
        return "scatter_private"

    @property
    def cell(self) -> DType:
        return cell_type(self.dtype)

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            "Private",
            Field("items", structs.count_type(bits), comment="of the updates"),
            Field("cells", structs.U32, comment="the items of x, in C order"),
            Field("copies", structs.U32, comment="of each cell; a power of two"),
            structs.span_field(bits, "x"),
            *structs.axes_fields("cell_", self.rank, bits, "from a cell's number to x"),
            base.slice_field(self.rank, bits),
        )

    def case_target(self, target: Target) -> Target:
        return replace(super().case_target(target), multiprocessors=1)

    def cases(self) -> Iterator[Case]:
        reduce, index, dst, src = self.reduce, self.index_type, self.dtype, self.source
        tuples = draw_indices([11000], [41], index)
        yield scatter_case(
            "histogram", reduce, dense([41], dst, 1), tuples, dense([11000], src)
        )
        if self.cell.itemsize == 8 and self.rank == 1:  # others need more updates
            columns = SHARED_BYTES // (2 * 32 * 8)  # two rows, 32 copies
            x, tuples = dense((2, columns), dst), draw_indices([512], [2], index)
            updates = dense((512, columns), src)
            yield scatter_case("shared memory full", reduce, x, tuples, updates)
        x, updates = flipped(dense((2, 2, 3), dst), 0, 1, 2), padded((1030, 3), src)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([1030], [2, 2], index, bad=True)
            yield scatter_case(
                f"bad indices, {bounds}",
                reduce,
                x,
                tuples,
                updates,
                bounds,
                bounds == "defer",
            )


def cell_type(dtype: DType) -> DType:
    """Shared memory has no atomics under 4 bytes."""
    if dtype.itemsize >= 4:
        return dtype
    return dtypes.FLOAT32 if dtype.kind == "float" else dtypes.INT32


def specs(matrix: Matrix) -> Iterator[PrivateSpec]:
    """The common flat sums. The rest is emitted on demand."""
    for rank in matrix.ranks or (1,):
        for dtype in (dtypes.UINT32, dtypes.UINT64, *dtypes.FLOATS):
            for index_type in matrix.each_index_type:
                yield PrivateSpec(
                    op=op_of("add"),
                    reduce="add",
                    dtype=dtype,
                    rank=rank,
                    index_type=index_type,
                )


def suits(program: Program, lookup: Lookup, reduce: str) -> bool:
    x = lookup.table
    return (
        reduce != "set"
        and x.dtype.kind != "complex"
        # A partial product can overflow where the product from x onward would not.
        and not (reduce == "mul" and x.dtype.kind == "float")
        and lookup.slices.nbytes >= program.target.tuned_from_bytes
        and x.size * cell_type(x.dtype).itemsize <= SHARED_BYTES
        and lookup.slices.size >= MIN_UPDATES_PER_ITEM * x.size
    )


def plan(program: Program, lookup: Lookup, reduce: str, bounds: str) -> None:
    x, updates = lookup.table, lookup.slices
    in_cells = replace(lookup, table=View.dense(x.shape, dtypes.UINT8))
    one_slice = in_cells.one_slice
    axes = merge_axes(
        list(
            map(Axis, one_slice.shape, one_slice.strides, in_cells.table_slice.strides)
        )[::-1]
    )
    cell_axes = numbered_axes(x)
    shape = base.shape_of_kernel(program, lookup, axes, len(cell_axes) <= 1)
    shape["rank"] = max(shape["rank"], len(cell_axes))
    spec = PrivateSpec(
        op=op_of(reduce),
        reduce=reduce,
        dtype=x.dtype,
        cast_from=None if updates.dtype == x.dtype else updates.dtype,
        **shape,
    )
    room = SHARED_BYTES // (x.size * spec.cell.itemsize)
    multiprocessors = program.target.multiprocessors
    blocks = min(
        BLOCKS_PER_MULTIPROCESSOR * multiprocessors,
        ceil_div(updates.size, spec.threads * spec.per_thread),
        max(
            multiprocessors, updates.size // (8 * x.size)
        ),  # each adds all its cells to x
    )
    program.notes.append(
        f"x is small, so each of {blocks} blocks reduces into its own copy"
    )
    program.launch(
        spec,
        blocks,
        x.pointer,
        updates.pointer,
        lookup.indices.pointer,
        FAULT_RECORD,
        items=updates.size,
        cells=x.size,
        copies=min(32, 1 << room.bit_length() - 1),
        span=base.span_values(lookup, x.offset),
        slice=base.slice_values(axes, spec.offset_bits),
        lookup=base.lookup_values(in_cells, bounds, spec.offset_bits),
        **structs.axes_values("cell_", cell_axes, spec.offset_bits),
    )
