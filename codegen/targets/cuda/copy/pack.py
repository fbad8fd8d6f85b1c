"""Items loaded one by one and stored as words."""

from collections.abc import Iterator
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import Pairing, alignment
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base


@dataclass(frozen=True, kw_only=True)
class PackSpec(base.CopySpec):
    strategy = "pack"
    template = "cuda/copy_pack.j2"
    per_thread = 2

    tiling_key: int = 5

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            Field("row_items", structs.divisor_struct(bits)),
            Field("item_stride", structs.offset_type(bits), comment="of the source"),
            Field(
                "row_stride",
                structs.offset_type(bits),
                comment="of the source, within a run",
            ),
            base.runs_field(self.rank, bits),
        )

    def cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        yield case("wide step", dense([4500], dst, 1), stepped([4500], src, -11))
        yield case(
            "short row repeated", dense((19, 13, 3), dst), stepped((19, 1, 3), src, 9)
        )
        yield case("window", padded((3, 5, 37), dst, 2, 3), stepped((3, 5, 37), src, 9))
        planes = flipped(dense((23, 9, 11), src), 1).transpose(0, 2, 1)
        yield case("small planes", dense(planes.shape, dst), planes)


def vec_size_of(dtype: DType) -> int:
    """More than 8 loads a word would spread a warp over too many cache lines."""
    return min(8, 16 // dtype.itemsize)


def specs(matrix: Matrix) -> Iterator[PackSpec]:
    moves = [(None, dtypes.OF_SIZE[size]) for size in (1, 2, 4)]
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            for src, dst in [*moves, *matrix.casts]:
                if dst.itemsize < 8:
                    yield PackSpec(
                        rank=rank,
                        offset_bits=bits,
                        dtype=dst,
                        cast_from=src,
                        vec_size=vec_size_of(dst),
                    )


def suits(program: Program, pairing: Pairing) -> bool:
    """Whether words beat single items: runs must be aligned, or a few words long."""
    rows, outer = base.split_run(program, pairing)
    itemsize = pairing.dst.dtype.itemsize
    run_bytes, word = rows.extent * rows.dst, min(8 * itemsize, 16)
    aligned = alignment(run_bytes, pairing.dst_start, *(axis.dst for axis in outer))
    return itemsize < 8 and (aligned >= word or run_bytes >= 4 * word)


def plan(program: Program, pairing: Pairing) -> None:
    inner = pairing.axes[0]
    rows, outer = base.split_run(program, pairing)
    bits = base.choose_bits(program, pairing)
    spec = PackSpec(
        rank=base.choose_rank(program, outer),
        offset_bits=bits,
        vec_size=vec_size_of(pairing.dst.dtype),
        **base.item_types(pairing),
    )
    runs = base.runs_values(
        pairing, rows.extent * rows.dst, outer, spec.word_bytes, bits
    )
    program.launch(
        spec,
        ceil_div(runs["slots"], spec.threads * spec.per_thread),
        *pairing.pointers,
        row_items=divisor(inner.extent, bits),
        item_stride=inner.src,
        row_stride=rows.src,
        runs=runs,
    )
