"""Short rows that each repeat many times, as in a tile along the last axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.wire import U32, Divisor, Divisor32, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.axes import (
    UNIT_AXIS,
    Axis,
    count,
    dst_steps,
)
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
)
from codegen.targets.cuda.scaling import FactorSteps, with_factors

MAX_REPEATED_BYTES = 256
MIN_RUN_BYTES = 4096  # so that a block has enough to do


class RepeatParams(NamedTuple):
    row_items: Divisor32
    pitch: Annotated[U32, "from row to row in shared memory"]
    item_stride: Annotated[Offset, "of the source"]
    row_stride: Offset
    row_bytes: Annotated[Divisor, "in the destination"]
    line_bytes: Annotated[Divisor, "a row with all its repeats"]
    run_bytes: Annotated[Offset, "the lines that adjoin"]
    run_blocks: Divisor
    axes: Annotated[Axes, "from run to run"]


class ScaledRepeatParams(NamedTuple):
    copy: RepeatParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class RepeatSpec(ScalableSpec):
    strategy = "repeat"
    template = "cuda/copy_repeat.j2"
    record = RepeatParams
    scaled_record = ScaledRepeatParams
    per_thread = 4
    shared_bytes = 24 << 10

    tiling_key: int = 9

    def unscaled_cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        lines = 900 // dst.itemsize
        yield case(
            "rows of 3", dense((lines, 19, 3), dst, 1), dense((lines, 1, 3), src)
        )
        source = flipped(stepped((2, 41, 1, 19), src, -2), 1)
        yield case("stepped rows of 19", dense((4, 41, 7, 19), dst)[::2], source)
        yield case("one line", dense((3500, 5), dst, 3), dense([5], src, 1))
        # The second block of one run is empty, and that of the other holds one item.
        items = self.per_thread * self.threads * self.vec_size
        runs = dense((2, items // 4, 4), dst)
        runs = replace(runs, strides=((items + 1) * dst.itemsize, *runs.strides[1:]))
        yield case("runs of one block", runs, dense((2, 1, 4), src))
        yield case("a column", dense((lines, 43), dst), padded((lines, 1), src))


def specs(matrix: Matrix) -> Iterator[RepeatSpec]:
    """With 32-bit offsets; the others are emitted on demand."""
    moves = [(None, dtypes.OF_SIZE[size]) for size in (1, 2, 4)]
    for rank in matrix.top_ranks:
        for src, dst in [*moves, *matrix.casts]:
            if max(dst.itemsize, (src or dst).itemsize) <= 4:
                vec_size = 16 // dst.itemsize
                yield RepeatSpec(rank=rank, dtype=dst, cast_from=src, vec_size=vec_size)


@dataclass(frozen=True)
class Repeats:
    """A pairing, read as runs of lines, each line one row repeated."""

    row: Axis
    line_bytes: int
    lines: Axis
    outer: tuple[Axis, ...]

    @property
    def row_bytes(self) -> int:
        return self.row.extent * self.row.dst

    @property
    def pitch(self) -> int:
        """Room for five lanes from any phase; an odd count spreads the banks."""
        return 4 * ((ceil_div(self.row_bytes, 4) + 4) | 1)


def find_repeats(job: base.CopyJob) -> Repeats | None:
    """None unless the kernel suits."""
    axes, size = list(job.items.axes), job.items.dst_size
    if job.word >= 8 or size > 4:
        return None
    row = Axis(1, 0, size) if axes[0].repeats else axes.pop(0)
    if not axes or not axes[0].repeats or axes[0].dst != row.extent * size:
        return None
    line_bytes = axes.pop(0).extent * row.extent * size
    lines = axes.pop(0) if axes and axes[0].dst == line_bytes else UNIT_AXIS
    found = Repeats(row, line_bytes, lines, tuple(axes))
    lines_in_block = 16 * RepeatSpec.per_thread * RepeatSpec.threads // line_bytes + 2
    suits = (
        line_bytes >= max(16, 8 * size)
        and found.row_bytes <= MAX_REPEATED_BYTES
        and lines.extent * line_bytes >= MIN_RUN_BYTES
        and lines_in_block * found.pitch <= RepeatSpec.shared_bytes
    )
    return found if suits else None


@base.COPIES.at(20)
def plan_repeat(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing, repeats = job.items, find_repeats(job)
    if not repeats:
        return False
    spec = RepeatSpec(
        rank=max(len(repeats.outer), 1),
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=16 // pairing.dst_size,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    run_bytes = repeats.lines.extent * repeats.line_bytes
    slots = slots_in_run(run_bytes, 16, pairing.dst.offset, dst_steps(repeats.outer))
    params = RepeatParams(
        row_items=repeats.row.extent,
        pitch=repeats.pitch,
        item_stride=repeats.row.src,
        row_stride=repeats.lines.src,
        row_bytes=repeats.row_bytes,
        line_bytes=repeats.line_bytes,
        run_bytes=run_bytes,
        run_blocks=ceil_div(slots, spec.threads * spec.per_thread),
        axes=axis_fields(repeats.outer),
    )
    blocks = params.run_blocks * count(repeats.outer)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    grid = factor_grid(pairing.factors, [repeats.row, repeats.lines], repeats.outer)
    scaled = ScaledRepeatParams(params, grid)
    in_word = FactorSteps(0, 0)  # it converts an item at a time
    return launch(
        program, with_factors(spec, pairing.factors, in_word), blocks, pointers, scaled
    )
