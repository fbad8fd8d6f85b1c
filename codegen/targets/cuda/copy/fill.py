"""Rows that hold one value each: a scalar, or an item of a broadcast source."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES, points_of_word
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, alignment
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base

# From this length, a row is worth 16-byte words with narrower stores at its ends.
LONG_ROW_BYTES = 48


@dataclass(frozen=True, kw_only=True)
class FillSpec(base.CopySpec):
    strategy = "fill"
    template = "cuda/copy_fill.j2"
    buffers = ("dst",)  # type: ignore[assignment]
    per_thread = 2

    tiling_key: int = 3

    @property
    def items(self) -> str:
        return f"w{self.word_bytes}"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    @property
    def params(self) -> Struct:
        return self.struct(
            Field("pattern", structs.U32, 4, "the value, repeated to 16 bytes"),
            base.runs_field(self.rank, self.offset_bits),
        )

    def cases(self) -> Iterator[Case]:
        word, u8 = self.word_bytes, dtypes.UINT8
        layouts = {
            "stepped": flipped(stepped([1100], self.dtype, 3), 0),
            "three axes": stepped((3, 5, 7), self.dtype, 2),
            "short rows": padded((5, 41, word), u8, word),
        }
        if word == 16:
            layouts |= {f"{n} bytes off": dense([50 + 2 * n], u8, n) for n in range(16)}
            for dtype in dtypes.OF_SIZE.values():
                layouts[f"window of {dtype}"] = padded((37, 53), dtype, 2, 1)
        for label, dst in layouts.items():
            value = bytes(range(0xA1, 0xA1 + dst.dtype.itemsize))
            options = {"shape": dst.shape, "dtype": dst.dtype, "value": value}
            yield Case(label, "fill", (), options, dst)


@dataclass(frozen=True, kw_only=True)
class SplatSpec(base.CopySpec):
    strategy = "splat"
    template = "cuda/copy_fill.j2"
    per_thread = 4

    tiling_key: int = 4

    @property
    def params(self) -> Struct:
        return self.struct(base.runs_field(self.rank, self.offset_bits))

    def cases(self) -> Iterator[Case]:
        dtype = self.dtype
        yield base.copy_case(
            "column", dense((350, 48), dtype, 1), flipped(padded((350, 1), dtype), 0)
        )
        yield base.copy_case("one item", dense([1000], dtype), dense([], dtype, 1))
        yield base.copy_case(
            "window", padded((3, 5, 64), dtype, 3), padded((3, 5, 1), dtype)
        )


def specs(matrix: Matrix) -> Iterator[base.CopySpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            for size in WORD_SIZES:
                dtype = dtypes.OF_SIZE[size]
                yield FillSpec(rank=rank, offset_bits=bits, dtype=dtype)
                if size < 16 and bits == 32:  # else emitted on demand
                    yield SplatSpec(
                        rank=rank, offset_bits=bits, dtype=dtype, vec_size=16 // size
                    )


def plan_fill(program: Program, dst: View, value: bytes) -> None:
    """Set every item of `dst` to `value`, the bytes of one item."""
    if not dst.size:
        return
    pairing = Pairing.of(dst, replace(dst, strides=(0,) * dst.rank))
    run_bytes, outer = dst.dtype.itemsize, pairing.axes
    if outer[0].dst == run_bytes:
        run_bytes, outer = run_bytes * outer[0].extent, outer[1:]
    word = 16
    if run_bytes < LONG_ROW_BYTES:
        word = alignment(run_bytes, pairing.dst_start, *(axis.dst for axis in outer))
    bits = base.choose_bits(program, pairing)
    rank = base.choose_rank(program, outer)
    spec = FillSpec(rank=rank, offset_bits=bits, dtype=dtypes.OF_SIZE[word])
    runs = base.runs_values(pairing, run_bytes, outer, word, bits)
    program.launch(
        spec,
        ceil_div(runs["slots"], spec.threads * spec.per_thread),
        pairing.pointers[0],
        pattern=struct.unpack("<4I", value * (16 // len(value))),
        runs=runs,
    )


def plan_splat(program: Program, pairing: Pairing) -> None:
    (extent, _, size), *outer = pairing.axes
    bits = base.choose_bits(program, pairing)
    spec = SplatSpec(
        rank=base.choose_rank(program, outer),
        offset_bits=bits,
        dtype=dtypes.OF_SIZE[size],
        vec_size=16 // size,
    )
    runs = base.runs_values(pairing, extent * size, outer, 16, bits)
    blocks = ceil_div(runs["slots"], spec.threads * spec.per_thread)
    program.launch(spec, blocks, *pairing.pointers, runs=runs)
