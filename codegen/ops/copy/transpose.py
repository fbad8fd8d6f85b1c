"""The tiled transpose of 1- to 16-byte items."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.op import Case
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES
from codegen.ir.struct import Struct
from codegen.ops import structs
from codegen.ops.copy import base, tiles
from codegen.ops.layouts import dense, flipped, padded
from codegen.plan.axes import alignment, count
from codegen.plan.planes import Planes

# Items along A and B, by item size.
TILES = {1: (128, 256), 2: (128, 128), 4: (64, 64), 8: (32, 64), 16: (32, 32)}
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
            *base.copies_fields(bits),
            structs.span_field(bits, "src"),
            tiles.plane_field(self.rank, bits),
        )

    def cases(self) -> Iterator[Case]:
        dtype, vec, case = self.dtype, self.vec_size, base.copy_case
        src_odd, dst_odd = self.aligned != "both", self.aligned == "neither"
        # A side is longer than its tile only where the tile has its usual size.
        usual = (self.tile_a, self.tile_b) == TILES[dtype.itemsize]
        a = self.tile_a + vec * (usual or self.tile_a > self.tile_b) - src_odd
        b = self.tile_b + vec * (usual or self.tile_b > self.tile_a) - (vec > 1)
        src = padded((b, a), dtype, 2 * src_odd).transpose()
        dst = padded((a, b), dtype, 2 if dst_odd else -b % vec, 3 * dst_odd)
        yield case("partial tiles", dst, src)
        if not usual:
            return
        a, b = self.tile_a - src_odd, self.tile_b
        dst = padded((2, a, b), dtype, 1 if dst_odd else vec)
        src = padded((2, b, a), dtype, 0 if src_odd else vec).transpose(0, 2, 1)
        yield case("batch, flipped", dst, flipped(src, 0, 1, 2))
        yield case("broadcast", dst, dense((b, a), dtype, src_odd).transpose())
        b = self.tile_b // 4 + vec
        src = dense((4, b, self.tile_a // 8 + 2, 8), dtype, src_odd).transpose()
        yield case("two axes a side", dense(src.shape, dtype, dst_odd), src)
        if dtype.itemsize >= 4 and self.offset_bits == 32:
            src = dense(
                (10 * self.tile_b, self.tile_a + vec), dtype, src_odd
            ).transpose()
            yield case("side A first", dense(src.shape, dtype, dst_odd), src)


def specs(matrix: Matrix) -> Iterator[TransposeSpec]:
    """The usual tile of each size. Narrow tiles are emitted on demand."""
    variants: tuple[Aligned, ...] = ("both", "dst", "neither")
    for rank in matrix.top_ranks:
        for size in WORD_SIZES:
            for aligned in variants if size < 16 else variants[:1]:
                for bits in (32, 64):
                    yield _spec(size, TILES[size], aligned, rank, bits)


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


def _aligned_sides(planes: Planes) -> tuple[int, int]:
    """The alignment of the source's rows, and of the destination's."""
    pairing = planes.pairing
    src_steps = (axis.src for axis in planes.b + planes.batch)
    dst_steps = (axis.dst for axis in planes.a + planes.batch)
    return alignment(pairing.src_start, *src_steps), alignment(
        pairing.dst_start, *dst_steps
    )


def suits(planes: Planes) -> bool:
    """Pixels must be aligned words, and misaligned rows long enough to overlap tiles."""
    size = planes.dst_pixel
    src_alignment, dst_alignment = _aligned_sides(planes)
    return (
        not planes.pairing.casts
        and size in WORD_SIZES
        and planes.src_step == size
        and min(src_alignment, dst_alignment) >= size
        and count(planes.b) * size
        >= (32 if dst_alignment == 16 else TILES[size][1] * size * 3 // 4)
    )


def _tile_for(size: int, a: int, b: int) -> tuple[int, int]:
    """The usual tile, or one of the same area that is narrow where a side is short."""
    tile_a, tile_b = TILES[size]
    while a <= tile_a // 2 and tile_a * size > 16 and b > tile_b:
        tile_a, tile_b = tile_a // 2, tile_b * 2
    while b <= tile_b // 2 and tile_b * size > 32 and a > tile_a:
        tile_a, tile_b = tile_a * 2, tile_b // 2
    return tile_a, tile_b


def plan(program: Program, planes: Planes) -> None:
    pairing, size = planes.pairing, planes.dst_pixel
    a, b = count(planes.a), count(planes.b)
    src_alignment, dst_alignment = _aligned_sides(planes)
    aligned: Aligned = "neither"
    if dst_alignment == 16:
        aligned = "both" if alignment(src_alignment, a * size) == 16 else "dst"
    bits = base.choose_bits(program, pairing)
    rank = base.choose_rank(program, planes.a, planes.b, planes.batch)
    spec = _spec(size, _tile_for(size, a, b), aligned, rank, bits)
    in_plane = math.prod(tiles.tiles_in_plane(planes, spec.tile_a, spec.b_step))
    blocks = in_plane * count(planes.batch)
    copies, batch = base.split_copies(program, planes.batch, blocks)
    program.launch(
        spec,
        in_plane * count(batch),
        *pairing.pointers,
        span=pairing.src_span,
        plane=tiles.plane_values(planes, batch, spec.tile_a, spec.b_step, bits),
        **copies,
    )
