"""The tiled transpose of odd pixels, stepped sources, short rows and casts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
)
from codegen.ir.wire import I32, U32, Divisor32, Flag
from codegen.layout.arithmetic import alignment, ceil_div, slots_in_run
from codegen.layout.axes import (
    SECTOR_BYTES,
    UNIT_AXIS,
    count,
    dst_steps,
    merge,
)
from codegen.layout.planes import Planes
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.costs import (
    WARP,
    Offer,
    Prices,
    Work,
    in_warps,
    per_lot,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.copy.tile_grid import (
    Plane,
    in_tiles,
    tile_traffic,
    tiled_plane,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)
from codegen.targets.cuda.scaling import with_factors

TILE_WORDS = 1024  # 16-byte words that a block loads
STAGED_PRICES = Prices(step=94, item=8, axis=4, fragment=114, pace=97, start=1794)


class StagedParams(NamedTuple):
    rows: Annotated[U32, "that a tile loads: b_step and a few more"]
    row_words: Divisor32
    pitch: Annotated[I32, "from row to row in shared memory"]
    src_step: Annotated[I32, "from pixel to pixel along A"]
    src_pixel: Annotated[I32, "bytes"]
    dst_pixel: I32
    tile_is_one_run: Flag
    run_slots: Annotated[Divisor32, "aligned words that a run may touch"]
    owned_bytes: Annotated[I32, "words that start later belong to the next tile"]
    inner_items: Annotated[Divisor32, "a run's items, as two axes of shared memory"]
    inner_stride: I32
    outer_stride: I32
    span: base.SrcSpan
    plane: Plane


class ScaledStagedParams(NamedTuple):
    copy: StagedParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class StagedSpec(ScalableSpec):
    """Unless it converts, `dtype` is the widest aligned part of a pixel."""

    strategy = "staged"
    template = "cuda/copy_staged.j2"
    record = StagedParams
    scaled_record = ScaledStagedParams
    per_thread = TILE_WORDS // 256
    shared_bytes = 20 * TILE_WORDS  # room to pad even one-word rows by 4 bytes

    tiling_key: int = 8
    period: int = 0  # the items in a pixel, where that is baked in

    @property
    def items(self) -> str:
        return super().items + (f"_p{self.period}" if self.period else "")

    @property
    def group(self) -> str:
        return "copy_staged" + (f"_{super().items}" if self.converts else "")

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*super().headers, "tiles.h")

    @property
    def cell_bytes(self) -> int:
        return max(4, self.source.itemsize)

    def unscaled_cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        side = int(150 / math.sqrt(min(dst.itemsize, src.itemsize))) | 1
        if self.period == 1 or self.vec_size == 1:
            source = stepped((2, side + 2, side), src, 2).transpose(0, 2, 1)
            yield case(
                "stepped", padded(source.shape, dst, 2, 1), flipped(source, 0, 1)
            )
            source = stepped((5, 16, 7, 9), src, 2)
            step = source.strides[3]
            source = replace(source, strides=(*source.strides[:2], 9 * step, step))
            yield case("two axes a side", dense((9, 7, 16, 5), dst), source.transpose())
        if self.vec_size == 1:  # so many rows that their padding fills shared memory
            source = stepped((901, 2), src, 2).transpose()
            yield case("short side A", dense(source.shape, dst), source)
        if self.period == 1:  # rows that start and end inside one word
            source = stepped((2, 2100 // dst.itemsize), src, 2).transpose()
            yield case("short side B", padded(source.shape, dst), source)
        if self.period == 0:
            source = stepped((13, 17 * side), src, 2).transpose()
            yield case("short rows", dense(source.shape, dst, 1), flipped(source, 1))
        if self.period != 1 and src.itemsize <= 4:  # larger pixels need larger arrays
            items = self.period or 5
            source = dense((side - 6, side // 2, items), src, 1).transpose(1, 0, 2)
            yield case(f"pixels of {items}", dense(source.shape, dst), source)


def _baked_period(pixel_items: int, vec_size: int) -> int:
    return pixel_items if pixel_items < vec_size and pixel_items in (1, 3) else 0


def specs(matrix: Matrix) -> Iterator[StagedSpec]:
    """With 32-bit offsets; the others are emitted on demand."""
    moves = [(None, dtypes.OF_SIZE[size]) for size in WORD_SIZES]
    for rank in matrix.top_ranks:
        for src, dst in [*moves, *matrix.casts]:
            vec_size = 16 // dst.itemsize
            pixels = (0, 1, 3) if (src or dst).itemsize == 1 else (0, 1)
            for period in sorted({_baked_period(items, vec_size) for items in pixels}):
                yield StagedSpec(
                    rank=rank,
                    dtype=dst,
                    cast_from=src,
                    vec_size=vec_size,
                    period=period,
                )


def _tile_is_one_run(planes: Planes) -> bool:
    row_bytes = count(planes.b) * planes.dst_pixel
    first = planes.a[0]
    return (
        planes.pixel_items == 1
        and first.dst == row_bytes < 256
        and (len(planes.a) == 1 or first.extent * planes.src_step >= 128)
    )


def _words_along_a(planes: Planes, pixels: int) -> int:
    return ceil_div((pixels - 1) * planes.src_step + planes.src_pixel, 16)


class StagedTile(NamedTuple):
    a_step: int
    b_step: int
    rows: int  # b_step, and those that complete the last words of misaligned rows


def _staged_tile(
    planes: Planes, spec: StagedSpec, extra_rows: int, is_one_run: bool
) -> StagedTile:
    """Rows about as long in bytes on both sides, and more of them if A is short."""
    a, b, pixel = count(planes.a), count(planes.b), planes.dst_pixel
    side_words = _words_along_a(planes, a)
    padded_row = 16 * side_words + spec.cell_bytes
    rows_that_fit = min(TILE_WORDS // side_words, spec.shared_bytes // padded_row)
    whole_sectors = SECTOR_BYTES // math.gcd(SECTOR_BYTES, pixel)
    b_step = max(math.isqrt(16 * TILE_WORDS // pixel), rows_that_fit - extra_rows)
    b_step = max(b_step - b_step % whole_sectors, whole_sectors)
    rows = b_step + extra_rows
    if is_one_run or b <= rows:
        b_step, rows = b, b
    words = min(TILE_WORDS // rows, (spec.shared_bytes // rows - spec.cell_bytes) // 16)
    a_step = min(a, (16 * words - planes.src_pixel) // planes.src_step + 1)
    if 32 < a_step < a:
        a_step -= a_step % 16  # keeps the alignment of tiles that start aligned
    return StagedTile(a_step, b_step, rows)


@dataclass(frozen=True)
class Staging:
    planes: Planes
    spec: StagedSpec
    tile: StagedTile
    is_one_run: bool

    @property
    def owned_bytes(self) -> int:
        rows = self.tile.a_step if self.is_one_run else 1
        return rows * self.tile.b_step * self.planes.dst_pixel

    @property
    def run_steps(self) -> list[int]:
        between = [self.owned_bytes] if self.is_one_run else dst_steps(self.planes.a)
        return between + dst_steps(self.planes.batch)

    @property
    def run_slots(self) -> int:
        start = self.planes.pairing.dst.offset
        return slots_in_run(self.owned_bytes, 16, start, self.run_steps)


def _staging_of(planes: Planes) -> Staging:
    one_run = _tile_is_one_run(planes)
    if one_run:
        batch = merge(planes.a[1:] + planes.batch)
        planes = replace(planes, a=planes.a[:1], batch=batch)
    pairing, pixel = planes.pairing, planes.dst_pixel
    row_alignment = alignment([planes.dst_row_bits])
    unit = pairing.dst_size
    if not pairing.converts:
        unit = alignment([pixel, planes.src_step, row_alignment])
    spec = StagedSpec(
        rank=planes.rank,
        dtype=base.kernel_dtype(pairing, unit),
        vec_size=16 // unit,
        cast_from=base.cast_source(pairing),
        period=0 if one_run else _baked_period(pixel // unit, 16 // unit),
    )
    extra_rows = 0 if row_alignment == 16 else ceil_div(16 - unit, pixel)
    tile = _staged_tile(planes, spec, extra_rows, one_run)
    return Staging(planes, spec, tile, one_run)


def _offer_staged(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    if not job.planes:
        return None
    staging = _staging_of(job.planes)
    planes, tile, each = staging.planes, staging.tile, staging.run_slots
    b_bytes, items = count(planes.b) * planes.dst_pixel, staging.spec.vec_size
    runs = per_lot(ceil_div(count(planes.b), tile.b_step), b_bytes)
    if staging.is_one_run:
        runs = in_tiles(planes, tile.a_step, tile.b_step, 1)
    loads, slots = in_tiles(planes, tile.a_step, tile.b_step, TILE_WORDS), runs * each
    aligned = alignment([planes.pairing.dst.offset, *staging.run_steps], SECTOR_BYTES)
    work = Work(
        steps=loads + slots // 2,
        items=slots * items,
        axes=loads * (len(planes.a) + len(planes.b) - 2),
        splits=runs if aligned < SECTOR_BYTES else 0,
    )
    if planes.pixel_items == 1:
        # Lanes read whole rows apart, so several meet in a bank.
        along_b = min(ceil_div(tile.b_step, items), WARP)
        in_bank = max(along_b * items // WARP, 1)
        work = work._replace(items=work.items * (3 + in_bank) // 4)
    if aligned < 16:
        words = ceil_div(max(b_bytes, staging.owned_bytes), 16)
        work = work._replace(fragments=in_warps(slots, words))
    traffic = tile_traffic(program.target, planes, tile.a_step, runs)
    return Offer("staged", STAGED_PRICES, work, traffic)


def _plan_staged(program: CudaProgram, job: base.CopyJob) -> bool:
    if not job.planes:
        return False
    staging = _staging_of(job.planes)
    planes, tile, one_run = staging.planes, staging.tile, staging.is_one_run
    pairing, pixel = planes.pairing, planes.dst_pixel
    spec = replace(staging.spec, offset_bits=base.copy_width(program, pairing))
    row_words = _words_along_a(planes, tile.a_step)
    pitch = 16 * row_words + spec.cell_bytes
    params = StagedParams(
        rows=tile.rows,
        row_words=row_words,
        pitch=pitch,
        src_step=planes.src_step,
        src_pixel=planes.src_pixel,
        dst_pixel=pixel,
        tile_is_one_run=one_run,
        run_slots=staging.run_slots,
        owned_bytes=staging.owned_bytes,
        inner_items=tile.b_step if one_run else pixel // spec.dtype.itemsize,
        inner_stride=pitch if one_run else spec.source.itemsize,
        outer_stride=planes.src_step if one_run else pitch,
        span=pairing.src_span,
        plane=tiled_plane(planes, tile.a_step, tile.b_step),
    )
    blocks = params.plane.tiles * count(planes.batch)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    a, b = planes.a[0], planes.b[0]
    in_pixel = pairing.axes[0] if planes.pixel_items > 1 else UNIT_AXIS
    # A run's two axes, then the one from run to run.
    walked = [b, a, a] if one_run else [in_pixel, b, a]
    grid = factor_grid(pairing.factors, walked, planes.batch)
    scaled = ScaledStagedParams(params, grid)
    return launch(
        program,
        with_factors(spec, pairing.factors, grid.in_walk),
        blocks,
        pointers,
        scaled,
    )


base.add_strategy(80, _offer_staged, _plan_staged)
