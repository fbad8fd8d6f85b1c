"""Contiguous rows that are misaligned against each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    points_of_word,
)
from codegen.ir.wire import Divisor, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy import base, costs
from codegen.targets.cuda.copy.costs import (
    Offer,
    Prices,
    in_warps,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)

MIN_ROW_BYTES = 16  # so that no word spans three rows
ROWS_PRICES = Prices(step=113, item=57, axis=3, fragment=31, pace=97, start=2037)


class RowsParams(NamedTuple):
    row_bytes: Divisor
    row_stride: Annotated[Offset, "of the source, within a run"]
    span: base.SrcSpan
    runs: base.Runs


@dataclass(frozen=True, kw_only=True)
class RowsSpec(base.CopySpec):
    strategy = "rows"
    template = "cuda/copy_rows.j2"
    record = RowsParams
    per_thread = 3

    tiling_key: int = 2
    dtype: DType = dtypes.UINT8
    vec_size: int = 16

    @property
    def items(self) -> str:
        return "w16"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(16)

    def cases(self) -> Iterator[Case]:
        u8, f32 = dtypes.UINT8, dtypes.FLOAT32
        case = base.copy_case
        for skew in range(16):
            yield case(
                f"one row, {skew} bytes off",
                dense([45 + skew], u8, 1 + 5 * skew),
                dense([45 + skew], u8, skew),
            )
        yield case("crop", dense((9, 31, 67), u8, 3), padded((9, 31, 67), u8, 4, 5))
        yield case("pad", padded((3, 41, 33), f32, 2, 1), dense((3, 41, 33), f32))
        yield case("shortest rows", dense((70, 16), u8, 7), padded((70, 16), u8, 3))
        yield case(
            "rows flipped",
            dense((5, 37, 17), u8),
            flipped(padded((5, 37, 17), u8), 0, 1),
        )
        yield case(
            "row repeated",
            dense((19, 23), dtypes.FLOAT16),
            dense([23], dtypes.FLOAT16, 1),
        )
        yield case(
            "four axes", padded((2, 3, 4, 50), u8, 3), padded((2, 3, 4, 50), u8, 7)
        )


def specs(matrix: Matrix) -> Iterator[RowsSpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            yield RowsSpec(rank=rank, offset_bits=bits)


def _offer_rows(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing = job.items
    if pairing.converts or not pairing.has_contiguous_rows:
        return None
    if job.row_bytes < MIN_ROW_BYTES:
        return None
    split = base.split_run(program, pairing)
    work = base.work_of_runs(pairing, split.run_bytes, split.outer, 16)
    if split.rows.extent > 1:  # words that span two rows are spliced
        work = work._replace(items=in_warps(work.steps, job.row_bytes // 16))
    traffic = costs.walk_traffic(
        program.target,
        pairing,
        split.walk(pairing),
        lane_items=16 // pairing.dst_size,
        block_steps=RowsSpec.threads * RowsSpec.per_thread,
        loads=2 * work.steps,
    )
    return Offer("rows", ROWS_PRICES, work, traffic)


def _plan_rows(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing = job.items
    split = base.split_run(program, pairing)
    runs = base.runs_of(program, pairing, split.run_bytes, split.outer, 16)
    spec = RowsSpec(rank=len(runs.axes), offset_bits=base.copy_width(program, pairing))
    program.notes.append("16-byte words all the same, shifted into place")
    params = RowsParams(job.row_bytes, split.rows.src, pairing.src_span, runs)
    blocks = ceil_div(runs.slots, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, [pairing.dst, pairing.src], params)


base.add_strategy(40, _offer_rows, _plan_rows)
