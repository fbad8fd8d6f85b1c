"""gather_nd: a DMA for each long slice, or a thread for each word."""

from codegen.ir import dtypes
from codegen.ir.indexing import Bounds
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense, parts_of, plan_copy, plan_fill
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.lookup import (
    checked_indices,
    describe_slices,
    launch_rows,
    thread_fields,
)
from codegen.targets.ascend.lookup_specs import RowGather, SimtGather
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.lookup_rows import LONG_SLICE_BYTES, has_long_slices
from codegen.targets.ascend.tiling.words import WIDEST_WORD, is_dense


def plan_gather(
    program: Program[AscendTarget],
    out: View,
    x: View,
    indices: View,
    batch_dims: int,
    bounds: Bounds,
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
    program: Program[AscendTarget],
    y: View,
    x: View,
    indices: View,
    batch_dims: int,
    bounds: Bounds,
) -> None:
    lookup = Lookup(x, indices, y, batch_dims)
    if not lookup_rows.has_single_strides(lookup):
        program.notes.append("x is made dense first: its slices need several strides")
        _gather(program, y, as_dense(program, x), indices, batch_dims, bounds)
        return
    rank = kernel_rank(program.target, lookup.depth)
    pointers = (x.pointer, indices.pointer, y.pointer)
    why = f"{describe_slices(lookup)}; a DMA needs {LONG_SLICE_BYTES} contiguous ones"
    if has_long_slices(lookup):
        rows = RowGather(rank=rank, index_type=indices.dtype)
        launch_rows(program, rows, pointers, lookup, bounds, why)
        return
    word = lookup_rows.widest_word(lookup)
    spec = SimtGather(
        rank=rank,
        dtype=dtypes.OF_SIZE[word],
        index_type=indices.dtype,
        offset_bits=count_bits(program.target, lookup_rows.largest_count(lookup, word)),
    )
    fields = thread_fields(spec, lookup, bounds)
    launch_threads(program, spec, pointers, fields, y.nbytes // word, why)
