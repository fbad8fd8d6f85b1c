"""The steps of a reduction of segments."""

from codegen.ir import dtypes
from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Bounds, Reduction
from codegen.ir.segments import Segments
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.targets.cuda.launch import CudaProgram, NotBuiltError, check_served
from codegen.targets.cuda.segments.base import SegmentJob
from codegen.targets.cuda.segments.walk import try_check_ranges, try_walk


def plan_segments(program: CudaProgram, out: View, x: View, segments: Segments) -> None:
    check_served(program, Primitive.SEGMENTS, x.dtype)
    if x.dtype.kind == Kind.BOOL and segments.reduce == Reduction.ADD:
        segments = segments._replace(reduce=Reduction.MAX)
    job = SegmentJob(_real_parts(out), _real_parts(x), segments, None, False)
    reports = segments.bounds in (Bounds.RAISE, Bounds.DEFER)
    protects_out = segments.bounds == Bounds.RAISE and not program.out_is_new
    if reports and (protects_out or not out.size):
        _finish_pass(program, job, try_check_ranges(program, job))
        job = job._replace(segments=segments._replace(bounds=Bounds.DROP))
    if out.size:
        _finish_pass(program, job, try_walk(program, job))


def _finish_pass(program: CudaProgram, job: SegmentJob, is_launched: bool) -> None:
    if not is_launched:
        raise NotBuiltError(
            f"no kernel was built for this {program.op}; generate the library with"
            f" --op {program.op}, no --vec-size and a --rank that holds its axes"
        )
    offsets, indices = job.segments.offsets, job.segments.indices
    if job.segments.bounds == Bounds.RAISE:
        named = offsets if indices is None else indices
        program.await_bounds(named, job.x.shape[:1], 0, offsets)


def _real_parts(view: View) -> View:
    is_complex = view.dtype.kind == Kind.COMPLEX
    return view.split_items(dtypes.part_type(view.dtype)) if is_complex else view
