"""Short rows that each repeat many times, as in a tile along the last axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.view import times
from codegen.ir.wire import U32, Count, Divisor, Divisor32, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.axes import (
    UNIT_AXIS,
    Axis,
    count,
    dst_steps,
    merge,
)
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base, costs
from codegen.targets.cuda.copy.costs import (
    Offer,
    Prices,
    Work,
    per_lot,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
)
from codegen.targets.cuda.scaling import FactorSteps, with_factors

BLOCK_BYTES = 16 << 10  # of a run
REPEAT_PRICES = Prices(step=0, item=13, axis=20, fragment=0, pace=104, start=2999)


class RepeatParams(NamedTuple):
    row_items: Divisor32
    pitch: Annotated[U32, "from row to row in shared memory"]
    item_stride: Annotated[Offset, "of the source"]
    row_bytes: Annotated[Divisor, "in the destination"]
    line_bytes: Annotated[Divisor, "a row with all its repeats"]
    run_lines: Annotated[Count, "the lines that adjoin"]
    run_blocks: Divisor
    copies: Annotated[Count, "of each run, which one block stores"]
    copy_stride: Offset
    axes: Annotated[Axes, "from line to line, innermost first"]


class ScaledRepeatParams(NamedTuple):
    copy: RepeatParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class RepeatSpec(ScalableSpec):
    strategy = "repeat"
    template = "cuda/copy_repeat.j2"
    record = RepeatParams
    scaled_record = ScaledRepeatParams
    per_thread = BLOCK_BYTES // 16 // 256
    shared_bytes = 24 << 10

    tiling_key: int = 9

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """Left to itself, the compiler takes the registers of two more blocks."""
        return 0 if self.converts or self.offset_bits == 64 else 8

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
        # Each copy is aligned differently, and its second block starts inside a line.
        many = BLOCK_BYTES // (35 * dst.itemsize) + 3 | 1
        yield case("copies", dense((3, many, 7, 5), dst, 1), dense((many, 1, 5), src))
        source = flipped(dense((43, 1, 2, 1, 5), src), 0)
        yield case("lines along several axes", dense((43, 2, 2, 7, 5), dst), source)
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
    axes: tuple[Axis, ...]  # from line to line
    copies: Axis  # a broadcast axis that is taken out of those

    @property
    def axes_in_run(self) -> int:
        taken, reach = 0, self.line_bytes
        while taken < len(self.axes) and self.axes[taken].dst == reach:
            reach *= self.axes[taken].extent
            taken += 1
        return taken

    @property
    def run_bytes(self) -> int:
        return count(self.axes[: self.axes_in_run]) * self.line_bytes

    @property
    def row_bytes(self) -> int:
        return self.row.extent * self.row.dst

    @property
    def pitch(self) -> int:
        """Room for five lanes from any phase; an odd count spreads the banks."""
        return 4 * ((ceil_div(self.row_bytes, 4) + 4) | 1)


def _find_repeats(job: base.CopyJob) -> Repeats | None:
    """None unless the kernel can serve it."""
    axes, size = list(job.items.axes), job.items.dst_size
    if size > 4:
        return None
    row = Axis(1, 0, size) if axes[0].repeats else axes.pop(0)
    if not axes or not axes[0].repeats or axes[0].dst != row.extent * size:
        return None
    line_bytes = axes.pop(0).extent * row.extent * size
    found = Repeats(row, line_bytes, tuple(axes), UNIT_AXIS)
    lines_in_block = (BLOCK_BYTES + 15) // line_bytes + 2
    fits = lines_in_block * found.pitch <= RepeatSpec.shared_bytes
    return found if fits and line_bytes >= 16 else None


def _with_copies(program: CudaProgram, repeats: Repeats) -> Repeats:
    """Staged rows serve the outermost broadcast axis too, if enough blocks remain."""
    axes = repeats.axes
    numbers = [n for n in range(len(axes)) if axes[n].repeats]
    if not numbers:
        return repeats
    copies, others = axes[numbers[-1]], axes[: numbers[-1]] + axes[numbers[-1] + 1 :]
    looped = replace(repeats, axes=merge(others), copies=copies)
    pays = (
        looped.run_bytes >= min(BLOCK_BYTES, repeats.run_bytes)
        and count(others) * repeats.line_bytes >= 2 * program.target.cached_bytes
    )
    return looped if program.target.prefers("copies", pays) else repeats


def _offer_repeat(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing, found = job.items, _find_repeats(job)
    if not found:
        return None
    repeats, size = _with_copies(program, found), pairing.dst_size
    copies, line_bytes = repeats.copies.extent, repeats.line_bytes
    staged = per_lot(repeats.row.extent, line_bytes) // copies
    blocks = ceil_div(repeats.run_bytes, BLOCK_BYTES)
    work = Work(
        steps=per_lot(blocks * (BLOCK_BYTES // 16), repeats.run_bytes),
        items=4 * staged + per_lot(repeats.pitch // size, line_bytes) // copies,
        axes=staged * max(len(repeats.axes) - 1, 0),
    )
    line = Axis(line_bytes // repeats.row_bytes, 0, repeats.row_bytes)
    walk = [repeats.copies, repeats.row, line, *repeats.axes]
    # A lane loads one item, which stands for all its repeats.
    lane_items, block_steps = times(copies, line.extent), max(staged * copies, 1)
    traffic = costs.walk_traffic(
        program.target, pairing, walk, lane_items, block_steps, staged
    )
    return Offer("repeat", REPEAT_PRICES, work, traffic)


def _plan_repeat(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing, found = job.items, _find_repeats(job)
    if not found:
        return False
    repeats = _with_copies(program, found)
    spec = RepeatSpec(
        rank=max(len(repeats.axes), 1),
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=16 // pairing.dst_size,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    runs = repeats.axes[repeats.axes_in_run :]
    steps = [repeats.copies.dst, *dst_steps(runs)]
    slots = slots_in_run(repeats.run_bytes, 16, pairing.dst.offset, steps)
    params = RepeatParams(
        row_items=repeats.row.extent,
        pitch=repeats.pitch,
        item_stride=repeats.row.src,
        row_bytes=repeats.row_bytes,
        line_bytes=repeats.line_bytes,
        run_lines=repeats.run_bytes // repeats.line_bytes,
        run_blocks=ceil_div(slots, spec.threads * spec.per_thread),
        copies=repeats.copies.extent,
        copy_stride=repeats.copies.dst,
        axes=axis_fields(repeats.axes),
    )
    blocks = params.run_blocks * count(runs)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    grid = factor_grid(pairing.factors, [repeats.row], repeats.axes)
    scaled = ScaledRepeatParams(params, grid)
    in_word = FactorSteps(0, 0)  # it converts an item at a time
    return launch(
        program, with_factors(spec, pairing.factors, in_word), blocks, pointers, scaled
    )


base.add_strategy(60, _offer_repeat, _plan_repeat)
