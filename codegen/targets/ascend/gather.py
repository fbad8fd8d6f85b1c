"""Gathers of dense tuples: a DMA for each long slice, or a thread for each word."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.indexing import Bounds
from codegen.ir.program import Program
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense, plan_copy
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.lookup import describe_slices, launch_rows, thread_fields
from codegen.targets.ascend.lookup_specs import RowGather, SimtGather
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.lookup_rows import LONG_SLICE_BYTES, has_long_slices
from codegen.targets.ascend.tiling.words import is_dense


def gather_tuples(
    program: Program[AscendTarget], lookup: Lookup, bounds: Bounds
) -> None:
    """Only with long slices may a negative index be padding."""
    out, indices = lookup.slices, as_dense(program, lookup.indices)
    y = out if is_dense(out) else program.scratch(out.shape, out.dtype)
    lookup = replace(lookup, indices=indices, slices=y)
    if not lookup_rows.has_single_strides(lookup):
        program.notes.append("x is made dense first: its slices need several strides")
        lookup = replace(lookup, table=as_dense(program, lookup.table))
    _launch(program, lookup, bounds)
    if y != out:
        plan_copy(program, out, y)


def _launch(program: Program[AscendTarget], lookup: Lookup, bounds: Bounds) -> None:
    indices, y = lookup.indices, lookup.slices
    rank = kernel_rank(program.target, lookup.depth)
    pointers = (lookup.table.pointer, indices.pointer, y.pointer)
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
