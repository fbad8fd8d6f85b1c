"""Which gather strategy serves a call."""

from codegen.ir.indexing import Bounds, Selection
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.axes import (
    Pairing,
)
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy.fill import try_fill
from codegen.targets.cuda.copy.select import try_copy
from codegen.targets.cuda.gather.any_types import plan_gather_of_any
from codegen.targets.cuda.gather.base import GATHERS, GatherJob
from codegen.targets.cuda.gather.cast import plan_cast_gather
from codegen.targets.cuda.gather.cast_job import CastJob
from codegen.targets.cuda.gather.check import await_if_raising, check_ahead
from codegen.targets.cuda.gather.words import plan_words
from codegen.targets.cuda.indexed import (
    not_built,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    check_served,
)


def plan_gather(
    program: CudaProgram,
    out: View,
    x: View,
    selection: Selection,
    scaling: Scaling,
) -> None:
    check_served(program, Primitive.GATHER, x.dtype)
    bounds_left = check_ahead(program, Lookup.of(x, selection, out), selection.bounds)
    lookup = Lookup.in_order(x, selection, out)
    converts = x.dtype != out.dtype or scaling.is_given
    if out.size and x.size and converts:
        if not _try_cast_gather(program, CastJob.of(lookup, scaling, bounds_left)):
            not_built(program, lookup)
    elif out.size and not try_gather(program, lookup, bounds_left):
        not_built(program, lookup)
    await_if_raising(program, lookup, bounds_left)


def try_gather(program: CudaProgram, lookup: Lookup, bounds: Bounds) -> bool:
    has_lookup = lookup.table.size > 0 and lookup.depth > 0
    if not has_lookup and _plan_without_lookup(program, lookup):
        return True
    if lookup.table.dtype != lookup.slices.dtype:
        return False  # x is empty, and no fill was built
    pairing = Pairing.of(lookup.one_slice, lookup.table_slice)
    vec_size = pairing.vec_size(lookup.slices_step, lookup.table_step)
    program.notes.append(pairing.why_vec_size(lookup.slices_step, lookup.table_step))
    job = GatherJob(lookup, pairing, vec_size, bounds)
    is_large = lookup.slices.nbytes >= program.target.tuned_from_bytes
    if has_lookup and program.target.prefers("tuning", is_large):
        for plan in GATHERS:
            if plan(program, job):
                return True
    return plan_words(program, job)


def _try_cast_gather(program: CudaProgram, job: CastJob) -> bool:
    is_large = job.lookup.slices.nbytes >= program.target.tuned_from_bytes
    if is_large and plan_cast_gather(program, job):
        return True
    return plan_gather_of_any(program, job)


def _plan_without_lookup(program: CudaProgram, lookup: Lookup) -> bool:
    """With no item to find, or no index to follow, a fill or a copy does the job."""
    x, out, batch_dims = lookup.table, lookup.slices, lookup.batch_dims
    if not x.size:
        return try_fill(program, out, bytes(out.dtype.itemsize))
    repeats = (0,) * (out.rank - x.rank)
    strides = x.strides[:batch_dims] + repeats + x.strides[batch_dims:]
    return try_copy(program, Pairing.of(out, x.with_axes(out.shape, strides)))
