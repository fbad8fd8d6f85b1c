"""A pad or roll into a dense result, whose rows are misaligned against the source's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.regions import Extension, PadMode
from codegen.ir.spec import WORD_SIZES
from codegen.ir.view import ALIGNMENT, Pointer, View
from codegen.ir.wire import U32, Count, Divisor, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.extension import Extended, ExtendedAxis
from codegen.targets.case_indices import odd_constant
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.regions import base
from codegen.targets.cuda.regions.extend_words import (
    ExtendedFields,
    ExtendSpec,
    extended_fields,
    extended_width,
)

# A row takes in axes up to this length, so that a block has few rows to find.
PACKED_ROW_BYTES = 64


class ExtendPackParams(NamedTuple):
    bytes: Annotated[Offset, "of the result"]
    rows: Count
    slab_bytes: Offset
    slab_rows: Count
    row_units: Divisor
    block_rows: Annotated[U32, "the most of one slab that a block looks up"]
    column_rank: Annotated[U32, "how many axes make a row"]
    column_origin: Annotated[
        Offset, "src is x's lowest byte; this and the next lead to item 0"
    ]
    row_origin: Offset
    src_units: Annotated[Count, "from its lowest byte to its highest"]
    x: ExtendedFields


@dataclass(frozen=True, kw_only=True)
class ExtendPackSpec(ExtendSpec):
    strategy = "extend_pack"
    template = "cuda/extend_pack.j2"
    record = ExtendPackParams
    in_flight = 4  # words that a thread loads before it stores one

    tiling_key: int = 44

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        return 3 if self.offset_bits == 32 else 0

    @property
    def units(self) -> int:
        return base.units_in_word(self.word_bytes, self.word_bytes)

    @property
    def slabs(self) -> int:
        return base.slab_count(self.units)

    @property
    def most_rows(self) -> int:
        return self.block_rows(PACKED_ROW_BYTES)

    def block_rows(self, row_bytes: int) -> int:
        """Those in which a block's words may start, and the next."""
        return ceil_div(self.threads * self.units * self.word_bytes, row_bytes) + 2

    def cases(self) -> Iterator[Case]:
        dtype, constant = self.dtype, odd_constant(self.dtype)

        def case(label: str, x: View, widths: Any, mode: PadMode) -> Case:
            options = {"pad_width": widths, "mode": mode, "constant_values": constant}
            shape = [n + sum(pair) for n, pair in zip(x.shape, widths, strict=True)]
            return Case(label, "pad", (x,), options, dense(shape, dtype, 1))

        if self.rank < 3:
            yield case("one row", dense([7], dtype), [(301, 5000)], PadMode.REFLECT)
            return
        images = flipped(padded((5, 29, 64), dtype), 1)
        for mode in PadMode:
            yield case(mode, images, [(0, 0), (2, 1), (1, 2)], mode)
        pixels = flipped(dense((31, 43, 3), dtype), 1)
        yield case("pixels", pixels, [(40, 1), (2, 2), (0, 0)], PadMode.SYMMETRIC)
        points = dense((1501, 3), dtype)
        yield case("short rows", points, [(0, 0), (1, 1)], PadMode.CONSTANT)
        shortest = dense((300, PACKED_ROW_BYTES // dtype.itemsize - 1), dtype)
        yield case("shortest rows", shortest, [(280, 0), (0, 1)], PadMode.EDGE)


def specs(matrix: Matrix) -> Iterator[ExtendPackSpec]:
    for rank in matrix.top_ranks:
        for unit in WORD_SIZES[:-1]:
            yield ExtendPackSpec(rank=rank, dtype=dtypes.OF_SIZE[unit])


class PackedRows(NamedTuple):
    """An extended array as rows. The last may be short."""

    extended: Extended
    column_rank: int

    @property
    def row_units(self) -> int:
        axes = self.extended.axes[: self.column_rank]
        return math.prod(axis.extent for axis in axes)

    @property
    def row_bytes(self) -> int:
        return self.row_units * self.extended.dtype.itemsize

    @property
    def row_count(self) -> int:
        return self.extended.size // self.row_units


def _packed_rows(extended: Extended) -> PackedRows:
    rank, row_bytes = 0, extended.dtype.itemsize
    while rank < len(extended.axes) and row_bytes < PACKED_ROW_BYTES:
        row_bytes *= extended.axes[rank].extent
        rank += 1
    last = extended.axes[-1]
    if rank < len(extended.axes) or not last.is_plain or last.src < 0:
        return PackedRows(extended, rank)
    # Very many very short rows: a few of them make one.
    few = min(ceil_div(PACKED_ROW_BYTES, last.dst), last.extent)
    many = ceil_div(last.extent, few)
    inner = last._replace(extent=few, length=few)
    outer = ExtendedAxis(many, many, 0, few * last.src if many > 1 else 0, 0)
    axes = (*extended.axes[:-1], inner, outer)
    return PackedRows(extended._replace(axes=axes), rank)


def _can_pack(extended: Extended) -> bool:
    is_narrow = extended.dtype.itemsize < ALIGNMENT
    return is_narrow and extended.nbytes >= PACKED_ROW_BYTES and extended.is_dense


def packs_well(extended: Extended) -> bool:
    """Whether there are rows for most slabs, so that finding the columns is repaid."""
    if not _can_pack(extended):
        return False
    rows, unit = _packed_rows(extended), extended.dtype.itemsize
    slabs = base.slab_count(base.units_in_word(unit, unit))
    return base.fills_slabs(rows.row_count, rows.row_bytes, slabs)


def plan_extend_pack(
    program: CudaProgram, extended: Extended, extension: Extension
) -> bool:
    if not _can_pack(extended):
        return False
    rows = _packed_rows(extended)
    spec = ExtendPackSpec(
        rank=len(rows.extended.axes),
        dtype=dtypes.OF_SIZE[extended.dtype.itemsize],
        offset_bits=extended_width(program, extended),
    )
    slab_rows = base.rows_in_slab(rows.row_count, rows.row_bytes, spec.slabs)
    x = extended.x
    span, row_span = x.span, x.axes(0, rows.column_rank).span
    params = ExtendPackParams(
        bytes=extended.nbytes,
        rows=rows.row_count,
        slab_bytes=min(slab_rows * rows.row_bytes, extended.nbytes),
        slab_rows=slab_rows,
        row_units=rows.row_units,
        block_rows=spec.block_rows(rows.row_bytes),
        column_rank=rows.column_rank,
        column_origin=x.offset - row_span.begin,
        row_origin=row_span.begin - span.begin,
        src_units=span.nbytes // extended.dtype.itemsize,
        x=extended_fields(rows.extended, extension),
    )
    word = spec.units * extended.dtype.itemsize
    slots = slots_in_run(params.slab_bytes, word, extended.dst.offset, [])
    pointers = [extended.dst, Pointer(x.slot, span.begin)]
    return launch(program, spec, ceil_div(slots, spec.threads), pointers, params)
