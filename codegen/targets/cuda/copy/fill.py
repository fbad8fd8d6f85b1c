"""Every item set to one value, which travels in the parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
    points_of_word,
)
from codegen.ir.target import Primitive, Target
from codegen.ir.view import View
from codegen.ir.wire import Flag, Pattern
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import (
    LINE_BYTES,
    Axis,
    Pairing,
    dst_steps,
)
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base, gaps
from codegen.targets.cuda.launch import (
    CudaProgram,
    NotBuiltError,
    check_served,
    launch,
)
from codegen.targets.cuda.target import overruled

# From these lengths, a run is worth words of 4 and 16 bytes, with narrower stores at
# its ends. Those are requests to L2 of their own, and more of them for the wider word.
MIN_RUN_BYTES_FOR_4 = 40
MIN_RUN_BYTES_FOR_16 = 256


class FillParams(NamedTuple):
    pattern: Annotated[Pattern, "the value, repeated to 16 bytes"]
    is_ragged: Annotated[Flag, "whether runs start or end inside words"]
    runs: base.Runs


@dataclass(frozen=True, kw_only=True)
class FillSpec(base.CopySpec):
    strategy = "fill"
    template = "cuda/copy_fill.j2"
    primitive = Primitive.FILL
    record = FillParams
    buffers = ("dst",)  # type: ignore[assignment]

    tiling_key: int = 3
    is_brief: bool = False  # see gaps.wants_brief_blocks; made on demand

    @property
    def per_thread(self) -> int:
        """More narrow words, or a block would do too little to be worth starting."""
        if self.word_bytes >= 8:
            return 1 if self.is_brief else 2
        return 2 if self.is_brief else 8

    @property
    def shape_suffix(self) -> str:
        return ("brief_" if self.is_brief else "") + super().shape_suffix

    @property
    def items(self) -> str:
        return f"w{self.word_bytes}"

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    def case_target(self, target: Target) -> Target:
        return overruled(super().case_target(target), brief=self.is_brief)

    def cases(self) -> Iterator[Case]:
        word, u8 = self.word_bytes, dtypes.UINT8
        layouts = {
            "stepped": flipped(stepped([2100], self.dtype, 3), 0),
            "three axes": stepped((3, 5, 7), self.dtype, 2),
            "short rows": padded((5, 41, word), u8, word),
        }
        if word in (4, 16):
            run = MIN_RUN_BYTES_FOR_4 if word == 4 else MIN_RUN_BYTES_FOR_16
            for n in range(word):
                layouts[f"{n} bytes off"] = dense([run + 2 + 2 * n], u8, n)
            for dtype in dtypes.OF_SIZE.values():
                if dtype.itemsize <= word:
                    items = run // dtype.itemsize + 5
                    layouts[f"window of {dtype}"] = padded((9, items), dtype, 2, 1)
        for label, dst in layouts.items():
            value = bytes(range(0xA1, 0xA1 + dst.dtype.itemsize))
            options = {"shape": dst.shape, "dtype": dst.dtype, "value": value}
            yield Case(label, "fill", (), options, dst)


def specs(matrix: Matrix) -> Iterator[FillSpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            for word in WORD_SIZES:
                yield FillSpec(rank=rank, offset_bits=bits, dtype=dtypes.OF_SIZE[word])


def plan_fill(program: CudaProgram, dst: View, value: bytes) -> None:
    if not dst.size:
        return
    check_served(program, Primitive.FILL, dst.dtype)
    if not try_fill(program, dst, value):
        raise NotBuiltError(
            f"no kernel was built for this fill of {dst.dtype} with {dst.rank} axes;"
            " generate the library with that --rank and no narrower filter"
        )


def try_fill(program: CudaProgram, dst: View, value: bytes) -> bool:
    """With the widest word for which there is a kernel."""
    pairing = Pairing.of(dst, replace(dst, strides=(0,) * dst.rank))
    run_bytes, outer = pairing.dst_size, pairing.axes
    if outer[0].dst == run_bytes:
        run_bytes *= outer[0].extent
        outer = outer[1:]
    aligned = alignment([run_bytes, pairing.dst.offset, *dst_steps(outer)])
    bits = base.copy_width(program, pairing)
    word = aligned
    if program.target.prefers("wide_words", run_bytes >= MIN_RUN_BYTES_FOR_16):
        word = 16
    elif word < 4 and program.target.prefers("words", run_bytes >= MIN_RUN_BYTES_FOR_4):
        word = 4
    while word >= pairing.dst_size:
        runs = base.runs_of(program, pairing, run_bytes, outer, word)
        if _is_too_busy_to_spare(word, aligned, run_bytes, outer):
            runs = runs._replace(spares_lines=False)
        dtype = dtypes.OF_SIZE[word]
        spec = FillSpec(rank=len(runs.axes), dtype=dtype, offset_bits=bits)
        params = FillParams(value, word > aligned, runs)
        has_time = word >= 8 or not runs.prefetches
        if gaps.wants_brief_blocks(program.target, pairing, has_time):
            brief = replace(spec, is_brief=True)
            if _launch_fill(program, brief, pairing, params):
                return True
        if _launch_fill(program, spec, pairing, params):
            return True
        word = min(word // 2, aligned)
    return False


def _is_too_busy_to_spare(
    word: int, aligned: int, run_bytes: int, outer: Sequence[Axis]
) -> bool:
    """Narrow words have time to ask for single sectors only beside wide gaps."""
    if word >= 8 or (aligned == 4 and run_bytes >= gaps.MIN_RAGGED_BYTES_TO_SPARE):
        return False
    return not outer or outer[0].dst < run_bytes + LINE_BYTES


def _launch_fill(
    program: CudaProgram, spec: FillSpec, pairing: Pairing, params: FillParams
) -> bool:
    blocks = ceil_div(params.runs.slots, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, [pairing.dst], params)
