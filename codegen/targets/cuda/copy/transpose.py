"""The tiled transpose of 1- to 16-byte items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import Kind
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
)
from codegen.ir.target import Target
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import (
    SECTOR_BYTES,
    count,
    dst_steps,
)
from codegen.layout.planes import Planes
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.costs import (
    Offer,
    Prices,
    Work,
    per_lot,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.copy.tile_grid import (
    Plane,
    in_tiles,
    runs_adjoin,
    tile_traffic,
    tiled_plane,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)
from codegen.targets.cuda.scaling import with_factors
from codegen.targets.cuda.target import overruled


class Sides(NamedTuple):
    a: int  # in items
    b: int


# By item size.
TILES = {
    1: Sides(128, 128),
    2: Sides(64, 128),
    4: Sides(64, 64),
    8: Sides(32, 64),
    16: Sides(32, 32),
}
# Tiles that overlap along B are longer there, so that less is loaded twice.
OVERLAPPING_TILES = {
    1: Sides(64, 256),
    2: Sides(64, 128),
    4: Sides(32, 128),
    8: Sides(32, 64),
}
# A thread holds this many source words for each that it converts them to.
MOST_NARROWING = 4
# With more, a tile's rows would be under two sectors of the source.
MOST_WIDENING = 4
TRANSPOSE_PRICES = Prices(step=48, item=37, axis=0, fragment=105, pace=97, start=1339)


class Aligned(StrEnum):
    """Which sides have rows that start at 16-byte boundaries."""

    BOTH = "both"
    DST = "dst"
    NEITHER = "neither"


class TransposeParams(NamedTuple):
    span: base.SrcSpan
    plane: Plane


class ScaledTransposeParams(NamedTuple):
    copy: TransposeParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class TransposeSpec(ScalableSpec):
    strategy = "transpose"
    template = "cuda/copy_transpose.j2"
    record = TransposeParams
    scaled_record = ScaledTransposeParams

    tiling_key: int = 7
    tile_a: int
    tile_b: int
    aligned: Aligned

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("tiles.h", "unaligned.h", *self.number_headers)

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """Left to itself, the compiler saves registers by issuing some loads late."""
        narrowing = self.source.itemsize // self.dtype.itemsize
        return 8 // narrowing if narrowing > 1 and self.aligned == Aligned.BOTH else 0

    @property
    def name(self) -> str:
        tile = f"{self.tile_a}x{self.tile_b}"
        shifted = {"both": "", "dst": "_shift_src", "neither": "_shift_both"}[
            self.aligned
        ]
        return f"copy_transpose_{self.items}_{tile}{shifted}_{self.shape_suffix}"

    @property
    def group(self) -> str:
        return f"copy_transpose_{self.items}"

    @property
    def cell_rows(self) -> int:
        """How many source rows are transposed in registers to make 4-byte cells."""
        return max(1, 4 // self.dtype.itemsize)

    @property
    def lanes_a(self) -> int:
        return min(8, self.tile_a // self.vec_size)

    @property
    def swizzle_words(self) -> int:
        return min(8, self.tile_b)

    @property
    def b_step(self) -> int:
        overlap = SECTOR_BYTES if self.aligned == Aligned.NEITHER else 0
        return self.tile_b - overlap // self.dtype.itemsize

    def case_target(self, target: Target) -> Target:
        return overruled(super().case_target(target), overlap=False)

    def unscaled_cases(self) -> Iterator[Case]:
        dtype, source, vec = self.dtype, self.source, self.vec_size
        case = base.copy_case
        src_odd, dst_odd = self.aligned != Aligned.BOTH, self.aligned == Aligned.NEITHER
        # A side is longer than its tile only where the tile has its usual size.
        usual = (self.tile_a, self.tile_b) == _usual_tile(dtype.itemsize, self.aligned)
        a = self.tile_a * (1 + usual) - vec * usual - src_odd
        b = self.tile_b + vec * (usual or self.tile_b > self.tile_a) - (vec > 1)
        src = padded((b, a), source, 2 * src_odd).transpose()
        dst = padded((a, b), dtype, 2 if dst_odd else -b % vec, 3 * dst_odd)
        yield case("partial tiles", dst, src)
        if not usual:
            return
        a, b = self.tile_a - src_odd * (vec - 1), self.tile_b
        dst = padded((2, a, b), dtype, 1 if dst_odd else vec)
        src = padded((2, b, a), source, 0 if src_odd else vec).transpose(0, 2, 1)
        yield case("batch, flipped", dst, flipped(src, 0, 1, 2))
        yield case("broadcast", dst, dense((b, a), source, src_odd).transpose())
        b = self.tile_b // 4 + vec
        src = dense((4, b, self.tile_a // 4 - 2, 8), source, src_odd).transpose()
        yield case("two axes a side", dense(src.shape, dtype, dst_odd), src)
        if dtype.itemsize >= 4 and self.offset_bits == 32:
            src = dense(
                (10 * self.tile_b, 2 * self.tile_a - vec), source, src_odd
            ).transpose()
            yield case("side A first", dense(src.shape, dtype, dst_odd), src)


def specs(matrix: Matrix) -> Iterator[TransposeSpec]:
    """The usual tile of each size. Rarer variants are emitted on demand."""
    moves = [(None, dtypes.OF_SIZE[size]) for size in WORD_SIZES]
    casts = [
        (src, dst)
        for src, dst in matrix.casts
        if (dst.kind == Kind.FLOAT8 and src.itemsize <= MOST_NARROWING)
        or src.itemsize < dst.itemsize <= min(MOST_WIDENING * src.itemsize, 8)
    ]
    for rank in matrix.top_ranks:
        for src, dst in [*moves, *casts]:
            size = dst.itemsize
            for aligned in Aligned if size < 16 else [Aligned.BOTH]:
                usual = _transpose_spec(size, _usual_tile(size, aligned), aligned)
                usual = replace(usual, rank=rank, dtype=dst, cast_from=src)
                for bits in (32, 64) if aligned == Aligned.BOTH else (32,):
                    yield replace(usual, offset_bits=bits)


def _transpose_spec(size: int, tile: Sides, aligned: Aligned) -> TransposeSpec:
    return TransposeSpec(
        rank=1,
        dtype=dtypes.OF_SIZE[size],
        vec_size=16 // size,
        tile_a=tile.a,
        tile_b=tile.b,
        aligned=aligned,
    )


def _aligned_sides(planes: Planes) -> Aligned | None:
    """None unless the kernel can serve these planes."""
    pairing, size = planes.pairing, planes.dst_pixel
    src, dst = alignment([planes.src_row_bits]), alignment([planes.dst_row_bits])
    src_size = planes.src_pixel
    are_words = size in WORD_SIZES and dst >= size and src >= min(size, src_size)
    if not are_words or planes.src_step != src_size:
        return None
    fits = size <= MOST_WIDENING * src_size and src_size <= MOST_NARROWING * size
    if pairing.converts and not (planes.pixel_items == 1 and fits and size < 16):
        return None
    if dst < 16:
        return Aligned.NEITHER
    src_word = min(16, 16 * src_size // size)
    whole_words = src >= src_word and count(planes.a) * size % 16 == 0
    return Aligned.BOTH if whole_words else Aligned.DST


def _usual_tile(size: int, aligned: Aligned) -> Sides:
    return OVERLAPPING_TILES[size] if aligned == Aligned.NEITHER else TILES[size]


def _tile_for(size: int, aligned: Aligned, a: int, b: int) -> Sides:
    """The usual tile, or one of the same area that is narrow where a side is short."""
    tile = _usual_tile(size, aligned)
    longest = 16 * TransposeSpec.threads // size  # a thread for each word of a row
    while 2 * a <= tile.a and tile.a * size > 16 and tile.b < min(b, longest):
        tile = Sides(tile.a // 2, tile.b * 2)
    if aligned == Aligned.NEITHER:
        return tile
    while 2 * b <= tile.b and tile.b * size > 32 and a > tile.a:
        tile = Sides(tile.a * 2, tile.b // 2)
    return tile


def _sides_to_shift(program: CudaProgram, planes: Planes) -> Aligned | None:
    aligned = _aligned_sides(planes)
    can_shift = (
        aligned is not None and aligned != Aligned.NEITHER and planes.dst_pixel < 16
    )
    if can_shift and program.target.prefers("overlap", _overlap_pays(program, planes)):
        return Aligned.NEITHER
    return aligned


def _offer_transpose(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    planes = job.planes
    aligned = _sides_to_shift(program, planes) if planes else None
    if not planes or aligned is None:
        return None
    size, b = planes.dst_pixel, count(planes.b)
    spec = _transpose_spec(size, _tile_for(size, aligned, count(planes.a), b), aligned)
    tile_words = spec.tile_a * spec.tile_b * size // 16
    words = in_tiles(planes, spec.tile_a, spec.b_step, tile_words)
    runs, shifts = per_lot(ceil_div(b, spec.b_step), b * size), 0
    edges = [planes.dst_row_bits, b * size]
    whole = 16 if runs_adjoin(planes, runs) else SECTOR_BYTES
    splits = runs if alignment(edges, whole) < whole else 0
    if aligned == Aligned.NEITHER:
        shifts = 2
        splits = min(splits, per_lot(1, b * size))  # tiles meet between sectors
    elif aligned == Aligned.DST:
        shifts = 1
    work = Work(
        steps=words,
        items=words * shifts + words * (spec.cell_rows - 1) // 3,
        axes=words * (len(planes.a) + len(planes.b) - 2),
        fragments=words * splits // max(runs, 1) if alignment(edges) < 16 else 0,
        splits=splits,
        stages=1 + shifts + (1 if planes.src_pixel > size else 0),
    )
    traffic = tile_traffic(program.target, planes, spec.tile_a, runs)
    return Offer("transpose", TRANSPOSE_PRICES, work, traffic)


def _plan_transpose(program: CudaProgram, job: base.CopyJob) -> bool:
    planes = job.planes
    if not planes:
        return False
    best = _sides_to_shift(program, planes)
    if best is not None and _launch_fitted(program, planes, best):
        return True
    aligned = _aligned_sides(planes)
    if aligned is None or aligned == best:
        return False
    return _launch_fitted(program, planes, aligned)


def _overlap_pays(program: CudaProgram, planes: Planes) -> bool:
    """Whether rows that are aligned only to words would split sectors between tiles."""
    return (
        planes.dst_pixel <= 4  # wider items have longer rows in a tile
        and count(planes.b) * planes.dst_pixel >= 1024  # or overlapping ones idle
        and planes.pairing.dst_bytes > program.target.l2_bytes
        and alignment(dst_steps(planes.a + planes.batch), SECTOR_BYTES) < SECTOR_BYTES
    )


def _launch_fitted(program: CudaProgram, planes: Planes, aligned: Aligned) -> bool:
    size = planes.dst_pixel
    fitted = _tile_for(size, aligned, count(planes.a), count(planes.b))
    for tile in (fitted, _usual_tile(size, aligned)):
        if _launch_transpose(program, planes, _transpose_spec(size, tile, aligned)):
            return True
    return False


def _launch_transpose(
    program: CudaProgram, planes: Planes, tile: TransposeSpec
) -> bool:
    pairing = planes.pairing
    bits = base.copy_width(program, pairing)
    spec = replace(
        tile,
        rank=planes.rank,
        offset_bits=bits,
        dtype=base.kernel_dtype(pairing, planes.dst_pixel),
        cast_from=base.cast_source(pairing),
    )
    plane = tiled_plane(planes, spec.tile_a, spec.b_step)
    params = TransposeParams(pairing.src_span, plane)
    blocks = plane.tiles * count(planes.batch)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    grid = factor_grid(pairing.factors, [planes.a[0], planes.b[0]], planes.batch)
    scaled = ScaledTransposeParams(params, grid)
    return launch(
        program,
        with_factors(spec, pairing.factors, grid.inner),
        blocks,
        pointers,
        scaled,
    )


base.add_strategy(20, _offer_transpose, _plan_transpose)
