"""Which scatter strategy serves a call."""

from codegen.ir.dtypes import DType
from codegen.ir.indexing import Reducing, Selection
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy.select import plan_copy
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
    indices, bounds, reduce = selection.indices, selection.bounds, reducing.reduce
    casts = updates.dtype != out.dtype
    form = shared_form(reduce, out.dtype, casts)
    needs_order = reducing.deterministic and form.order_shows
    if casts and not program.has_scratch:
        raise NotImplementedError(
            f"updates has dtype {updates.dtype}; cast it to {out.dtype}, the dtype of"
            " x, with copy first"
        )
    if needs_order and not program.has_scratch:
        raise NotImplementedError(
            f"a deterministic {reduce} of {out.dtype} needs a sort; make the indices"
            " distinct and clear `deterministic`"
        )
    check_served(program, Primitive.SCATTER, out.dtype)
    given = Lookup(out, indices, updates)
    bounds_left = check_ahead(program, given, bounds)
    if not out.is_same_as(x):
        plan_copy(program, out, x)
    if not updates.size or not out.size:
        return

    job = ScatterJob(
        Lookup(
            _reinterpreted(out, form.dtype),
            indices,
            _reinterpreted(updates, updates.dtype if casts else form.dtype),
        ),
        form.reduce,
        bounds_left,
        needs_order,
    )
    if not _try_scatter(program, job):
        not_built(program, given)
    await_if_raising(program, given, bounds_left)


def _try_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    for plan in SCATTERS:
        if plan(program, job):
            return True
    return plan_atomic(program, job)


def _reinterpreted(view: View, dtype: DType) -> View:
    if dtype.itemsize < view.dtype.itemsize:
        return view.split_items(dtype)
    return View(view.shape, view.strides, dtype, view.offset, view.slot)
