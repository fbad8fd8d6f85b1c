"""A plain reduction into an array that already holds x."""

from dataclasses import replace

from codegen.ir.scaling import Scaling
from codegen.targets.cuda.copy.select import plan_copy, plan_scaled_copy
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.picks import all_waiting
from codegen.targets.cuda.scatter import costs
from codegen.targets.cuda.scatter.atomic import plan_atomic
from codegen.targets.cuda.scatter.base import OUTLOOKS, SCATTERS, ScatterJob
from codegen.targets.cuda.scatter.costs import Outlook


def reduce_in_place(program: CudaProgram, job: ScatterJob) -> bool:
    """False if no kernel was built for it."""
    if _try_in_place(program, job):
        return True
    if not job.converts:
        return False
    plain = with_plain_updates(program, job)
    return _try_in_place(program, plain)


def best_outlook(program: CudaProgram, job: ScatterJob) -> Outlook:
    """Among the strategies that work in place."""
    target = program.target
    best = costs.with_atomics(target, job.picks)
    if best.skewed < all_waiting(target, costs.LEAST_CYCLES):
        return best  # no other would have begun by then
    for outlook_for in OUTLOOKS:
        outlook = outlook_for(program, job)
        if outlook and outlook.beats(target, best):
            best = outlook
    return best


def _try_in_place(program: CudaProgram, job: ScatterJob) -> bool:
    judged = replace(job, favourite=best_outlook(program, job).strategy)
    for plan in SCATTERS:
        if plan(program, judged):
            return True
    return job.scale is None and plan_atomic(program, job)


def copy_start(program: CudaProgram, job: ScatterJob) -> None:
    if not job.is_in_place:
        plan_copy(program, job.distinct(job.lookup.table), job.distinct(job.start))


def with_plain_updates(program: CudaProgram, job: ScatterJob) -> ScatterJob:
    """The same job, with the updates scaled and cast into scratch memory first."""
    updates, dtype = job.lookup.slices, job.lookup.table.dtype
    if not program.has_scratch and job.scale is not None:
        raise NotImplementedError(
            f"scale is given, and no kernel was built that scales {updates.dtype} into"
            f" {dtype} as it scatters; scale updates with copy first, or pass a"
            " workspace"
        )
    if not program.has_scratch:
        raise NotImplementedError(
            f"updates has dtype {updates.dtype}; cast it to {dtype}, the dtype of"
            " x, with copy first, or pass a workspace"
        )
    program.notes.append("the updates are converted first, in a pass of their own")
    if job.scale is None:
        # Broadcast axes stay broadcast.
        steps = updates.steps
        shape = [updates.shape[n] if steps[n] else 1 for n in range(updates.rank)]
        updates = updates.with_axes(shape, steps)
    plain = program.scratch(updates.shape, dtype)
    if job.scale is None:
        plan_copy(program, plain, updates)
    else:
        plan_scaled_copy(program, plain, updates, Scaling(job.scale, None))
    slices = plain.with_axes(job.lookup.slices.shape, plain.steps)
    lookup = replace(job.lookup, slices=slices)
    return replace(job, lookup=lookup, scale=None).in_shared_form()
