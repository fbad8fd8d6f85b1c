"""Layouts whose inner axes are short, in bricks of several axes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.target import Target
from codegen.ir.view import times
from codegen.ir.wire import I32, U32, Count, Divisor, Divisor32, Flag, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    LINE_BYTES,
    SECTOR_BYTES,
    Axis,
    Pairing,
    count,
    merge,
)
from codegen.layout.bricks import Brick, find_brick
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base, costs, gaps
from codegen.targets.cuda.copy.costs import (
    WARP,
    Offer,
    Prices,
    Traffic,
    Work,
    in_warps,
    per_lot,
)
from codegen.targets.cuda.launch import Axes, CudaProgram, axis_fields, launch
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.target import adjusted

BRICK_WORDS = 2048  # of 16 bytes, that a block loads at a time
SHORT_RUN_BYTES = 300
TURNS_IN_STEP = 12
BRICKS_PRICES = Prices(step=13, item=6, axis=21, fragment=160, pace=110, start=1416)


class BrickAxis(NamedTuple):
    bricks: Divisor
    step: Annotated[Count, "positions from one to the next"]
    last: Annotated[Count, "where the last one starts"]
    src_stride: Offset
    dst_stride: Offset


class InBrickAxis(NamedTuple):
    extent: Divisor32
    src_stride: Annotated[I32, "in shared memory"]
    dst_stride: Offset


class BricksParams(NamedTuple):
    bricks: Count
    turns: Annotated[U32, "bricks that each block takes, no more than it has threads"]
    with_one_more: Annotated[U32, "how many blocks take another"]
    rows: Annotated[U32, "that a brick reads"]
    row_words: Divisor32
    row_begin: Annotated[I32, "its lowest byte, counted from its first item"]
    row_bytes: I32
    slots: Annotated[U32, "in all the runs that a brick writes"]
    run_slots: Annotated[Divisor32, "aligned words that a run may touch"]
    run_bytes: I32
    repeats: Annotated[Flag, "whether a block takes bricks in a row, to share loads"]
    is_ragged: Annotated[Flag, "whether runs end inside words, or prefetch"]
    prefetches: Annotated[Flag, "the sectors that runs leave half written"]
    has_wide_gaps: Annotated[Flag, "in shared memory, of two cells and not one"]
    span: base.SrcSpan
    brick_axes: Annotated[Sequence[BrickAxis], Room()]
    row_axes: Axes
    run_axes: Annotated[Sequence[InBrickAxis], Room()]
    item_axes: Annotated[Sequence[InBrickAxis], Room(), "within a run"]


@dataclass(frozen=True, kw_only=True)
class BricksSpec(base.CopySpec):
    strategy = "bricks"
    template = "cuda/copy_bricks.j2"
    record = BricksParams
    threads = 512
    per_thread = BRICK_WORDS // 512
    min_blocks = 1

    tiling_key: int = 18

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*super().headers, "dense_arrays.h")

    @property
    def group(self) -> str:
        return "copy_bricks" + (f"_{self.items}" if self.converts else "")

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), multiprocessors=2)

    def cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        shared = 7100 // src.itemsize + 1  # five bricks or more, for two blocks
        source = dense((11, shared, 2), src, 1).transpose(2, 1, 0)
        yield case("a shared axis, cut", dense(source.shape, dst, 3), source)
        source = flipped(stepped((70, 5, 7), src, 2), 0, 2)
        yield case("steps and flips", dense(source.shape, dst, 1), source)
        yield case("repeats", dense((2, 301, 3, 37), dst), dense((301, 1, 37), src, 1))
        for label, row in (("aligned", 2048), ("ragged", 2051)):
            shape = (5, 17 // dst.itemsize + 2, row, 2)
            source = dense((*shape[1:-1], 1), src)
            yield case(f"{label} bricks share loads", dense(shape, dst), source)
        source = padded((7, 9, 49), src).transpose(0, 2, 1)
        yield case("a run in parts", dense(source.shape, dst), source)
        source = dense((32, 16, 64 // src.itemsize), src).transpose(2, 1, 0)
        yield case("misaligned runs", dense(source.shape, dst, 1), source)
        source = stepped((32, 32, 16 // src.itemsize), src, 2).transpose(2, 1, 0)
        yield case("shared memory full", dense(source.shape, dst), source)
        source = dense((32 // src.itemsize, 31, 31), src).transpose(2, 1, 0)
        yield case("wide gaps", dense(source.shape, dst), source)
        if self.rank >= 5:
            source = dense((2, 96 // src.itemsize + 1, 23, 3, 5), src)
            source = flipped(source, 0).transpose(0, 2, 4, 1, 3)
            yield case("a cut on each side", padded(source.shape, dst, 0, 1), source)


def specs(matrix: Matrix) -> Iterator[BricksSpec]:
    """Narrow items, with 32-bit offsets; the others are emitted on demand."""
    for rank in matrix.top_ranks:
        for size in (1, 2, 4) if rank >= 3 else ():  # two sides, and an axis to share
            yield BricksSpec(rank=rank, dtype=dtypes.OF_SIZE[size], vec_size=16 // size)


def _in_shared(brick: Brick) -> list[Axis]:
    """The brick's axes, with the strides of shared memory as the source's."""
    axes = list(brick.axes)
    pitch = 16 * brick.row_words
    for number in brick.between_rows:
        axes[number] = axes[number]._replace(src=pitch)
        pitch *= axes[number].extent
    return axes


def _crowds_banks(axes: Sequence[Axis]) -> bool:
    """Gaps of one cell act as if there were 31 banks, which such strides would not
    go round."""
    strides = [axis.src for axis in axes if axis.extent > 1 and axis.src]
    return any(stride % 31 == 0 for stride in strides)


def _in_brick_fields(axes: Sequence[Axis]) -> list[InBrickAxis]:
    fields = axis_fields(merge(axes))
    return [InBrickAxis(f.extent, f.src_stride, f.dst_stride) for f in fields]


def _brick_axes(brick: Brick) -> list[BrickAxis]:
    """Bricks that share their source come in a row. Those that share sectors come
    close in time, so that those are still in L2."""
    ends = [brick.run_rank - 1, *brick.row_axes[-1:]]
    cut = [n for n in range(len(brick.whole)) if brick.is_cut(n)]
    copies = [n for n in cut if brick.whole[n].repeats]
    sharing = [n for n in cut if n in ends and n not in copies]
    others = [n for n in cut if n not in ends and n not in copies]
    numbers = copies + sorted(sharing, key=lambda n: brick.bricks_along(n)) + others
    return [_brick_axis(brick.whole[n], brick.extents[n]) for n in numbers]


def _brick_axis(whole: Axis, step: int) -> BrickAxis:
    bricks = ceil_div(whole.extent, step)
    return BrickAxis(bricks, step, whole.extent - step, whole.src, whole.dst)


def _in_widest_items(pairing: Pairing) -> Pairing:
    vec_size = 1 if pairing.converts else pairing.vec_size()
    if vec_size == 1:
        return pairing
    word = dtypes.OF_SIZE[vec_size * pairing.dst_size]
    axes = pairing.axes_in_words(vec_size)
    return replace(pairing, dst_type=word, src_type=word, axes=axes)


def _brick_for(pairing: Pairing) -> Brick:
    """The first lane of each warp stores nothing."""
    return find_brick(pairing, BRICK_WORDS, BRICK_WORDS // WARP * (WARP - 1))


def _most_turns(brick: Brick) -> int:
    """Blocks drift apart as they go, until sectors that two of them share leave L2
    half written. With short runs, that costs more than starting new blocks."""
    shares_many = brick.alignment < SECTOR_BYTES and brick.run_bytes < SHORT_RUN_BYTES
    return TURNS_IN_STEP if shares_many else BricksSpec.threads


def _offer_bricks(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing, nbytes = _in_widest_items(job.items), job.items.dst_bytes
    if pairing.factors is not None or pairing.axes[0].dst != pairing.dst_size:
        return None
    # Finding a brick takes the host a while, so each multiprocessor must get one.
    is_small = nbytes < program.target.multiprocessors * 16 * BRICK_WORDS
    if is_small and not program.target.prefers("bricks", False):
        return None
    brick = _brick_for(pairing)
    bricks = brick.number
    resident = program.target.resident_blocks(BricksSpec.min_blocks)
    sharing = min(brick.copies, ceil_div(bricks, resident))
    runs = per_lot(bricks * brick.runs, nbytes)
    rows = per_lot(bricks * brick.rows, nbytes) // sharing
    steps = per_lot(times(bricks, BRICK_WORDS), nbytes)
    with_ends = in_warps(runs * brick.run_slots, brick.run_slots)
    splits = runs * base.splits_of_run(pairing, brick.alignment)
    work = Work(
        steps=steps,
        items=steps * 16 // pairing.dst_size // sharing,
        axes=steps // sharing,  # the loads, for it has no divisions
        fragments=(steps + with_ends) // 2 if brick.alignment < 16 else 0,
        stages=3 + 2 // pairing.dst_size,  # narrow items have more places to work out
        splits=splits if brick.alignment < SECTOR_BYTES else 0,
    )
    # Its loads ask L2 for the lines around them too.
    fetched = costs.read_bytes(pairing, pairing.axes, count(pairing.axes), LINE_BYTES)
    sectors = rows * (brick.row.nbytes + SECTOR_BYTES) // SECTOR_BYTES
    traffic = Traffic(lines=0, sectors=sectors, dram_bytes=fetched, pieces=rows + runs)
    return Offer("bricks", BRICKS_PRICES, work, traffic)


def _plan_bricks(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing = _in_widest_items(job.items)
    brick = _brick_for(pairing)
    axes, whole = _in_shared(brick), brick.axes
    rows = [whole[number] for number in brick.between_rows]
    brick_axes = _brick_axes(brick)
    bricks = brick.number
    resident = program.target.resident_blocks(BricksSpec.min_blocks)
    blocks = min(bricks, resident * ceil_div(bricks, resident * _most_turns(brick)))
    prefetches = pairing.splits_sectors and gaps.prefetch_pays(program.target, pairing)
    params = BricksParams(
        bricks=bricks,
        turns=bricks // blocks,
        with_one_more=bricks % blocks,
        rows=brick.rows,
        row_words=brick.row_words,
        row_begin=brick.row.begin,
        row_bytes=brick.row.nbytes,
        slots=brick.runs * brick.run_slots,
        run_slots=brick.run_slots,
        run_bytes=brick.run_bytes,
        repeats=brick.copies > 1,
        is_ragged=prefetches or brick.alignment < 16,
        prefetches=prefetches,
        has_wide_gaps=_crowds_banks(axes),
        span=pairing.src_span,
        brick_axes=brick_axes,
        row_axes=axis_fields(merge(rows)),
        run_axes=_in_brick_fields(axes[brick.run_rank :]),
        item_axes=_in_brick_fields(axes[: brick.run_rank]),
    )
    spec = BricksSpec(
        rank=len(axes),
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=16 // pairing.dst_size,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    program.notes.append(f"blocks take bricks of {brick.extents[::-1]} items")
    return launch(program, spec, blocks, [pairing.dst, pairing.src], params)


base.add_strategy(90, _offer_bricks, _plan_bricks)
