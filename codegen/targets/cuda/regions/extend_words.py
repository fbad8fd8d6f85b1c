"""The general pad or roll: any two layouts, in aligned words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.matrix import Matrix
from codegen.ir.regions import Extension, PadMode
from codegen.ir.spec import WORD_SIZES
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES, times
from codegen.ir.wire import Count, Divisor, Flag, Offset, Pattern
from codegen.layout.arithmetic import ceil_div
from codegen.layout.extension import Extended, ExtendedAxis
from codegen.targets.case_indices import odd_constant
from codegen.targets.case_layouts import flipped, padded, stepped
from codegen.targets.cuda.launch import CudaProgram, launch, offset_width
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.regions.base import UnitSpec
from codegen.targets.cuda.target import adjusted


class ExtendedAxisFields(NamedTuple):
    extent: Divisor
    shift: Annotated[Offset, "from a coordinate of the result to one of x, extended"]
    period: Annotated[Divisor, "with which x repeats, if it does"]
    bound: Annotated[
        Offset, "then the sum of two that mirror each other; else the last"
    ]
    src_stride: Offset
    dst_stride: Offset


class ExtendedFields(NamedTuple):
    repeats: Flag
    has_constant: Flag
    constant: Pattern
    axes: Annotated[Sequence[ExtendedAxisFields], Room(), "innermost first"]


class ExtendWordsParams(NamedTuple):
    words: Count
    x: ExtendedFields


@dataclass(frozen=True, kw_only=True)
class ExtendSpec(UnitSpec):
    buffers = ("dst", "src")
    headers = ("extension.h", "unaligned.h", "units.h")

    op: str = "pad"


@dataclass(frozen=True, kw_only=True)
class ExtendWordsSpec(ExtendSpec):
    strategy = "extend_words"
    template = "cuda/extend_words.j2"
    record = ExtendWordsParams
    stretches = 2
    per_thread = 3

    tiling_key: int = 43

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    def cases(self) -> Iterator[Case]:
        dtype, word, first = self.dtype, self.word_bytes, -self.rank
        # As many axes as the kernel has, up to three; the last pads are wider than x.
        x = flipped(stepped((3, 2, 5)[first:], dtype, 2), 0)
        widths = ((1, 2), (0, 3), (13, 21))[first:]
        out = flipped(padded((6, 5, 39)[first:], dtype), -1)
        constant = odd_constant(dtype)
        for mode in PadMode:
            options = {"pad_width": widths, "mode": mode, "constant_values": constant}
            yield Case(mode, "pad", (x,), options, out)
        x = padded((5, 3, 3 * word)[first:], dtypes.UINT8, word)
        options = {"shift": (-1, word)[first:], "axis": (0, -1)[first:]}
        yield Case("bytes rolled by a word", "roll", (x,), options)


def specs(matrix: Matrix) -> Iterator[ExtendWordsSpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            for word in WORD_SIZES:
                dtype = dtypes.OF_SIZE[word]
                yield ExtendWordsSpec(rank=rank, offset_bits=bits, dtype=dtype)


def plan_extend_words(
    program: CudaProgram, extended: Extended, extension: Extension
) -> bool:
    spec = ExtendWordsSpec(
        rank=len(extended.axes),
        dtype=dtypes.OF_SIZE[extended.dtype.itemsize],
        offset_bits=extended_width(program, extended),
    )
    params = ExtendWordsParams(extended.size, extended_fields(extended, extension))
    blocks = ceil_div(extended.size, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, [extended.dst, extended.src], params)


def extended_width(program: CudaProgram, extended: Extended) -> int:
    # A shifted coordinate is less than the extent and a period together.
    longest = max([max(axis.extent, axis.length) for axis in extended.axes])
    span = max(extended.result.span.nbytes, extended.x.span.nbytes)
    return offset_width(program, span, times(longest, 3))


def extended_fields(extended: Extended, extension: Extension) -> ExtendedFields:
    mode = extended.mode
    axes = [_extended_axis_fields(axis, mode) for axis in extended.axes]
    return ExtendedFields(
        _repeats(mode), mode == PadMode.CONSTANT, extension.value, axes
    )


def _repeats(mode: PadMode) -> bool:
    return mode not in (PadMode.CONSTANT, PadMode.EDGE)


def _extended_axis_fields(axis: ExtendedAxis, mode: PadMode) -> ExtendedAxisFields:
    last = axis.length - 1
    if not _repeats(mode):
        return ExtendedAxisFields(axis.extent, -axis.start, 1, last, axis.src, axis.dst)
    # A wrap never reaches the mirror.
    mirror = 2 * last if mode == PadMode.REFLECT else 2 * last + 1
    period = max(mirror, 1) if mode == PadMode.REFLECT else times(axis.length, 2)
    period = axis.length if mode == PadMode.WRAP or axis.is_plain else period
    shift = -axis.start % period
    return ExtendedAxisFields(axis.extent, shift, period, mirror, axis.src, axis.dst)
