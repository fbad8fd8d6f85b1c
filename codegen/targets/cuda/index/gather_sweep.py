"""The gather of many tiny rows, which reads x in address order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import points_of_word
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Target
from codegen.layout.arithmetic import LIMIT_32, ceil_div
from codegen.layout.axes import Pairing
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.index import base
from codegen.targets.cuda.index.cases import draw_indices

# Together they leave sm_90 about 90 KB of L1; with less, too few loads are in flight.
BLOCKS_PER_MULTIPROCESSOR = 5
ROWS_PER_THREAD = 26
# Rows further apart than this, on average, share too little of what DRAM delivers.
MAX_GAP_BYTES = 112


@dataclass(frozen=True, kw_only=True)
class SweepSpec(base.IndexSpec):
    """`dtype` is the widest aligned part of a row."""

    strategy = "sweep"
    template = "cuda/gather_sweep.j2"
    buffers = ("out", "x", "indices", "fault")
    min_blocks = BLOCKS_PER_MULTIPROCESSOR
    per_thread = ROWS_PER_THREAD

    op: str = "gather_nd"
    tiling_key: int = 13
    row_bytes: int

    @property
    def name(self) -> str:
        return f"gather_sweep_row{self.row_bytes}_w{self.word_bytes}_{self.suffix}"

    @property
    def group(self) -> str:
        return "gather_sweep"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    @property
    def params(self) -> Struct:
        return self.struct(
            "Sweep",
            Field("block_rows", structs.U32),
            Field("bucket_shift", structs.U32, comment="log2 of a bucket's bytes of x"),
            structs.span_field(self.offset_bits, "x"),
        )

    def case_target(self, target: Target) -> Target:
        return replace(super().case_target(target), multiprocessors=1)

    def cases(self) -> Iterator[Case]:
        parts = self.row_bytes // self.word_bytes
        # More rows than one block could hold, in blocks that end inside a batch.
        for rows, bounds, x in (
            (7001, "raise", dense((61, 67, parts), self.dtype, 1)),
            (303, "defer", flipped(padded((9, 7, parts), self.dtype, parts), 0)),
        ):
            bad = bounds == "defer"
            yield Case(
                f"{rows} rows, {bounds}",
                "gather_nd",
                (x, dense((rows, 2), self.index_type)),
                {"batch_dims": 0, "bounds": bounds},
                values={1: draw_indices([rows], x.shape[:2], self.index_type, bad)},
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


def _block_rows(program: Program, rows: int) -> tuple[int, int]:
    """The rows of a block, and of all blocks in flight. Each wave is equally full."""
    in_flight = BLOCKS_PER_MULTIPROCESSOR * program.target.multiprocessors
    waves = ceil_div(rows, in_flight * SweepSpec.threads * SweepSpec.per_thread)
    return ceil_div(rows, in_flight * waves), rows // waves


def suits(program: Program, lookup: Lookup, row_bytes: int) -> bool:
    begin, end = lookup.table.span
    _, wave_rows = _block_rows(program, lookup.rows)
    most_bytes = min(MAX_GAP_BYTES * wave_rows, LIMIT_32)
    return (
        0 < row_bytes <= 4
        and not lookup.batch_dims  # batches are read in order as it is
        and 5 * program.target.cached_bytes < end - begin <= most_bytes
    )


def plan(
    program: Program, lookup: Lookup, pairing: Pairing, word: int, bounds: str
) -> None:
    spec = SweepSpec(
        dtype=dtypes.OF_SIZE[word],
        row_bytes=pairing.dst.nbytes,
        **base.shape_of_kernel(program, lookup, has_flat=True),
    )
    block_rows, _ = _block_rows(program, lookup.rows)
    begin, end = lookup.table.span
    program.notes.append("x is larger than L2, so rows are read in address order")
    program.launch(
        spec,
        ceil_div(lookup.rows, block_rows),
        *pairing.pointers,
        lookup.indices.pointer,
        FAULT_RECORD,
        block_rows=block_rows,
        bucket_shift=((end - begin) // spec.threads).bit_length(),
        span=base.span_values(lookup, pairing.src_start),
        lookup=base.lookup_values(lookup, bounds, spec.offset_bits),
    )
