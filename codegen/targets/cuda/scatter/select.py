"""Which scatter strategy serves a call."""

from dataclasses import replace

from codegen.ir.indexing import Reducing, Reduction, Selection
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy.select import plan_copy, plan_scaled_copy
from codegen.targets.cuda.gather.check import await_if_raising, check_ahead
from codegen.targets.cuda.indexed import (
    not_built,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    check_served,
)
from codegen.targets.cuda.scatter.atomic import plan_atomic
from codegen.targets.cuda.scatter.base import (
    SCATTERS,
    ScatterJob,
    shared_form,
    wants_sort,
)


def plan_scatter(
    program: CudaProgram,
    out: View,
    x: View,
    selection: Selection,
    updates: View,
    reducing: Reducing,
    scaling: Scaling,
) -> None:
    """`updates` have their full shape, and `out == x` means in place."""
    form = shared_form(reducing.reduce, out.dtype)
    needs_order = reducing.deterministic and form.order_shows
    if needs_order and not program.has_scratch:
        raise NotImplementedError(
            f"a deterministic {reducing.reduce} of {out.dtype} needs a sort; pass a"
            " workspace, or make the indices distinct and clear `deterministic`"
        )
    check_served(program, Primitive.SCATTER, out.dtype)
    given = Lookup(out, selection.indices, updates)
    bounds_left = check_ahead(program, given, selection.bounds)
    job = ScatterJob(
        given,
        x,
        scaling.scale,
        reducing.reduce,
        reducing.include_self or reducing.reduce == Reduction.SET,
        bounds_left,
        needs_order,
    )
    if not updates.size or not out.size:
        _copy_start(program, job)
        return
    is_planned = _try_scatter(program, job.in_shared_form())
    if not is_planned:
        not_built(program, given)
    await_if_raising(program, given, bounds_left)


def _try_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    if job.converts and wants_sort(program, job):
        plain = _with_plain_updates(program, job)
        job = plain
    _copy_start(program, job)
    return _reduce_in_place(program, replace(job, start=job.lookup.table))


def _reduce_in_place(program: CudaProgram, job: ScatterJob) -> bool:
    if _try_in_place(program, job):
        return True
    if not job.converts:
        return False
    plain = _with_plain_updates(program, job)
    return _try_in_place(program, plain)


def _try_in_place(program: CudaProgram, job: ScatterJob) -> bool:
    for plan in SCATTERS:
        if plan(program, job):
            return True
    return plan_atomic(program, job)


def _copy_start(program: CudaProgram, job: ScatterJob) -> None:
    if not job.is_in_place:
        plan_copy(program, job.lookup.table, job.start)


def _with_plain_updates(program: CudaProgram, job: ScatterJob) -> ScatterJob:
    """The same job, with the updates scaled and cast into scratch memory first."""
    updates, dtype = job.lookup.slices, job.lookup.table.dtype
    if not program.has_scratch:
        raise NotImplementedError(
            f"updates has dtype {updates.dtype}; cast it to {dtype}, the dtype of"
            " x, with copy first, or pass a workspace"
        )
    program.notes.append("the updates are converted first, in a pass of their own")
    plain = program.scratch(updates.shape, dtype)
    if job.scale is None:
        plan_copy(program, plain, updates)
    else:
        plan_scaled_copy(program, plain, updates, Scaling(job.scale, None))
    lookup = replace(job.lookup, slices=plain)
    return replace(job, lookup=lookup, scale=None).in_shared_form()
