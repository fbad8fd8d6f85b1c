"""Reducing segments along one path through their entries and their ends."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.segments import count_entries
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Target
from codegen.ir.view import ALIGNMENT, times
from codegen.ir.wire import Flag, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.targets.cuda.launch import CudaProgram, launch, offset_width
from codegen.targets.cuda.segments.base import (
    FOLDED_TYPES,
    CarryFields,
    FoldFields,
    FoldingSpec,
    OutSpan,
    SegmentJob,
    TeamFields,
    carry_fields,
    fold_fields,
    team_fields,
)
from codegen.targets.cuda.segments.cases import added_cases, walking_cases
from codegen.targets.cuda.segments.join import try_join
from codegen.targets.cuda.segments.ranges import (
    RangesFields,
    ranges_fields,
    ranges_span,
)
from codegen.targets.cuda.target import adjusted

WINDOW_STEPS = 1024  # as in segment_window.h
WALK_LANES = 64  # the most of a team: 1 KiB of a row, and few idle threads in a block
MOST_FOLDED_ITEMS = 8  # of a row, for each thread; each takes a register
WALK_BLOCKS_PER_MULTIPROCESSOR = 3
LEAST_TEAM_STEPS = 16  # in a share, to be worth its search


class StartFields(NamedTuple):
    is_given: Annotated[Flag, "then an empty segment gives its start, not 0"]
    is_copied: Annotated[Flag, "whether the start is another array than the result"]
    is_reduced: Annotated[Flag, "with the rows of its segment"]
    stride: Offset


class WalkParams(NamedTuple):
    out_span: OutSpan
    out_stride: Offset
    x_stride: Offset
    cuts_segments: Annotated[Flag, "if not, each is left whole to one block"]
    fold: FoldFields
    start: StartFields
    carries: CarryFields
    ranges: RangesFields
    teams: TeamFields


@dataclass(frozen=True, kw_only=True)
class WalkSpec(FoldingSpec):
    strategy = "walk"
    template = "cuda/segment_walk.j2"
    record = WalkParams
    buffers = ("out", "out_carries", "x", "start", "fault")
    may_alias = ("out", "start")
    min_blocks = WALK_BLOCKS_PER_MULTIPROCESSOR

    tiling_key: int = 60

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("segment_window.h", *self.writer_headers)

    @property
    def name(self) -> str:
        items = f"{self.dtype.ctype}_v{self.vec_size}x{self.words}"
        return f"{self.stem}_{items}_r{self.rank}_o{self.offset_bits}"

    @property
    def batch(self) -> int:
        """Rows in flight, in 32 registers. With one item each, a window has only 4."""
        registers = self.words * max(self.word_bytes // 4, 1)
        return 8 if self.vec_size * self.words > 1 and registers <= 4 else 4

    def case_target(self, target: Target) -> Target:
        """Few shares, of several windows each."""
        return adjusted(super().case_target(target), multiprocessors=1)

    def cases(self) -> Iterator[Case]:
        if self.is_added:
            return added_cases(self.dtype, self.vec_size, self.words)
        return walking_cases(self.dtype, self.vec_size, self.words, self.rank)


def folded_items(dtype: DType) -> int:
    return min(ALIGNMENT // dtype.itemsize, MOST_FOLDED_ITEMS)


def general_walk(dtype: DType, rank: int) -> WalkSpec:
    """The kernel for any layout and size."""
    return WalkSpec(rank=rank, dtype=dtype, words=folded_items(dtype), offset_bits=64)


def specs(matrix: Matrix) -> Iterator[WalkSpec]:
    for rank in matrix.top_ranks:
        for dtype in FOLDED_TYPES:
            yield general_walk(dtype, rank)
        for dtype in dtypes.FLOATS:
            wide = WalkSpec(
                rank=rank, dtype=dtype, vec_size=folded_items(dtype), words=1
            )
            yield wide
            yield replace(wide, is_added=True)


def try_walk(program: CudaProgram, job: SegmentJob) -> bool:
    """For a result that is not empty."""
    general = general_walk(job.kernel_type, max(len(job.row_pairing.axes) - 1, 1))
    general = replace(general, is_added=job.is_added)
    steps = job.out.shape[0] + count_entries(job.x, job.segments)
    is_large = (
        times(steps, job.row_pairing.dst_bytes) >= program.target.tuned_from_bytes
    )
    if is_large and _try_kernel(program, job, _tuned_walk(program, job, general)):
        return True
    return _try_kernel(program, job, general)


def try_check_ranges(program: CudaProgram, job: SegmentJob) -> bool:
    """Walk with no lane at work: that reads only the offsets and indices."""
    out, x = job.out.axes(0, 1), job.x.axes(0, 1)
    bare = SegmentJob(out, x, job.segments._replace(weights=None), None, False)
    spec = general_walk(job.kernel_type, 1)
    params = _walk_params(program, bare, spec)
    idle = params._replace(cuts_segments=True, teams=params.teams._replace(columns=0))
    pointers = [out.pointer, out.pointer, x.pointer, out.pointer, FAULT_RECORD]
    return launch(program, spec, params.carries.shares, pointers, idle)


def _tuned_walk(program: CudaProgram, job: SegmentJob, general: WalkSpec) -> WalkSpec:
    pairing, out, x = job.row_pairing, job.out, job.x
    start = out if job.start is None else job.start
    dst_step = out.steps[0] | start.steps[0] | (start.offset - out.offset)
    vec_size = min(pairing.vec_size(dst_step, x.steps[0]), general.words)
    program.notes.append(pairing.why_vec_size(dst_step, x.steps[0]))
    words = 1 if pairing.axes[0].extent == vec_size else general.words // vec_size
    span = max(out.span.nbytes, start.span.nbytes, x.span.nbytes)
    steps = out.shape[0] + max(count_entries(x, job.segments), x.shape[0])
    carry_bytes = carry_fields(pairing, 1).share_bytes
    bits = offset_width(
        program, max(span, ranges_span(job.segments)), max(steps, carry_bytes)
    )
    return replace(general, vec_size=vec_size, words=words, offset_bits=bits)


def _walk_params(program: CudaProgram, job: SegmentJob, spec: WalkSpec) -> WalkParams:
    teams = team_fields(job.row_pairing, spec.vec_size, spec.words, WALK_LANES)
    ranges = ranges_fields(job.x, job.segments)
    least_share = min(teams.per_block * LEAST_TEAM_STEPS, WINDOW_STEPS)
    at_once = program.target.resident_blocks(WALK_BLOCKS_PER_MULTIPROCESSOR)
    worthwhile = ceil_div(ranges.segments + ranges.entries, least_share)
    # One wave has the fewest carries, but whole shares of many bands fill it badly.
    waves = 1 if 8 * teams.bands <= at_once else 4
    shares = max(min(worthwhile, waves * at_once // teams.bands), 1)
    start = job.out if job.start is None else job.start
    # A second launch takes longer than a few shares do.
    is_long = shares > 1 and ranges.entries > 2 * least_share
    return WalkParams(
        out_span=job.out_span,
        out_stride=job.out.steps[0],
        x_stride=job.x.steps[0],
        cuts_segments=is_long and program.has_scratch,
        fold=fold_fields(job),
        start=StartFields(
            is_given=job.start is not None,
            is_copied=not start.is_same_as(job.out),
            is_reduced=job.include_self,
            stride=start.steps[0],
        ),
        carries=carry_fields(job.row_pairing, shares),
        ranges=ranges,
        teams=teams,
    )


def _try_kernel(program: CudaProgram, job: SegmentJob, spec: WalkSpec) -> bool:
    pairing, params = job.row_pairing, _walk_params(program, job, spec)
    carries, scratch = params.carries, pairing.dst
    if params.cuts_segments:
        shape = [carries.shares, carries.share_bytes]
        scratch = program.scratch(shape, dtypes.UINT8).pointer
    start = job.out if job.start is None else job.start
    start_row = start.pointer.advanced(pairing.dst.offset - job.out.offset)
    pointers = [pairing.dst, scratch, pairing.src, start_row, FAULT_RECORD]
    blocks, mark = times(carries.shares, params.teams.bands), program.mark()
    if not launch(program, spec, blocks, pointers, params):
        return False
    if params.cuts_segments and not try_join(program, job, carries, scratch):
        program.rewind(mark)
        return False
    program.notes.append(
        f"{carries.shares} equal shares of the entries and segments, each for"
        f" {params.teams.per_block} teams of {params.teams.lanes} threads"
    )
    return True
