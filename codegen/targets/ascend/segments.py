"""segment_reduce: a thread for each item of the result, and for chunks of long ones."""

from codegen.ir import dtypes
from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Bounds, Negative, Reduction
from codegen.ir.program import Program
from codegen.ir.segments import Segments
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.view import View
from codegen.targets.ascend.copy import parts_of
from codegen.targets.ascend.launch import launch_threads
from codegen.targets.ascend.lookup import check_reduces_in_float32
from codegen.targets.ascend.segment_specs import CheckSegments, SegmentColumns
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.walk import WalkAxis, axes_of, by_step, launch_walk
from codegen.targets.ascend.walk_specs import REDUCTIONS, item_code

# Shorter chunks would save less than their partial results cost.
_LEAST_CHUNK_BITS = 6
_PARTIAL = dtypes.OF_SIZE[16]  # a count and a total


def plan_segments(
    program: Program[AscendTarget], out: View, x: View, segments: Segments
) -> None:
    check_reduces_in_float32(segments.reduce, x.dtype)
    if x.dtype.kind == Kind.COMPLEX:
        out, x = parts_of(out), parts_of(x)
    if segments.bounds in (Bounds.RAISE, Bounds.DEFER):
        _check(program, x, segments)
    if segments.bounds == Bounds.RAISE:
        offsets = segments.offsets
        program.await_bounds(segments.indices or offsets, x.shape[:1], 0, offsets)
    if out.size:
        _reduce(program, out, x, segments)


def _list_fields(x: View, segments: Segments) -> dict[str, int]:
    offsets, indices = segments.offsets, segments.indices
    return {
        "segments": offsets.size - 1,
        "rows": (indices or x).shape[0],
        "xRows": x.shape[0],
        "offsetStep": offsets.steps[0],
        "indexStep": indices.steps[0] if indices else 0,
        "offsetType": item_code(offsets.dtype),
        "indexType": item_code(indices.dtype) if indices else 0,
        "skips": int(segments.negative == Negative.SKIP),
    }


def _check(program: Program[AscendTarget], x: View, segments: Segments) -> None:
    offsets, indices = segments.offsets, segments.indices or segments.offsets
    pointers = (offsets.pointer, indices.pointer, FAULT_RECORD)
    spec, items = CheckSegments(), max(offsets.size, indices.size)
    fields = _list_fields(x, segments) | {"items": items}
    why = "all cores look for a bad offset or index"
    launch_threads(program, spec, pointers, fields | {"reports": 0}, items, why)
    why = "one thread reports the first, if there is one"
    launch_threads(program, spec, pointers, fields | {"reports": 1}, 1, why)


def _reduce(
    program: Program[AscendTarget], out: View, x: View, segments: Segments
) -> None:
    offsets, weights = segments.offsets, segments.weights
    divides, numbers = segments.reduce == Reduction.MEAN, _list_fields(x, segments)
    # With chunks of about its root, no thread takes over three times that many steps.
    chunk_bits = max(numbers["rows"].bit_length() // 2, _LEAST_CHUNK_BITS)
    chunks = numbers["rows"] >> chunk_bits
    has_chunks = chunks > 1
    if has_chunks:
        partials = program.scratch((chunks, *out.shape[1:]), _PARTIAL)
    else:
        partials = out.with_axes(out.shape, (0,) * out.rank)
    numbers |= {
        "clips": int(segments.bounds == Bounds.CLIP),
        "rowStep": x.steps[0],
        "weightStep": weights.steps[0] if weights else 0,
        "chunkStep": partials.strides[0],
        "type": item_code(x.dtype),
        "weightType": item_code(weights.dtype) if weights else 0,
        "reduce": REDUCTIONS.index(Reduction.ADD if divides else segments.reduce),
        "divides": int(divides),
        "chunkBits": chunk_bits,
    }
    row = x.axes(1, x.rank)
    no_steps = row.with_axes(row.shape, (0,) * row.rank)
    views = (row, no_steps, partials.axes(1, x.rank), out.axes(1, x.rank))
    columns = by_step(axes_of(views))
    lists = (offsets, segments.indices or offsets, weights or offsets)
    buffers = (x, *lists, partials, out)
    if has_chunks:
        axes = [*columns, WalkAxis(chunks, (0, 1, partials.strides[0], 0))]
        phase = {"makesPartials": 1, "readsPartials": 0}
        why = f"a long segment is shared out in chunks of {1 << chunk_bits} rows"
        launch_walk(program, SegmentColumns, buffers, axes, numbers | phase, why)
    axes = [*columns, WalkAxis(out.shape[0], (0, 1, 0, out.steps[0]))]
    phase = {"makesPartials": 0, "readsPartials": int(has_chunks)}
    why = "each item is reduced in one order, so that every run gives the same bits"
    launch_walk(program, SegmentColumns, buffers, axes, numbers | phase, why)
