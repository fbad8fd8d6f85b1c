"""Permutes whose two sides share axes, a brick of several axes to a block."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.target import Target
from codegen.ir.wire import I32, U32, Count, Divisor, Divisor32, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.axes import SECTOR_BYTES, Axis, count, dst_steps, merge, src_steps
from codegen.layout.bricks import Brick, find_brick
from codegen.layout.planes import Planes
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.launch import Axes, CudaProgram, axis_fields, launch
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.target import overruled

BRICK_WORDS = 1024  # 16-byte words that a block loads


class BrickAxis(NamedTuple):
    bricks: Divisor
    step: Annotated[Count, "positions from one to the next"]
    last: Annotated[Count, "where the last one starts"]
    src_stride: Offset
    dst_stride: Offset


class BricksParams(NamedTuple):
    rows: Annotated[U32, "a brick's contiguous runs of the source"]
    row_words: Divisor32
    row_bytes: I32
    slots: Annotated[U32, "in all its runs of the destination"]
    run_slots: Annotated[Divisor32, "aligned words that a run may touch"]
    run_bytes: I32
    period: Annotated[Divisor32, "a run's items before its outermost axis steps"]
    period_stride: Annotated[U32, "in shared memory"]
    span: base.SrcSpan
    brick_axes: Annotated[Sequence[BrickAxis], Room()]
    row_axes: Axes
    run_axes: Annotated[Axes, "their source is shared memory"]
    item_axes: Annotated[Axes, "within a run; likewise"]


@dataclass(frozen=True, kw_only=True)
class BricksSpec(base.CopySpec):
    strategy = "bricks"
    template = "cuda/copy_bricks.j2"
    record = BricksParams
    per_thread = BRICK_WORDS // 256
    most_period = 256  # lanes that read a longer table meet in its banks

    tiling_key: int = 18

    @property
    def group(self) -> str:
        return "copy_bricks" + (f"_{self.items}" if self.converts else "")

    def case_target(self, target: Target) -> Target:
        small = super().case_target(target)
        return overruled(small, tuning=True, rows=False, channels=False, bricks=True)

    def cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        shared = 2100 // src.itemsize + 1
        source = dense((11, shared, 2), src, 1).transpose(2, 1, 0)
        yield case("a shared axis, cut", dense(source.shape, dst, 3), source)
        source = dense((16, self.most_period // 16, 3), src).transpose(2, 1, 0)
        yield case("the longest period", dense(source.shape, dst, 1), source)
        source = padded((7, 9, 49), src).transpose(0, 2, 1)
        yield case("a run in parts", dense(source.shape, dst), source)
        source = dense((32, 16, 64 // src.itemsize), src).transpose(2, 1, 0)
        yield case("full bricks", dense(source.shape, dst, 1), source)
        if self.rank >= 5:
            source = dense((2, 96 // src.itemsize + 1, 23, 3, 5), src)
            source = flipped(source, 0).transpose(0, 2, 4, 1, 3)
            yield case("a cut on each side", padded(source.shape, dst, 0, 1), source)


def specs(matrix: Matrix) -> Iterator[BricksSpec]:
    """Narrow items, with 32-bit offsets; the others are emitted on demand."""
    for rank in matrix.top_ranks:
        for size in (1, 2, 4) if rank >= 3 else ():  # two sides, and an axis to share
            yield BricksSpec(rank=rank, dtype=dtypes.OF_SIZE[size], vec_size=16 // size)


def _bricks_pay(planes: Planes) -> bool:
    """Whether a side of the plane is short because the other took its next axis."""
    a_bytes = count(planes.a) * planes.src_step
    b_bytes = count(planes.b) * planes.dst_pixel
    # A tile's rows make one long run where the other side's first axis joins them.
    joined = planes.b[0].extent if planes.b[0].src == a_bytes else 1
    cut_a = a_bytes < SECTOR_BYTES and a_bytes * joined < 128
    return (cut_a and a_bytes in src_steps(planes.b)) or (
        b_bytes < 256 and b_bytes in dst_steps(planes.a[1:])
    )


def _in_shared(brick: Brick) -> list[Axis]:
    """The brick's axes, with the strides of shared memory as the source's."""
    row, pitch = brick.run(brick.src_chain), 16 * brick.row_words
    axes: list[Axis] = []
    for number in range(len(brick.extents)):
        axis = brick.axis(number)
        if number not in row:
            axis = axis._replace(src=pitch)
            pitch *= axis.extent
        axes.append(axis)
    return axes


def _axes_in_run(brick: Brick, axes: Sequence[Axis]) -> int:
    """How many of the first axes make a run whose period fits the table."""
    taken = len(brick.run(brick.dst_chain))
    while count(axes[: taken - 1]) > BricksSpec.most_period:
        taken -= 1
    return taken


def _brick_axis(whole: Axis, step: int) -> BrickAxis:
    bricks = ceil_div(whole.extent, step)
    return BrickAxis(bricks, step, whole.extent - step, whole.src, whole.dst)


@base.COPIES.at(55)
def plan_bricks(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing, planes = job.items, job.planes
    if not planes or pairing.factors is not None:
        return False
    if not program.target.prefers("bricks", job.needs_tiles and _bricks_pay(planes)):
        return False
    brick = find_brick(pairing, BRICK_WORDS)
    if brick is None:
        return False
    numbers, row = list(range(len(pairing.axes))), brick.run(brick.src_chain)
    axes = _in_shared(brick)
    taken = _axes_in_run(brick, axes)
    run_bytes, runs = count(axes[:taken]) * pairing.dst_size, merge(axes[taken:])
    between = dst_steps(pairing.axes[taken - 1 :])
    if not brick.is_cut(taken - 1):
        between = between[1:]
    run_slots = slots_in_run(run_bytes, 16, pairing.dst.offset, between)
    cut = [n for n in numbers if brick.is_cut(n)]
    params = BricksParams(
        rows=brick.rows,
        row_words=brick.row_words,
        row_bytes=brick.run_items(brick.src_chain) * pairing.src_size,
        slots=count(runs) * run_slots,
        run_slots=run_slots,
        run_bytes=run_bytes,
        period=count(axes[: taken - 1]),
        period_stride=axes[taken - 1].src,
        span=pairing.src_span,
        brick_axes=[_brick_axis(pairing.axes[n], brick.extents[n]) for n in cut],
        row_axes=axis_fields(merge([brick.axis(n) for n in numbers if n not in row])),
        run_axes=axis_fields(runs),
        item_axes=axis_fields(axes[:taken]),
    )
    spec = BricksSpec(
        rank=len(axes),
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=16 // pairing.dst_size,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    program.notes.append(f"each block takes a brick of {brick.extents[::-1]} items")
    blocks = math.prod(axis.bricks for axis in params.brick_axes)
    return launch(program, spec, blocks, [pairing.dst, pairing.src], params)
