"""Means and include_self=False, as a few plain scatters."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.view import View
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.copy.fill import plan_fill
from codegen.targets.cuda.launch import CudaProgram, NotBuiltError
from codegen.targets.cuda.scatter.base import ScatterJob, cell_type
from codegen.targets.cuda.scatter.in_place import (
    copy_start,
    reduce_in_place,
    with_plain_updates,
)
from codegen.targets.cuda.scatter.settle import Settling, try_settle

# Counting takes an atomic for each row, and two more passes over x. That beats
# resetting every update's target from these sizes on.
MIN_COUNTED_SLICE_BYTES = 16
MIN_COUNTED_UPDATES_PER_ITEM = 2

# The top two bytes of each float, whose other bytes are 0.
FLOAT_ONES = {
    dtypes.FLOAT16: 0x3C00,
    dtypes.BFLOAT16: 0x3F80,
    dtypes.FLOAT32: 0x3F80,
    dtypes.FLOAT64: 0x3FF0,
}
FLOAT_INFINITIES = {
    dtypes.FLOAT16: 0x7C00,
    dtypes.BFLOAT16: 0x7F80,
    dtypes.FLOAT32: 0x7F80,
    dtypes.FLOAT64: 0x7FF0,
}
FLOAT_SIGN = 0x8000


def plan_counted(program: CudaProgram, job: ScatterJob) -> bool:
    """False if a kernel was not built. There is scratch memory."""
    lookup = job.lookup
    is_dense = (
        lookup.table_slice.nbytes >= MIN_COUNTED_SLICE_BYTES
        and lookup.slices.size
        >= MIN_COUNTED_UPDATES_PER_ITEM * job.distinct(lookup.table).size
    )
    if job.reduce == Reduction.MEAN:
        return _reduce_apart(program, job)
    if is_dense:
        mark = program.mark()
        is_planned = _reduce_apart(program, job)
        if is_planned:
            return True
        program.rewind(mark)
    return _reset_and_reduce(program, job)


def _reset_and_reduce(program: CudaProgram, job: ScatterJob) -> bool:
    program.notes.append("the slices that get updates are reset first")
    lookup, out = job.lookup, job.lookup.table
    copy_start(program, job)
    neutral = program.scratch(lookup.table_slice.shape, out.dtype)
    plan_fill(program, neutral, _identity_item(job.reduce, out.dtype))
    rows = neutral.broadcast_to(lookup.slices.shape)
    reset = _quiet_job(job, replace(lookup, slices=rows), Reduction.SET)
    is_reset = reduce_in_place(program, reset)
    if not is_reset:
        return False
    return reduce_in_place(program, replace(job, start=out, include_self=True))


def _reduce_apart(program: CudaProgram, job: ScatterJob) -> bool:
    """Into totals in scratch memory, which then meet x where a count is not 0."""
    program.notes.append("the updates are counted, and reduced apart from x")
    divides, dtype = job.reduce == Reduction.MEAN, job.lookup.table.dtype
    total = cell_type(dtype) if divides else dtype
    plain = job
    if total != dtype and job.converts:  # each is rounded to the dtype of x first
        converted = with_plain_updates(program, job)
        plain = converted
    lookup, reduce = plain.lookup, Reduction.ADD if divides else job.reduce
    out = job.distinct(lookup.table)
    order = sorted(range(out.rank), key=lambda axis: -abs(out.strides[axis]))
    totals = program.scratch(out.select(order).shape, total)
    plan_fill(program, totals, _identity_item(reduce, total))
    steps = [totals.steps[order.index(axis)] for axis in range(out.rank)]
    table = totals.with_axes(lookup.table.shape, steps)
    apart = replace(
        plain,
        lookup=replace(lookup, table=table),
        start=table,
        reduce=reduce,
        include_self=True,
    )
    counts = _count_updates(program, job)
    is_reduced = reduce_in_place(program, apart)
    settling = Settling(
        out=out.select(order),
        x=job.distinct(job.start).select(order),
        totals=totals,
        counts=counts.with_axes(out.shape, counts.strides).select(order),
        divides=divides,
        include_self=job.include_self,
    )
    return is_reduced and try_settle(program, settling)


def _count_updates(program: CudaProgram, job: ScatterJob) -> View:
    """With the axes of the table, and no stride where items share their count."""
    lookup, table, indices = job.lookup, job.lookup.table, job.lookup.indices
    counted = lookup.batch_dims + lookup.depth
    rows, shape = list(indices.shape), list(job.distinct(table).shape[:counted])
    for axis in range(lookup.batch_dims):
        if shape[axis] > 1 and indices.strides[axis] == 0:
            rows[axis], shape[axis] = 1, 1  # every batch has the same indices
    dtype = dtypes.UINT32 if lookup.rows < 2**32 else dtypes.UINT64
    counts, one = program.scratch(shape, dtype), program.scratch([1], dtype)
    plan_fill(program, counts, bytes(dtype.itemsize))
    plan_fill(program, one, (1).to_bytes(dtype.itemsize, "little"))
    batches = rows[: lookup.batch_dims]
    counting = replace(
        lookup,
        table=counts.with_axes(batches + shape[lookup.batch_dims :], counts.steps),
        indices=indices.with_axes(rows, indices.strides),
        slices=one.with_axes(rows[:-1], [0] * (len(rows) - 1)),
    )
    is_counted = reduce_in_place(program, _quiet_job(job, counting, Reduction.ADD))
    if not is_counted:
        raise NotBuiltError(
            f"no kernel was built that counts the updates of this {program.op};"
            f" generate the library with --dtype {dtype} and --index-type"
            f" {indices.dtype} among its filters, or with none"
        )
    return counts.with_axes(table.shape, counts.steps + (0,) * (table.rank - counted))


def _quiet_job(job: ScatterJob, lookup: Lookup, reduce: Reduction) -> ScatterJob:
    """For a pass beside the main one, which reports any bad index."""
    bounds = Bounds.CLIP if job.bounds == Bounds.CLIP else Bounds.DROP
    quiet = ScatterJob(lookup, lookup.table, None, reduce, True, bounds, False)
    return quiet.in_shared_form()


def _identity_item(reduce: Reduction, dtype: DType) -> bytes:
    """The item that changes no other, as `identity` in reduce.h."""
    size = dtype.itemsize
    if dtype.kind == Kind.COMPLEX:
        part = dtypes.part_type(dtype)
        real = _float_identity(reduce, part)
        return real + (real if reduce == Reduction.ADD else bytes(part.itemsize))
    if dtype.kind == Kind.FLOAT:
        return _float_identity(reduce, dtype)
    sign = 0x80 if dtype.kind == Kind.INT else 0
    if reduce == Reduction.MIN:
        full = (0xFF).to_bytes(1, "little")
        return full * (size - 1) + (0xFF - sign).to_bytes(1, "little")
    if reduce == Reduction.MAX:
        return bytes(size - 1) + sign.to_bytes(1, "little")
    return (1 if reduce == Reduction.MUL else 0).to_bytes(size, "little")


def _float_identity(reduce: Reduction, dtype: DType) -> bytes:
    top = FLOAT_SIGN
    if reduce == Reduction.MUL:
        top = FLOAT_ONES[dtype]
    elif reduce != Reduction.ADD:
        top = FLOAT_INFINITIES[dtype] | (FLOAT_SIGN if reduce == Reduction.MAX else 0)
    return bytes(dtype.itemsize - 2) + top.to_bytes(2, "little")
