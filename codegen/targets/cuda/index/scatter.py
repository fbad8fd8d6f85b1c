"""Which scatter strategy serves a call."""

from collections.abc import Iterator
from dataclasses import replace

from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy import plan_copy
from codegen.targets.cuda.index import (
    check,
    scatter_atomic,
    scatter_private,
    scatter_sorted,
)
from codegen.targets.cuda.index.reduction import shared_form


def specs(matrix: Matrix) -> Iterator[Spec]:
    for strategy in (scatter_atomic, scatter_private, scatter_sorted):
        yield from strategy.specs(matrix)


def plan_scatter(
    program: Program,
    out: View,
    x: View,
    indices: View,
    updates: View,
    reduce: str,
    bounds: str,
    deterministic: bool,
) -> None:
    """`updates` have their full shape, and `out == x` means in place."""
    lookup = Lookup(out, indices, updates)
    bounds = check.check_ahead(program, lookup, bounds)
    if out != x:
        plan_copy(program, out, x)
    if not updates.size or not out.size:
        return

    casts = updates.dtype != out.dtype
    reduce, dtype = shared_form(reduce, out.dtype, casts)
    lookup = Lookup(_as(out, dtype), indices, updates if casts else _as(updates, dtype))
    if deterministic and scatter_sorted.is_needed(dtype, reduce):
        scatter_sorted.plan(program, lookup, reduce, bounds)
    elif scatter_private.suits(program, lookup, reduce):
        scatter_private.plan(program, lookup, reduce, bounds)
    else:
        scatter_atomic.plan(program, lookup, reduce, bounds)
    if bounds == "raise":
        check.await_bounds(program, lookup)


def _as(view: View, dtype: DType) -> View:
    if dtype.itemsize < view.dtype.itemsize:
        return view.split_items(dtype)
    return replace(view, dtype=dtype)
