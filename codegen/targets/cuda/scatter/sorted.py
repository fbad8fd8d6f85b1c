"""The scatter with no atomics: sort the rows by target, then reduce each segment."""

from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.scatter.base import (
    WHOLE_SCATTERS,
    ScatterJob,
    try_copy_start,
    wants_sort,
)
from codegen.targets.cuda.scatter.keys import keyed_slices, sort_by_target
from codegen.targets.cuda.scatter.radix import SortedRows
from codegen.targets.cuda.scatter.segmented import try_as_segments
from codegen.targets.cuda.scatter.tree import try_sorted_rows

# The walk along segments reads each update once and has no tree to build. But it takes
# a step for every slice of x, and it lists each row, which only a wide one pays for.
MIN_SLICE_BYTES_TO_WALK = 64
MAX_SLICES_PER_ROW_TO_WALK = 4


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
