"""gather_nd: a DMA for each long slice, or a thread for each word."""

from codegen.ir import dtypes
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.targets.ascend.copy import as_dense, parts_of, plan_copy, plan_fill
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.lookup import (
    LONG_SLICE_BYTES,
    batch_fields,
    checked_indices,
    describe_slices,
    has_long_slices,
    launch_rows,
    lookup_fields,
)
from codegen.targets.ascend.lookup_specs import RowGather, SimtGather
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.tiling.copy_axes import WIDEST_WORD, is_dense
from codegen.targets.ascend.tiling.lookup import find_lookup


def plan_gather(
    program: Program, out: View, x: View, indices: View, batch_dims: int, bounds: str
) -> None:
    if x.dtype.itemsize > WIDEST_WORD:
        out, x = parts_of(out), parts_of(x)
    with checked_indices(program, x, indices, batch_dims, bounds) as tuples:
        if x.size == 0 or out.size == 0:  # no index is valid, or nothing is wanted
            plan_fill(program, out, bytes(out.dtype.itemsize))
        elif is_dense(out):
            _gather(program, out, x, tuples, batch_dims, bounds)
        else:
            dense = program.scratch(out.shape, out.dtype)
            _gather(program, dense, x, tuples, batch_dims, bounds)
            plan_copy(program, out, dense)


def _gather(
    program: Program, y: View, x: View, indices: View, batch_dims: int, bounds: str
) -> None:
    lookup = find_lookup(x, indices, batch_dims)
    if lookup is None:
        program.notes.append("x is made dense first: its slices need several strides")
        _gather(program, y, as_dense(program, x), indices, batch_dims, bounds)
        return
    rank = kernel_rank(program.target, len(lookup.extents))
    pointers = (x.pointer, indices.pointer, y.pointer)
    why = f"{describe_slices(lookup)}; a DMA needs {LONG_SLICE_BYTES} contiguous ones"
    if has_long_slices(lookup):
        rows = RowGather(rank=rank, index_type=indices.dtype)
        launch_rows(program, rows, pointers, lookup.in_words(1), bounds, why)
        return
    lookup = lookup.in_words(lookup.widest_word(x.offset, y.offset))
    spec = SimtGather(
        rank=rank,
        dtype=dtypes.OF_SIZE[lookup.word],
        index_type=indices.dtype,
        offset_bits=count_bits(program.target, lookup.largest_count),
    )
    fields = lookup_fields(lookup, bounds) | batch_fields(lookup)
    fields["columnStep"] = lookup.column_step
    launch_threads(program, spec, pointers, fields, lookup.rows * lookup.columns, why)
