"""The tiled transpose of odd pixels, stepped sources, short rows and casts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import alignment, count, merge_axes, slots_in_run
from codegen.layout.planes import Planes
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base, tile_grid

TILE_WORDS = 1024  # 16-byte words that a block loads


@dataclass(frozen=True, kw_only=True)
class StagedSpec(base.CopySpec):
    """Without a cast, `dtype` is the widest aligned part of a pixel."""

    strategy = "staged"
    template = "cuda/copy_staged.j2"
    per_thread = TILE_WORDS // 256
    shared_bytes = 20 * TILE_WORDS  # room to pad even one-word rows by 4 bytes

    tiling_key: int = 8
    period: int = 0  # the items in a pixel, where that is baked in

    @property
    def items(self) -> str:
        return super().items + (f"_p{self.period}" if self.period else "")

    @property
    def group(self) -> str:
        return "copy_staged" + (f"_{super().items}" if self.casts else "")

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*super().headers, "tiles.h")

    @property
    def cell_bytes(self) -> int:
        return max(4, self.source.itemsize)

    @property
    def params(self) -> Struct:
        divisor32, i32 = structs.divisor_struct(32), structs.I32
        return self.struct(
            Field(
                "rows", structs.U32, comment="that a tile loads: b_step and a few more"
            ),
            Field("row_words", divisor32),
            Field("pitch", i32, comment="from row to row in shared memory"),
            Field("src_step", i32, comment="from pixel to pixel along A"),
            Field("src_pixel", i32, comment="bytes"),
            Field("dst_pixel", i32),
            Field("tile_is_one_run", structs.U32),
            Field("run_slots", divisor32, comment="aligned words that a run may touch"),
            Field(
                "owned_bytes",
                i32,
                comment="words that start later belong to the next tile",
            ),
            Field(
                "inner_items",
                divisor32,
                comment="a run's items, as two axes of shared memory",
            ),
            Field("inner_stride", i32),
            Field("outer_stride", i32),
            structs.span_field(self.offset_bits, "src"),
            tile_grid.plane_field(self.rank, self.offset_bits),
        )

    def cases(self) -> Iterator[Case]:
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


def _period(pixel_items: int, vec_size: int) -> int:
    return pixel_items if pixel_items < vec_size and pixel_items in (1, 3) else 0


def specs(matrix: Matrix) -> Iterator[StagedSpec]:
    """With 32-bit offsets; the others are emitted on demand."""
    moves = [(None, dtypes.OF_SIZE[size]) for size in WORD_SIZES]
    for rank in matrix.top_ranks:
        for src, dst in [*moves, *matrix.casts]:
            vec_size = 16 // dst.itemsize
            pixels = (0, 1, 3) if (src or dst).itemsize == 1 else (0, 1)
            for period in sorted({_period(items, vec_size) for items in pixels}):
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


def plan(program: Program, planes: Planes) -> None:
    pairing, pixel, src_step = planes.pairing, planes.dst_pixel, planes.src_step
    one_run = _tile_is_one_run(planes)
    if one_run:
        batch = merge_axes(planes.a[1:] + planes.batch)
        planes = replace(planes, a=planes.a[:1], batch=batch)
    a, b = count(planes.a), count(planes.b)
    row_steps = [axis.dst for axis in planes.a + planes.batch]
    row_alignment = alignment(pairing.dst_start, *row_steps)
    unit = pairing.dst.dtype.itemsize
    if not pairing.casts:
        unit = alignment(pixel, src_step, row_alignment)
    bits = base.choose_bits(program, pairing)
    spec = StagedSpec(
        rank=base.choose_rank(program, planes.a, planes.b, planes.batch),
        offset_bits=bits,
        vec_size=16 // unit,
        period=0 if one_run else _period(pixel // unit, 16 // unit),
        **base.item_types(pairing, unit),
    )

    def words_in(pixels: int) -> int:
        return ceil_div((pixels - 1) * src_step + planes.src_pixel, 16)

    def rows_that_fit(words: int) -> int:
        padded_row = 16 * words + spec.cell_bytes
        return min(TILE_WORDS // words, spec.shared_bytes // padded_row)

    # Rows about as long in bytes on both sides, and more of them if side A is short.
    extra_rows = 0 if row_alignment == 16 else ceil_div(16 - unit, pixel)
    whole_sectors = 32 // math.gcd(32, pixel)
    b_step = max(
        math.isqrt(16 * TILE_WORDS // pixel), rows_that_fit(words_in(a)) - extra_rows
    )
    b_step = max(b_step - b_step % whole_sectors, whole_sectors)
    if one_run or b <= b_step + extra_rows:
        b_step, extra_rows = b, 0
    rows = b_step + extra_rows
    words = min(TILE_WORDS // rows, (spec.shared_bytes // rows - spec.cell_bytes) // 16)
    a_step = min(a, (16 * words - planes.src_pixel) // src_step + 1)
    if a_step < a and a_step > 32:
        a_step -= a_step % 16  # keeps the alignment of tiles that start aligned
    pitch = 16 * words_in(a_step) + spec.cell_bytes

    if one_run:
        owned_bytes, inner = a_step * b * pixel, (b, pitch, src_step)
        tile_steps = [owned_bytes, *(axis.dst for axis in planes.batch)]
    else:
        owned_bytes, inner = b_step * pixel, (
            pixel // unit,
            spec.source.itemsize,
            pitch,
        )
        tile_steps = row_steps
    program.launch(
        spec,
        math.prod(tile_grid.tiles_in_plane(planes, a_step, b_step))
        * count(planes.batch),
        *pairing.pointers,
        rows=rows,
        row_words=divisor(words_in(a_step), 32),
        pitch=pitch,
        src_step=src_step,
        src_pixel=planes.src_pixel,
        dst_pixel=pixel,
        tile_is_one_run=one_run,
        run_slots=divisor(
            slots_in_run(owned_bytes, 16, pairing.dst_start, tile_steps), 32
        ),
        owned_bytes=owned_bytes,
        inner_items=divisor(inner[0], 32),
        inner_stride=inner[1],
        outer_stride=inner[2],
        span=pairing.src_span,
        plane=tile_grid.plane_values(planes, a_step, b_step, bits),
    )
