"""Which scatter strategy serves a call."""

from dataclasses import replace

from codegen.ir.dtypes import Kind
from codegen.ir.indexing import IndexForm, Reducing, Reduction, Selection
from codegen.ir.scaling import Factor, Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy.select import plan_copy
from codegen.targets.cuda.gather.check import await_if_raising, check_ahead
from codegen.targets.cuda.indexed import not_built
from codegen.targets.cuda.launch import CudaProgram, NotBuiltError, check_served
from codegen.targets.cuda.scatter.base import (
    WHOLE_SCATTERS,
    ScatterJob,
    shared_form,
)
from codegen.targets.cuda.scatter.counted import plan_counted
from codegen.targets.cuda.scatter.in_place import (
    copy_start,
    reduce_in_place,
    with_plain_updates,
)
from codegen.targets.cuda.scatter.sorted import wants_sort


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
    reduce, scale = reducing.reduce, scaling.scale
    if scale is not None and scale.array is not None:
        factors = _scatter_lookup(out, out, selection, scale.array).slices
        scale = Factor(factors, scale.number)
    job = ScatterJob(
        lookup=_scatter_lookup(out, out, selection, updates),
        start=_scatter_lookup(out, x, selection, updates).table,
        scale=scale,
        reduce=reduce,
        include_self=reducing.include_self or reduce == Reduction.SET,
        bounds=selection.bounds,
        needs_order=reducing.deterministic
        and shared_form(reduce, out.dtype).order_shows,
    )
    _check_scratch(program, job)
    check_served(program, Primitive.SCATTER, out.dtype)
    given = Lookup.of(out, selection, updates)
    bounds_left = check_ahead(program, given, selection.bounds)
    if not updates.size or not out.size:
        if not out.is_same_as(x):
            plan_copy(program, out, x)
        return
    shared = _for_kernels(program, replace(job, bounds=bounds_left))
    is_planned = _try_scatter(program, shared)
    if not is_planned:
        not_built(program, given)
    await_if_raising(program, given, bounds_left)


def _scatter_lookup(out: View, x: View, selection: Selection, slices: View) -> Lookup:
    """The one in which neighbouring threads meet neighbouring items of `out`."""
    if selection.form != IndexForm.SLICES:
        return Lookup.of(x, selection, slices)
    steps = [abs(step) for step in out.steps]
    before = [step for step in steps[: selection.axis] if step]
    after = [step for step in steps[selection.axis :] if step]
    if before and (not after or min(after) < min(before)):
        return Lookup.in_order(x, selection, slices)
    return Lookup.of(x, selection, slices)


def _check_scratch(program: CudaProgram, job: ScatterJob) -> None:
    """Some sizes need no scratch, but a refusal should not depend on them."""
    if program.has_scratch:
        return
    if job.needs_order:
        raise NotImplementedError(
            f"a deterministic {job.reduce} of {job.start.dtype} needs a sort; pass a"
            " workspace, or make the indices distinct and clear `deterministic`"
        )
    if job.reduce == Reduction.MEAN:
        raise NotImplementedError(
            "reduce is 'mean', which needs memory to count updates; pass a workspace"
        )
    if not job.include_self:
        raise NotImplementedError(
            "include_self is false, which needs memory to count updates; pass a"
            " workspace"
        )


def _for_kernels(program: CudaProgram, job: ScatterJob) -> ScatterJob:
    """Kernels scale only into floats, and take the mean of only real numbers."""
    kind = job.start.dtype.kind
    scales_apart = job.scale is not None and kind not in (Kind.FLOAT, Kind.FLOAT8)
    casts_apart = job.converts and job.reduce == Reduction.MEAN and kind == Kind.COMPLEX
    if scales_apart or casts_apart:
        return with_plain_updates(program, job)
    return job.in_shared_form()


def _try_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    if _try_whole_scatter(program, job):
        return True
    if not (job.converts and wants_sort(program, job)):
        return _plan_in_steps(program, job)
    plain = with_plain_updates(program, job)
    if _try_whole_scatter(program, plain):
        return True
    return _plan_in_steps(program, plain)


def _try_whole_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    for plan in WHOLE_SCATTERS:  # noqa: SIM110
        if plan(program, job):
            return True
    return False


def _plan_in_steps(program: CudaProgram, job: ScatterJob) -> bool:
    if job.needs_order:
        raise NotBuiltError(
            f"no kernel was built for this deterministic {job.reduce} in {program.op};"
            " generate the library with no filter and a --rank that holds its axes, or"
            " make the indices distinct and clear `deterministic`"
        )
    if job.needs_counts:
        return plan_counted(program, job)
    if job.is_in_place:
        return reduce_in_place(program, job)
    copy_start(program, job)
    return reduce_in_place(program, replace(job, start=job.lookup.table))
