"""Contiguous rows that are misaligned against each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import points_of_word
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import Pairing
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base

MIN_ROW_BYTES = 16  # so that no word spans three rows


@dataclass(frozen=True, kw_only=True)
class RowsSpec(base.CopySpec):
    strategy = "rows"
    template = "cuda/copy_rows.j2"
    per_thread = 3

    tiling_key: int = 2
    dtype: DType = dtypes.UINT8
    vec_size: int = 16

    @property
    def items(self) -> str:
        return "w16"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(16)

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            Field("row_bytes", structs.divisor_struct(bits)),
            Field(
                "row_stride",
                structs.offset_type(bits),
                comment="of the source, within a run",
            ),
            structs.span_field(bits, "src"),
            base.runs_field(self.rank, bits),
        )

    def cases(self) -> Iterator[Case]:
        u8, f32 = dtypes.UINT8, dtypes.FLOAT32
        case = base.copy_case
        for skew in range(16):
            yield case(
                f"one row, {skew} bytes off",
                dense([45 + skew], u8, 1 + 5 * skew),
                dense([45 + skew], u8, skew),
            )
        yield case("crop", dense((9, 31, 67), u8, 3), padded((9, 31, 67), u8, 4, 5))
        yield case("pad", padded((3, 41, 33), f32, 2, 1), dense((3, 41, 33), f32))
        yield case("shortest rows", dense((70, 16), u8, 7), padded((70, 16), u8, 3))
        yield case(
            "rows flipped",
            dense((5, 37, 17), u8),
            flipped(padded((5, 37, 17), u8), 0, 1),
        )
        yield case(
            "row repeated",
            dense((19, 23), dtypes.FLOAT16),
            dense([23], dtypes.FLOAT16, 1),
        )
        yield case(
            "four axes", padded((2, 3, 4, 50), u8, 3), padded((2, 3, 4, 50), u8, 7)
        )


def specs(matrix: Matrix) -> Iterator[RowsSpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            yield RowsSpec(rank=rank, offset_bits=bits)


def plan(program: Program, pairing: Pairing) -> None:
    row_bytes = pairing.axes[0].extent * pairing.axes[0].dst
    rows, outer = base.split_run(program, pairing)
    bits = base.choose_bits(program, pairing)
    spec = RowsSpec(rank=base.choose_rank(program, outer), offset_bits=bits)
    runs = base.runs_values(pairing, rows.extent * row_bytes, outer, 16, bits)
    program.notes.append("16-byte words all the same, shifted into place")
    program.launch(
        spec,
        ceil_div(runs["slots"], spec.threads * spec.per_thread),
        *pairing.pointers,
        row_bytes=divisor(row_bytes, bits),
        row_stride=rows.src,
        span=pairing.src_span,
        runs=runs,
    )
