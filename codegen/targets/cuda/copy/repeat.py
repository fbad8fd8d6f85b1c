"""Short rows that each repeat many times, as in a tile along the last axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import UNIT_AXIS, Axis, Pairing, count, slots_in_run
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base

MAX_ROW_BYTES = 256
MIN_RUN_BYTES = 4096  # so that a block has enough to do


@dataclass(frozen=True, kw_only=True)
class RepeatSpec(base.CopySpec):
    strategy = "repeat"
    template = "cuda/copy_repeat.j2"
    per_thread = 4
    shared_bytes = 24 << 10

    tiling_key: int = 9

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        divides, offsets = structs.divisor_struct(bits), structs.offset_type(bits)
        return self.struct(
            Field("row_items", structs.divisor_struct(32)),
            Field("pitch", structs.U32, comment="from row to row in shared memory"),
            Field("item_stride", offsets, comment="of the source"),
            Field("row_stride", offsets),
            Field("row_bytes", divides, comment="in the destination"),
            Field("line_bytes", divides, comment="a row with all its repeats"),
            Field("run_bytes", offsets, comment="the lines that adjoin"),
            Field("run_blocks", divides),
            *structs.axes_fields("", self.rank, bits, "from run to run"),
        )

    def cases(self) -> Iterator[Case]:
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
        return 4 * (ceil_div(self.row_bytes, 4) + 4 | 1)


def find_repeats(pairing: Pairing) -> Repeats | None:
    """None unless the kernel suits. The innermost axis is dense in the destination."""
    axes, size = list(pairing.axes), pairing.dst.dtype.itemsize
    row = axes.pop(0) if axes[0].src else Axis(1, 0, size)
    if not axes or axes[0][1:] != (0, row.extent * size):
        return None
    line_bytes = axes.pop(0).extent * row.extent * size
    lines = axes.pop(0) if axes and axes[0].dst == line_bytes else UNIT_AXIS
    found = Repeats(row, line_bytes, lines, tuple(axes))
    lines_in_block = 16 * RepeatSpec.per_thread * RepeatSpec.threads // line_bytes + 2
    suits = (
        size <= 4
        and line_bytes >= max(16, 8 * size)
        and found.row_bytes <= MAX_ROW_BYTES
        and lines.extent * line_bytes >= MIN_RUN_BYTES
        and lines_in_block * found.pitch <= RepeatSpec.shared_bytes
    )
    return found if suits else None


def plan(program: Program, pairing: Pairing, repeats: Repeats) -> None:
    bits, outer = base.choose_bits(program, pairing), repeats.outer
    spec = RepeatSpec(
        rank=base.choose_rank(program, outer),
        offset_bits=bits,
        vec_size=16 // pairing.dst.dtype.itemsize,
        **base.item_types(pairing),
    )
    run_bytes = repeats.lines.extent * repeats.line_bytes
    slots = slots_in_run(run_bytes, 16, pairing.dst_start, (a.dst for a in outer))
    run_blocks = ceil_div(slots, spec.threads * spec.per_thread)
    program.launch(
        spec,
        run_blocks * count(outer),
        *pairing.pointers,
        row_items=divisor(repeats.row.extent, 32),
        pitch=repeats.pitch,
        item_stride=repeats.row.src,
        row_stride=repeats.lines.src,
        row_bytes=divisor(repeats.row_bytes, bits),
        line_bytes=divisor(repeats.line_bytes, bits),
        run_bytes=run_bytes,
        run_blocks=divisor(run_blocks, bits),
        **structs.axes_values("", outer, bits),
    )
