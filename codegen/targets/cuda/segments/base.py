"""What the kernels that reduce segments share: their job, teams and carries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind
from codegen.ir.indexing import Reduction
from codegen.ir.segments import Segments
from codegen.ir.target import Primitive, Target
from codegen.ir.view import MAX_BYTES, Span, View, times
from codegen.ir.wire import U32, Count, Divisor, Divisor32, Flag, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, count
from codegen.targets.cuda.launch import Axes, axis_fields
from codegen.targets.cuda.spec import CudaSpec
from codegen.targets.cuda.target import overruled

# As in segment_partials.h.
TEAM_THREADS = 256
FOLD_CODES = {Reduction.ADD: 0, Reduction.MEAN: 1, Reduction.MIN: 2, Reduction.MAX: 3}
CARRY_HEADER_BYTES = 32

LANES_PER_LINE = 8  # of 16 bytes each, in a line of the cache
FOLDED_TYPES = (*dtypes.FLOATS, *(dtypes.OF_SIZE[size] for size in (1, 2, 4, 8)))

OutSpan = Annotated[Span, "the bytes of out that may be touched"]


class SegmentJob(NamedTuple):
    """Of real numbers. A scatter's job has a `start`: the result before any update."""

    out: View
    x: View
    segments: Segments
    start: View | None  # within a row, it has the strides of `out`
    include_self: bool  # whether a segment that is not empty also reduces its start
    is_added: bool = False  # whether sums are added to `out`, with atomics

    @property
    def out_span(self) -> Span:
        return self.out.span.counted_from(self.row_pairing.dst.offset)

    @property
    def row_pairing(self) -> Pairing:
        return Pairing.of(self.out.axes(1, self.out.rank), self.x.axes(1, self.x.rank))

    @property
    def kernel_type(self) -> DType:
        """A kernel is told at run time whether its integers have a sign."""
        dtype = self.x.dtype
        return dtype if dtype.kind == Kind.FLOAT else dtypes.OF_SIZE[dtype.itemsize]


@dataclass(frozen=True, kw_only=True)
class FoldingSpec(CudaSpec):
    """It serves every reduction. `rank` is the most merged axes of a row, less one."""

    primitive = Primitive.SEGMENTS
    threads = TEAM_THREADS
    stretches = 2

    op: str = "segment_reduce"
    words: int  # of a row, for each thread
    is_added: bool = False

    @property
    def writer(self) -> str:
        return "AddedRows" if self.is_added else "StoredRows"

    @property
    def writer_headers(self) -> tuple[str, ...]:
        return ("added_rows.h",) if self.is_added else ()

    @property
    def stem(self) -> str:
        return f"segment_{self.strategy}" + ("_added" if self.is_added else "")

    def case_target(self, target: Target) -> Target:
        usual = super().case_target(target)
        return overruled(usual, sort=True) if self.is_added else usual

    @property
    def group(self) -> str:
        return f"segment_{self.strategy}"

    @property
    def points(self) -> Mapping[DType, int]:
        if self.dtype.kind == Kind.FLOAT:
            pairs = {
                dtypes.FLOAT32: dtypes.COMPLEX64,
                dtypes.FLOAT64: dtypes.COMPLEX128,
            }
            pair = pairs.get(self.dtype, self.dtype)
            return {pair: max(self.vec_size // 2, 1), self.dtype: self.vec_size}
        alike = (dtypes.BOOL, *dtypes.INTEGERS)
        return {d: self.vec_size for d in alike if d.itemsize == self.dtype.itemsize}


class FoldFields(NamedTuple):
    code: Annotated[U32, "a FoldCode"]
    is_signed: Annotated[Flag, "of integers"]
    keeps_negative_zero: Annotated[Flag, "whether a sum starts from -0.0"]


def fold_fields(job: SegmentJob) -> FoldFields:
    is_signed = job.x.dtype.kind == Kind.INT
    return FoldFields(FOLD_CODES[job.segments.reduce], is_signed, job.start is not None)


class TeamFields(NamedTuple):
    per_block: U32
    lanes: Annotated[Divisor32, "of a team"]
    bands: Annotated[Divisor32, "teams that a row takes, each in a block of its own"]
    columns: Annotated[Count, "lanes that a row takes"]
    run_lanes: Divisor
    runs: Annotated[Divisor, "in a line"]
    line_words: Count
    src_step: Annotated[Offset, "from one word of a line to the next"]
    dst_step: Offset
    line_axes: Annotated[Axes, "from a line's number to its first word"]


def team_fields(
    pairing: Pairing, vec_size: int, words: int, most_lanes: int
) -> TeamFields:
    """Teams whose lanes each take `words` of a row."""
    line, outer = pairing.axes[0], pairing.axes[1:]
    line_words = line.extent // vec_size
    line_lanes = ceil_div(line_words, words)
    runs = ceil_div(line_lanes, most_lanes)
    run_lanes = ceil_div(line_lanes, runs)
    if runs > 1:  # so that blocks do not share lines of the cache
        run_lanes = ceil_div(run_lanes, LANES_PER_LINE) * LANES_PER_LINE
    all_runs = runs * count(outer)
    bands = ceil_div(all_runs, most_lanes // run_lanes)
    lanes = run_lanes * ceil_div(all_runs, bands)
    return TeamFields(
        per_block=TEAM_THREADS // lanes,
        lanes=lanes,
        bands=bands,
        columns=all_runs * run_lanes,
        run_lanes=run_lanes,
        runs=runs,
        line_words=line_words,
        src_step=line.src * vec_size,
        dst_step=line.dst * vec_size,
        line_axes=axis_fields(outer),
    )


class CarryFields(NamedTuple):
    shares: Annotated[U32, "of the path"]
    row_items: Count
    share_bytes: Annotated[Count, "of what each leaves"]


def carry_fields(pairing: Pairing, shares: int) -> CarryFields:
    """A head and a tail for each share, in items of at least 4 bytes."""
    items = count(pairing.axes)
    both = min(times(items, 2 * max(pairing.dst_size, 4)), MAX_BYTES)
    return CarryFields(shares, items, CARRY_HEADER_BYTES + both)
