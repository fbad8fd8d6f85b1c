"""The tiled transpose of 1- to 16-byte items."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import STANDARD_RANK, WORD_SIZES
from codegen.ir.struct import Struct
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import alignment, count
from codegen.layout.planes import Planes
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base, tile_grid

# Items along A and B, by item size.
TILES = {1: (128, 128), 2: (64, 128), 4: (64, 64), 8: (32, 64), 16: (32, 32)}
# Tiles that overlap along B are longer there, so that less is loaded twice.
OVERLAPPING_TILES = {1: (64, 256), 2: (64, 128), 4: (32, 128), 8: (32, 64)}
SECTOR_BYTES = 32
# Which sides have rows that start at 16-byte boundaries.
Aligned = Literal["both", "dst", "neither"]


@dataclass(frozen=True, kw_only=True)
class TransposeSpec(base.CopySpec):
    strategy = "transpose"
    template = "cuda/copy_transpose.j2"
    headers = ("tiles.h", "unaligned.h")

    tiling_key: int = 7
    tile_a: int
    tile_b: int
    aligned: Aligned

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
        overlap = SECTOR_BYTES if self.aligned == "neither" else 0
        return self.tile_b - overlap // self.dtype.itemsize

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            structs.span_field(bits, "src"),
            tile_grid.plane_field(self.rank, bits),
        )

    def cases(self) -> Iterator[Case]:
        dtype, vec, case = self.dtype, self.vec_size, base.copy_case
        src_odd, dst_odd = self.aligned != "both", self.aligned == "neither"
        # A side is longer than its tile only where the tile has its usual size.
        usual = (self.tile_a, self.tile_b) == _usual_tile(dtype.itemsize, self.aligned)
        a = self.tile_a * (1 + usual) - vec * usual - src_odd
        b = self.tile_b + vec * (usual or self.tile_b > self.tile_a) - (vec > 1)
        src = padded((b, a), dtype, 2 * src_odd).transpose()
        dst = padded((a, b), dtype, 2 if dst_odd else -b % vec, 3 * dst_odd)
        yield case("partial tiles", dst, src)
        if not usual:
            return
        a, b = self.tile_a - src_odd * (vec - 1), self.tile_b
        dst = padded((2, a, b), dtype, 1 if dst_odd else vec)
        src = padded((2, b, a), dtype, 0 if src_odd else vec).transpose(0, 2, 1)
        yield case("batch, flipped", dst, flipped(src, 0, 1, 2))
        yield case("broadcast", dst, dense((b, a), dtype, src_odd).transpose())
        b = self.tile_b // 4 + vec
        src = dense((4, b, self.tile_a // 4 - 2, 8), dtype, src_odd).transpose()
        yield case("two axes a side", dense(src.shape, dtype, dst_odd), src)
        if dtype.itemsize >= 4 and self.offset_bits == 32:
            src = dense(
                (10 * self.tile_b, 2 * self.tile_a - vec), dtype, src_odd
            ).transpose()
            yield case("side A first", dense(src.shape, dtype, dst_odd), src)


def specs(matrix: Matrix) -> Iterator[TransposeSpec]:
    """The usual tile of each size. Rarer variants are emitted on demand."""
    variants: tuple[Aligned, ...] = ("both", "dst", "neither")
    for rank in matrix.top_ranks:
        for size in WORD_SIZES:
            for aligned in variants if size < 16 else variants[:1]:
                for bits in (32, 64) if aligned == "both" else (32,):
                    yield _spec(size, _usual_tile(size, aligned), aligned, rank, bits)


def _spec(
    size: int, tile: tuple[int, int], aligned: Aligned, rank: int, bits: int
) -> TransposeSpec:
    return TransposeSpec(
        rank=rank,
        offset_bits=bits,
        dtype=dtypes.OF_SIZE[size],
        vec_size=16 // size,
        tile_a=tile[0],
        tile_b=tile[1],
        aligned=aligned,
    )


def _aligned_sides(planes: Planes) -> Aligned | None:
    """None if the pixels are not aligned words."""
    pairing, size = planes.pairing, planes.dst_pixel
    src = alignment(pairing.src_start, *(axis.src for axis in planes.b + planes.batch))
    dst = alignment(pairing.dst_start, *(axis.dst for axis in planes.a + planes.batch))
    if size not in WORD_SIZES or min(src, dst) < size:
        return None
    if dst < 16:
        return "neither"
    return "both" if alignment(src, count(planes.a) * size) == 16 else "dst"


def find_tile(planes: Planes) -> TransposeSpec | None:
    """The kernel for these planes, or None if the staged one suits them better."""
    aligned, size = _aligned_sides(planes), planes.dst_pixel
    a, b = count(planes.a), count(planes.b)
    if not aligned or planes.pairing.casts or planes.src_step != size:
        return None
    if b * size < (256 if aligned == "neither" else 32):
        return None
    spec = _spec(size, _tile_for(size, aligned, a, b), aligned, STANDARD_RANK, 32)
    # Shifting costs the same for the empty part of a tile.
    a_covered = ceil_div(a, spec.tile_a) * spec.tile_a
    return None if aligned != "both" and size >= 4 and 5 * a < 3 * a_covered else spec


def _usual_tile(size: int, aligned: Aligned) -> tuple[int, int]:
    return (OVERLAPPING_TILES if aligned == "neither" else TILES)[size]


def _tile_for(size: int, aligned: Aligned, a: int, b: int) -> tuple[int, int]:
    """The usual tile, or one of the same area that is narrow where a side is short."""
    tile_a, tile_b = _usual_tile(size, aligned)
    longest = 16 * TransposeSpec.threads // size  # a thread for each word of a row
    while a <= tile_a // 2 and tile_a * size > 16 and tile_b < min(b, longest):
        tile_a, tile_b = tile_a // 2, tile_b * 2
    while (
        b <= tile_b // 2 and tile_b * size > 32 and a > tile_a and aligned != "neither"
    ):
        tile_a, tile_b = tile_a * 2, tile_b // 2
    return tile_a, tile_b


def plan(program: Program, planes: Planes, tile: TransposeSpec) -> None:
    pairing = planes.pairing
    bits = base.choose_bits(program, pairing)
    rank = base.choose_rank(program, planes.a, planes.b, planes.batch)
    spec = replace(tile, rank=rank, offset_bits=bits)
    in_plane = math.prod(tile_grid.tiles_in_plane(planes, spec.tile_a, spec.b_step))
    program.launch(
        spec,
        in_plane * count(planes.batch),
        *pairing.pointers,
        span=pairing.src_span,
        plane=tile_grid.plane_values(planes, spec.tile_a, spec.b_step, bits),
    )
