"""The gather of many tiny rows, which reads x in address order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    points_of_word,
)
from codegen.ir.target import Target
from codegen.ir.wire import U32
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import DRAM_GRANULE
from codegen.layout.lookup import Lookup
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.gather.base import GATHERS, GatherJob, GatherSpec
from codegen.targets.cuda.indexed import (
    LookupFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
)
from codegen.targets.cuda.launch import (
    LIMIT_32,
    CudaProgram,
    launch,
)
from codegen.targets.cuda.picks import (
    PAGE_BYTES,
    Picks,
    all_working,
    distinct_picks,
)
from codegen.targets.cuda.target import CudaTarget, adjusted, overruled

# Together they leave sm_90 about 90 KB of L1; with less, too few loads are in flight.
BLOCKS_PER_MULTIPROCESSOR = 5
ROWS_PER_THREAD = 26
# Of a multiprocessor, for each row.
SORT_TENTHS_OF_CYCLE = 16


class SweepParams(NamedTuple):
    block_rows: U32
    bucket_shift: Annotated[U32, "log2 of a bucket's bytes of x"]
    span: TableSpan
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class SweepSpec(GatherSpec):
    """`dtype` is the widest aligned part of a row."""

    strategy = "sweep"
    template = "cuda/gather_sweep.j2"
    record = SweepParams
    min_blocks = BLOCKS_PER_MULTIPROCESSOR
    per_thread = ROWS_PER_THREAD
    shared_bytes = 4 * 256 * (ROWS_PER_THREAD + 1)  # their offsets, and the buckets

    tiling_key: int = 13
    row_bytes: int

    @property
    def name(self) -> str:
        return f"gather_sweep_row{self.row_bytes}_w{self.word_bytes}_{self.suffix}"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    def case_target(self, target: Target) -> Target:
        one = adjusted(super().case_target(target), multiprocessors=1)
        return overruled(one, sweep=True)

    def cases(self) -> Iterator[Case]:
        parts = self.row_bytes // self.word_bytes
        # More rows than one block could hold, in blocks that end inside a batch.
        large = dense((61, 67, parts), self.dtype, 1)
        for label, rows, bounds, x in (
            ("random", 7001, "raise", large),
            (
                "random",
                303,
                "defer",
                flipped(padded((9, 7, parts), self.dtype, parts), 0),
            ),
            ("close", 5501, "defer", large),
        ):
            bad = bounds == "defer"
            tuples = draw_indices([rows], x.shape[:2], self.index_type, bad)
            if label == "close":  # all but a few, so that no block sorts
                is_close = np.arange(rows) % 13 > 0
                tuples[is_close, 0] = 0
                tuples[is_close, 1] %= 13
            yield Case(
                f"{rows} {label} rows, {bounds}",
                "gather_nd",
                (x, dense((rows, 2), self.index_type)),
                {"batch_dims": 0, "bounds": bounds},
                values={1: tuples},
                bad_index=bad,
            )


def specs(matrix: Matrix) -> Iterator[SweepSpec]:
    """Single 4-byte items, and RGB bytes. The rest is emitted on demand."""
    for rank in matrix.ranks or (1,):
        for index_type in matrix.each_index_type:
            for row_bytes, word in ((3, 1), (4, 4)):
                yield SweepSpec(
                    rank=rank,
                    index_type=index_type,
                    dtype=dtypes.OF_SIZE[word],
                    row_bytes=row_bytes,
                )


def _sweep_pays(target: CudaTarget, lookup: Lookup, waves: int) -> bool:
    """By an eighth, since sorted and skewed indices gain nothing from it."""
    if lookup.table.nbytes <= target.kept_bytes:
        return False
    picks = Picks.of(lookup, lookup.table.size)
    granules = ceil_div(picks.x_bytes, DRAM_GRANULE)
    from_dram = distinct_picks(picks.rows, granules) * (DRAM_GRANULE + PAGE_BYTES)
    plain = picks.streamed + from_dram + picks.fetched_again(target)
    in_wave = ceil_div(picks.rows, waves)
    fetched = distinct_picks(in_wave, granules)
    # The closer that the rows of a wave lie, the fewer pages they open.
    paging = PAGE_BYTES * max(2 * fetched - in_wave, 0) // in_wave
    swept = picks.streamed + ceil_div(picks.rows, in_wave) * fetched * (
        DRAM_GRANULE + paging
    )
    swept += all_working(target, picks.rows * SORT_TENTHS_OF_CYCLE // 10)
    return swept + swept // 8 < plain


@GATHERS.at(10)
def plan_sweep(program: CudaProgram, job: GatherJob) -> bool:
    lookup, table_bytes = job.lookup, job.table_span.nbytes
    if not 0 < job.row_bytes <= 4 or table_bytes > LIMIT_32:
        return False
    # Each wave of blocks is equally full.
    in_flight = program.target.resident_blocks(
        SweepSpec.min_blocks, SweepSpec.shared_bytes
    )
    waves = ceil_div(lookup.rows, in_flight * SweepSpec.threads * SweepSpec.per_thread)
    # Batches are read in order as it is.
    pays = not lookup.batch_dims and _sweep_pays(program.target, lookup, waves)
    if not program.target.prefers("sweep", pays):
        return False
    shape = kernel_shape(program, lookup, [])
    spec = SweepSpec(
        rank=shape.rank,
        dtype=dtypes.OF_SIZE[job.word],
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        row_bytes=job.row_bytes,
    )
    program.notes.append("x is larger than L2, so rows are read in address order")
    params = SweepParams(
        block_rows=ceil_div(lookup.rows, in_flight * waves),
        bucket_shift=(table_bytes // spec.threads).bit_length(),
        span=job.table_span,
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = ceil_div(lookup.rows, params.block_rows)
    return launch(program, spec, blocks, job.pointers, params, shape.flat_or_standard)
