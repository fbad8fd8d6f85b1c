"""The gather of tiny slices along a short axis, through shared memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import IndexForm
from codegen.ir.matrix import Matrix
from codegen.ir.spec import points_of_word
from codegen.ir.target import Primitive, Target
from codegen.ir.view import ALIGNMENT, Span, View
from codegen.ir.wire import U32, Count, Divisor, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import SECTOR_BYTES, numbered_axes
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.gather.base import GATHERS, GatherJob, GatherSpec
from codegen.targets.cuda.indexed import (
    LookupFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.target import adjusted

# Four blocks leave sm_90 about 90 KB of L1, for the loads that are in flight.
STAGING_BLOCKS = 4
STAGING_POOL_BYTES = 40 << 10
PICK_BYTES = 2
# The pool's zeros, and the partial words at both ends of a stage and of its picks.
STAGING_SLACK = 16 + 2 * 16 + 2 * 16 * PICK_BYTES
# Picks for one stage only: three rounds of a block's loads, so that it ends soon.
USUAL_PICKS = 3 * 6 * 256 - 2 * 16
# With fewer, most of a block would only wait at its barriers.
FEWEST_PICKS = 1024


class GatherStagedParams(NamedTuple):
    planes: Count
    plane_parts: Annotated[Count, "that the result takes from a plane"]
    pitch: Annotated[Offset, "from plane to plane"]
    plane: Annotated[Span, "the bytes of the first"]
    stage_planes: U32
    stage_step: Annotated[U32, "from one of a block's stages to its next"]
    chunks: Annotated[Divisor, "blocks that share a stage"]
    chunk_parts: U32
    picks_at: Annotated[U32, "in the pool"]
    slice_parts: Divisor
    part_stride: Annotated[Offset, "in x"]
    span: TableSpan
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherStagedSpec(GatherSpec):
    """`dtype` is the widest aligned part of a slice."""

    strategy = "staged"
    template = "cuda/gather_staged.j2"
    primitive = Primitive.GATHER_ALONG
    record = GatherStagedParams
    headers = ("lookup.h", "unaligned.h")  # type: ignore[assignment]
    min_blocks = STAGING_BLOCKS
    pool_bytes = STAGING_POOL_BYTES
    per_thread = 6  # loads in flight; more would spill

    op: str = "take"
    tiling_key: int = 14

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), multiprocessors=1)

    def cases(self) -> Iterator[Case]:
        dtype, size = self.dtype, self.word_bytes
        x = dense((30_000 // size + 1,), dtype, 1)
        yield self.along("a full pool, in chunks", "take", x, [10_801])
        yield self.along("one word of x", "take", dense((1,), dtype, 1), [1101])
        if self.rank == 1:
            return
        x, out = dense((83, 41), dtype, 1), dense((83, 4001), dtype, 3)
        yield self.along("stages share picks", "take", x, [4001], -1, "defer", out)
        x = padded((18, 41), dtype, 40)
        yield self.along("chunks share picks", "take", x, [4601], -1, "drop")
        x = flipped(dense((43, 27), dtype, 1), 1)
        yield self.along("own picks", "take_along_axis", x, [43, 301], -1, "clip")
        x = flipped(dense((21, 5, 3 if size < 8 else 1), dtype), 2)
        yield self.along("slices of parts", "take", x, [7], 1, "drop")


def specs(matrix: Matrix) -> Iterator[GatherStagedSpec]:
    """Parts of 8 bytes and 64-bit offsets are emitted on demand."""
    for rank in matrix.top_ranks:
        for index_type in matrix.each_index_type:
            for size in (1, 2, 4):
                dtype = dtypes.OF_SIZE[size]
                yield GatherStagedSpec(rank=rank, index_type=index_type, dtype=dtype)


class GatherPlanes(NamedTuple):
    """x as a run of planes, each of which is all of it from the indexed axis on."""

    number: int
    pitch: int
    first: Span
    parts: int  # that the result takes from each
    share_indices: bool


class GatherStage(NamedTuple):
    planes: int  # in a stage
    chunk_parts: int  # that a block takes from it


@GATHERS.at(5)
def plan_staged_gather(program: CudaProgram, job: GatherJob) -> bool:
    lookup, out = job.lookup, job.lookup.slices
    axes = job.pairing.axes_in_words(job.vec_size)
    if (
        lookup.given is None
        or lookup.given.form == IndexForm.TUPLES
        or len(axes) > 1
        or job.pairing.dst_bytes >= ALIGNMENT
        or out.steps != View.dense(out.shape, out.dtype).steps
    ):
        return False
    planes = _gather_planes(lookup, job.word)
    if planes is None:
        return False
    resident = program.target.resident_blocks(STAGING_BLOCKS, STAGING_POOL_BYTES)
    staging = _gather_stage(planes, resident)
    if staging is None or not program.target.prefers("staged", True):
        return False
    chunks = ceil_div(staging.planes * planes.parts, staging.chunk_parts)
    step = ceil_div(planes.number, staging.planes)
    if planes.share_indices:  # one wave of blocks, so that few read the indices
        step = min(step, max(resident // chunks // ALIGNMENT, 1) * ALIGNMENT)
    stage_bytes = planes.first.nbytes + (staging.planes - 1) * planes.pitch
    shape = kernel_shape(program, lookup, axes)
    spec = GatherStagedSpec(
        rank=shape.rank,
        dtype=dtypes.OF_SIZE[job.word],
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
    )
    program.notes.append(
        f"the indexed axis is short: blocks stage {stage_bytes} bytes of x at a time"
    )
    params = GatherStagedParams(
        planes=planes.number,
        plane_parts=planes.parts,
        pitch=planes.pitch,
        plane=planes.first,
        stage_planes=staging.planes,
        stage_step=step,
        chunks=chunks,
        chunk_parts=staging.chunk_parts,
        picks_at=16 * (1 + ceil_div(stage_bytes + 15, 16)),
        slice_parts=axes[0].extent,
        part_stride=axes[0].src,
        span=job.table_span,
        lookup=lookup_fields(lookup, job.bounds),
    )
    return launch(program, spec, step * chunks, job.pointers, params)


def _gather_planes(lookup: Lookup, part_bytes: int) -> GatherPlanes | None:
    """None unless one step forward leads from each to the next."""
    x, axis = lookup.table, lookup.given_axis
    outer = numbered_axes(x.axes(0, axis))
    if len(outer) > 1 or (outer and outer[0].dst < 0):
        return None
    number = outer[0].extent if outer else 1
    return GatherPlanes(
        number=number,
        pitch=outer[0].dst if outer else 0,
        first=x.axes(axis, x.rank).span.counted_from(x.offset),
        parts=lookup.slices.nbytes // part_bytes // number,
        share_indices=lookup.indices.steps[:axis] == (0,) * axis,
    )


def _gather_stage(planes: GatherPlanes, resident: int) -> GatherStage | None:
    """None where staging would read much more of x than the indices pick."""
    plane_bytes = planes.first.nbytes
    room = STAGING_POOL_BYTES - STAGING_SLACK - plane_bytes
    most = min(room // PICK_BYTES, max(USUAL_PICKS, plane_bytes))
    if most < FEWEST_PICKS or plane_bytes > SECTOR_BYTES * min(planes.parts, most):
        return None
    if planes.parts > most:
        return GatherStage(1, ceil_div(planes.parts, ceil_div(planes.parts, most)))
    picks_bytes = planes.parts * PICK_BYTES
    fit = 1 + (room - picks_bytes) // (planes.pitch + picks_bytes)
    if planes.pitch > plane_bytes + SECTOR_BYTES:  # the gaps are not worth reading
        fit = 1
    if fit * planes.parts < FEWEST_PICKS:
        return None
    if not planes.share_indices:
        fit = min(fit, max(USUAL_PICKS // planes.parts, 1))
    fit = min(fit, ceil_div(planes.number, resident))
    return GatherStage(fit, fit * planes.parts)
