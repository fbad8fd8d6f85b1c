"""Scatters by dense tuples: atomic adds where there are any, else ordered updates."""

from codegen.ir import dtypes
from codegen.ir.indexing import Bounds, Reduction, Selection
from codegen.ir.program import Program
from codegen.ir.view import Pointer, View
from codegen.layout.lookup import Lookup
from codegen.targets.ascend.copy import as_dense, parts_of, plan_copy
from codegen.targets.ascend.gather import gather_tuples
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.lookup import (
    describe_slices,
    launch_rows,
    thread_fields,
)
from codegen.targets.ascend.lookup_specs import (
    SIMT_ADD_TYPES,
    OrderedScatter,
    RowAdd,
    SimtAdd,
)
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import lookup_rows
from codegen.targets.ascend.tiling.lookup_rows import DMA_ADD_TYPES, LONG_SLICE_BYTES

# Every group of owners reads every tuple, so more than a warp of them gains nothing.
_OWNER_THREADS = 32
_ARITHMETIC = (Reduction.ADD, Reduction.MUL)


def scatter_tuples(
    program: Program[AscendTarget],
    y: View,
    selection: Selection,
    updates: View,
    reduce: Reduction,
    deterministic: bool,
) -> None:
    """In place, for dense, plain tuples and updates of the dtype of y."""
    indices, bounds = selection.indices, selection.bounds
    updates = as_dense(program, updates)
    if y.dtype.kind == "complex" and reduce != Reduction.MUL:
        y, updates = parts_of(y), parts_of(updates)
    ordered = deterministic and y.dtype.kind == "float"
    if ordered and reduce in _ARITHMETIC and y.dtype.itemsize == 2:
        _reduce_in_float32(program, y, indices, updates, reduce, bounds)
    else:
        _scatter(program, y, indices, updates, reduce, bounds, ordered)


def add_rows(
    program: Program[AscendTarget], lookup: Lookup, bounds: Bounds, why: str
) -> None:
    """By atomic DMA, for contiguous slices, dense updates and no batch axes."""
    y, indices = lookup.table, as_dense(program, lookup.indices)
    rank = kernel_rank(program.target, lookup.depth)
    spec = RowAdd(rank=rank, dtype=y.dtype, index_type=indices.dtype)
    pointers = (y.pointer, indices.pointer, lookup.slices.pointer, y.pointer)
    launch_rows(program, spec, pointers, lookup, bounds, why)


def _reduce_in_float32(
    program: Program[AscendTarget],
    y: View,
    indices: View,
    updates: View,
    reduce: Reduction,
    bounds: Bounds,
) -> None:
    """Only updated slices are rounded back, so the others keep their bits."""
    program.notes.append(f"a deterministic {reduce} of {y.dtype} is done in float32")
    wide = as_dense(program, y, dtypes.FLOAT32)
    terms = as_dense(program, updates, dtypes.FLOAT32)
    _scatter(program, wide, indices, terms, reduce, bounds, ordered=True)
    gather_tuples(program, Lookup(wide, indices, terms), bounds)
    rounded = as_dense(program, terms, y.dtype)
    _scatter(program, y, indices, rounded, Reduction.SET, bounds, ordered=True)


def _scatter(
    program: Program[AscendTarget],
    y: View,
    indices: View,
    updates: View,
    reduce: Reduction,
    bounds: Bounds,
    ordered: bool,
) -> None:
    lookup = Lookup(y, indices, updates)
    if not lookup_rows.has_single_strides(lookup):
        program.notes.append("a dense copy is updated: its slices need several strides")
        dense = as_dense(program, y)
        _scatter(program, dense, indices, updates, reduce, bounds, ordered)
        plan_copy(program, y, dense)
        return

    dtype, rank = y.dtype, kernel_rank(program.target, lookup.depth)
    pointers = (y.pointer, indices.pointer, updates.pointer, y.pointer)
    adds = reduce == Reduction.ADD and not ordered
    by_threads = adds and dtype in SIMT_ADD_TYPES
    slices = describe_slices(lookup)
    why = f"{slices}; a DMA needs {LONG_SLICE_BYTES} contiguous ones"
    if adds and lookup_rows.adds_by_dma(lookup):
        why = why if by_threads else f"only a DMA adds {dtype} atomically"
        add_rows(program, lookup, bounds, why)
    elif by_threads:
        largest = lookup_rows.largest_count(lookup, dtype.itemsize)
        spec = SimtAdd(
            rank=rank,
            dtype=SIMT_ADD_TYPES[dtype],
            index_type=indices.dtype,
            offset_bits=count_bits(program.target, largest),
        )
        fields = thread_fields(spec, lookup, bounds)
        why = why if dtype in DMA_ADD_TYPES else f"only SIMT adds {dtype} atomically"
        launch_threads(program, spec, pointers, fields, updates.size, why)
    else:
        why = f"{slices}, and no atomic does {reduce} on such {dtype}"
        why = "the result must not depend on the order of threads" if ordered else why
        if reduce == Reduction.SET:
            dtype = dtypes.OF_SIZE[lookup_rows.widest_word(lookup)]
        serial = OrderedScatter(
            rank=rank, dtype=dtype, index_type=indices.dtype, reduce=reduce
        )
        _launch_ordered(program, serial, pointers, lookup, bounds, why)


def _launch_ordered(
    program: Program[AscendTarget],
    spec: OrderedScatter,
    pointers: tuple[Pointer, ...],
    lookup: Lookup,
    bounds: Bounds,
    why: str,
) -> None:
    columns = lookup_rows.columns(lookup, spec.word_bytes)
    groups = max(1, min(_OWNER_THREADS // columns, lookup.rows))
    owner_bits = groups.bit_length() - 1
    fields = thread_fields(spec, lookup, bounds) | {"ownerBits": owner_bits}
    launch_threads(program, spec, pointers, fields, columns << owner_bits, why)
