"""Rows that each hold one item of a broadcast source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
)
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy import base, costs
from codegen.targets.cuda.copy.costs import (
    Offer,
    Prices,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)

SPLAT_PRICES = Prices(step=50, item=0, axis=6, fragment=100, pace=105, start=500)


class SplatParams(NamedTuple):
    runs: base.Runs


@dataclass(frozen=True, kw_only=True)
class SplatSpec(base.CopySpec):
    strategy = "splat"
    template = "cuda/copy_fill.j2"
    record = SplatParams
    per_thread = 4

    tiling_key: int = 4

    def cases(self) -> Iterator[Case]:
        dtype = self.dtype
        yield base.copy_case(
            "column", dense((350, 48), dtype, 1), flipped(padded((350, 1), dtype), 0)
        )
        yield base.copy_case("one item", dense([1000], dtype), dense([], dtype, 1))
        yield base.copy_case(
            "window", padded((3, 5, 64), dtype, 3), padded((3, 5, 1), dtype)
        )


def specs(matrix: Matrix) -> Iterator[SplatSpec]:
    """With 32-bit offsets; the others are emitted on demand."""
    for rank in matrix.top_ranks:
        for size in WORD_SIZES[:-1]:
            yield SplatSpec(rank=rank, dtype=dtypes.OF_SIZE[size], vec_size=16 // size)


def _offer_splat(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing = job.items
    if pairing.axes[0].src or pairing.dst_size == 16 or pairing.converts:
        return None
    work = base.work_of_runs(pairing, job.row_bytes, pairing.axes[1:], 16)
    items, in_block = 16 // pairing.dst_size, SplatSpec.threads * SplatSpec.per_thread
    traffic = costs.walk_traffic(
        program.target, pairing, pairing.axes, items, in_block, work.steps
    )
    return Offer("splat", SPLAT_PRICES, work, traffic)


def _plan_splat(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing, size = job.items, job.items.dst_size
    runs = base.runs_of(program, pairing, job.row_bytes, pairing.axes[1:], 16)
    spec = SplatSpec(
        rank=len(runs.axes),
        dtype=dtypes.OF_SIZE[size],
        vec_size=16 // size,
        offset_bits=base.copy_width(program, pairing),
    )
    blocks = ceil_div(runs.slots, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, [pairing.dst, pairing.src], SplatParams(runs))


base.add_strategy(30, _offer_splat, _plan_splat)
