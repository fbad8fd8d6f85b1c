"""Finishing the segments that were cut between blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.view import Pointer
from codegen.ir.wire import Offset
from codegen.layout.arithmetic import ceil_div
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.segments.base import (
    FOLDED_TYPES,
    LANES_PER_LINE,
    CarryFields,
    FoldFields,
    FoldingSpec,
    OutSpan,
    SegmentJob,
    TeamFields,
    fold_fields,
    team_fields,
)
from codegen.targets.cuda.segments.cases import added_cases, joining_cases

# Narrow teams, so that many of them share the tails of a very long segment.
JOIN_LANES = LANES_PER_LINE
JOIN_WORDS = 4


class JoinParams(NamedTuple):
    out_span: OutSpan
    out_stride: Offset
    fold: FoldFields
    carries: CarryFields
    teams: TeamFields


@dataclass(frozen=True, kw_only=True)
class JoinSpec(FoldingSpec):
    strategy = "join"
    template = "cuda/segment_join.j2"
    record = JoinParams
    buffers = ("out", "carries")

    tiling_key: int = 61
    offset_bits: int = 64  # it has too little work for their width to matter
    words: int = JOIN_WORDS

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("segment_partials.h", *self.writer_headers)

    @property
    def name(self) -> str:
        return f"{self.stem}_{self.dtype.ctype}_r{self.rank}"

    def cases(self) -> Iterator[Case]:
        if self.is_added:
            return added_cases(self.dtype, 16 // self.dtype.itemsize, 1)
        return joining_cases(self.dtype, self.rank)


def specs(matrix: Matrix) -> Iterator[JoinSpec]:
    for rank in matrix.top_ranks:
        for dtype in FOLDED_TYPES:
            yield JoinSpec(rank=rank, dtype=dtype)
        for dtype in dtypes.FLOATS:
            yield JoinSpec(rank=rank, dtype=dtype, is_added=True)


def try_join(
    program: CudaProgram, job: SegmentJob, carries: CarryFields, scratch: Pointer
) -> bool:
    pairing = job.row_pairing
    teams = team_fields(pairing, 1, JOIN_WORDS, JOIN_LANES)
    spec = JoinSpec(
        rank=len(teams.line_axes), dtype=job.kernel_type, is_added=job.is_added
    )
    params = JoinParams(
        job.out_span, job.out.steps[0], fold_fields(job), carries, teams
    )
    blocks = ceil_div(carries.shares, teams.per_block) * teams.bands
    return launch(program, spec, blocks, [pairing.dst, scratch], params)
