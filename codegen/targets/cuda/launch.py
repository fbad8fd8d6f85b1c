"""From a strategy's wish to a launch of the nearest kernel that there is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple, TypeVar

from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.spec import STANDARD_RANK
from codegen.ir.target import Primitive
from codegen.ir.view import Pointer
from codegen.ir.wire import Divisor, Flag, Offset
from codegen.layout.axes import UNIT_AXIS, Axis
from codegen.targets.cuda.params import Room, values_of
from codegen.targets.cuda.spec import CudaSpec
from codegen.targets.cuda.target import CudaTarget

CudaProgram = Program[CudaTarget]
AnySpec = TypeVar("AnySpec", bound=CudaSpec)
AnyParams = TypeVar("AnyParams")

# Threads past the end of the work, and windows around its ends, reach a little further
# than the data does.
LIMIT_32 = 2**31 - 2**24


class NotBuiltError(RuntimeError):
    """A vendored folder has no kernel for a call."""


class AxisFields(NamedTuple):
    extent: Divisor
    src_stride: Offset
    dst_stride: Offset


Axes = Annotated[Sequence[AxisFields], Room()]
Streams = Annotated[Flag, "whether the result would push its source out of L2"]


def axis_fields(axes: Sequence[Axis]) -> list[AxisFields]:
    """A kernel needs at least one axis."""
    some = axes if axes else [UNIT_AXIS]
    return [AxisFields(axis.extent, axis.src, axis.dst) for axis in some]


def offset_width(program: CudaProgram, span: int, count: int = 0) -> int:
    """From the most bytes that an array spans, and the most that a kernel counts."""
    bits = 64 if max(span, count) > LIMIT_32 else program.target.min_offset_bits
    program.notes.append(_why_width(bits, span, count))
    return bits


def _why_width(bits: int, span: int, count: int) -> str:
    if span > LIMIT_32:
        return f"64-bit offsets: an array spans {span} bytes, over {LIMIT_32}"
    if count > LIMIT_32:
        return f"64-bit offsets: the kernel counts to {count}, over {LIMIT_32}"
    return f"{bits}-bit offsets suffice"


def check_served(program: CudaProgram, primitive: Primitive, dtype: DType) -> None:
    if not program.serves(primitive, dtype):
        raise NotBuiltError(
            f"{program.op} of {dtype} was not built; generate the library with --op"
            f" {program.op} and --dtype {dtype} among its filters, or with none"
        )


def launch(
    program: CudaProgram,
    spec: AnySpec,
    blocks: int,
    pointers: Sequence[Pointer],
    params: AnyParams,
    usual_rank: int = STANDARD_RANK,
) -> bool:
    """Launch a kernel with at least the spec's rank and offset width, if there is one.

    The usual rank is preferred, as it serves many calls with one compile.
    """
    wanted = program.target.min_rank if program.target.min_rank else usual_rank
    for bits in range(spec.offset_bits, 64 + 1, 32):
        kernel = replace(spec, rank=max(wanted, spec.rank), offset_bits=bits)
        for rank in range(spec.rank, max(program.highest_rank, spec.rank) + 2):
            if program.has(kernel):
                enqueue(program, kernel, blocks, pointers, params)
                return True
            kernel = replace(kernel, rank=rank)
    return False


def enqueue(
    program: CudaProgram,
    spec: CudaSpec,
    blocks: int,
    pointers: Sequence[Pointer],
    params: Any,
) -> None:
    """The C++ planner has its own form of this, in templates/host/program.h."""
    program.launch(spec, blocks, *pointers, **values_of(params, spec.offset_bits))
