"""The scatter in order: sort the rows by target, then reduce each segment."""

from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Reduction
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.base import (
    WHOLE_SCATTERS,
    ScatterJob,
    try_copy_start,
)
from codegen.targets.cuda.scatter.in_place import best_outlook
from codegen.targets.cuda.scatter.keys import keyed_slices, sort_by_target
from codegen.targets.cuda.scatter.radix import SortedRows
from codegen.targets.cuda.scatter.segmented import try_as_segments
from codegen.targets.cuda.scatter.tree import try_sorted_rows

# A sort takes several launches, so it needs this many times `tuned_from_bytes` to pay.
TUNED_SIZES_TO_SORT = 256
# And either a row costs much more than its key, or x much more than the updates.
MIN_SLICE_BYTES_TO_SORT = 64
MIN_ITEMS_PER_UPDATE_TO_SORT = 32
# The walk along segments reads each update once and has no tree to build. But it takes
# a step for every slice of x, and it lists each row, which only a wide one pays for.
MIN_SLICE_BYTES_TO_WALK = 64
MAX_SLICES_PER_ROW_TO_WALK = 4


def wants_sort(program: CudaProgram, job: ScatterJob) -> bool:
    """For the same bits on every run, or where the alternative costs more."""
    lookup, target = job.lookup, program.target
    updates, dtype = lookup.slices, lookup.table.dtype
    is_mean = job.reduce == Reduction.MEAN
    swaps = dtype.kind == Kind.FLOAT and job.reduce in (Reduction.MIN, Reduction.MAX)
    has_wide_rows = (
        ((swaps and not job.include_self) or is_mean)
        and lookup.table_slice.nbytes >= MIN_SLICE_BYTES_TO_SORT
        and _repays_a_sort(program, updates.nbytes)
    )
    # Any other mean takes scratch memory of the size of x, and two passes over it.
    is_sparse_mean = (
        is_mean
        and job.x_size // MIN_ITEMS_PER_UPDATE_TO_SORT >= updates.size
        and _repays_a_sort(program, job.picks.x_bytes)
    )
    pays = has_wide_rows or is_sparse_mean or _sort_beats_atomics(program, job)
    return program.has_scratch and (job.needs_order or target.prefers("sort", pays))


def _repays_a_sort(program: CudaProgram, nbytes: int) -> bool:
    return nbytes // TUNED_SIZES_TO_SORT >= program.target.tuned_from_bytes


def _sort_beats_atomics(program: CudaProgram, job: ScatterJob) -> bool:
    target, dtype = program.target, job.lookup.table.dtype
    is_plain_sum = dtype.kind == Kind.FLOAT and job.reduce == Reduction.ADD
    if not is_plain_sum or job.converts or not target.l2_bytes:
        return False
    if not _repays_a_sort(program, job.lookup.slices.nbytes):
        return False
    return costs.with_sort(target, job.picks).beats(target, best_outlook(program, job))


@WHOLE_SCATTERS.at(20)
def plan_sorted(program: CudaProgram, job: ScatterJob) -> bool:
    if job.converts or not wants_sort(program, job):
        return False
    mark = program.mark()
    rows = sort_by_target(program, job)
    if rows is None or not _reduce_sorted(program, job, rows):
        program.rewind(mark)
        return False
    program.notes.append("rows are sorted by target, so every run gives the same bits")
    return True


def _reduce_sorted(program: CudaProgram, job: ScatterJob, rows: SortedRows) -> bool:
    if job.adds_in_place:  # only the walk can finish with atomics
        return try_as_segments(program, job, rows)
    lookup, mark = job.lookup, program.mark()
    walk_pays = (
        lookup.table_slice.nbytes >= MIN_SLICE_BYTES_TO_WALK
        and keyed_slices(job, lookup.table).size // MAX_SLICES_PER_ROW_TO_WALK
        <= lookup.rows
    )
    prefers_walk = program.target.prefers("walk", walk_pays)
    if prefers_walk and try_as_segments(program, job, rows):
        return True
    program.rewind(mark)
    if try_copy_start(program, job) and try_sorted_rows(program, job, rows):
        return True
    program.rewind(mark)  # a folder may have only the other's kernels
    return not prefers_walk and try_as_segments(program, job, rows)
