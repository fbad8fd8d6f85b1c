"""Which strategies serve a pad or a roll."""

from codegen.ir.regions import Extension, PadMode
from codegen.ir.target import Primitive
from codegen.ir.view import ALIGNMENT, View
from codegen.layout.extension import Extended, extended_of, window_of
from codegen.targets.cuda.copy.fill import plan_fill
from codegen.targets.cuda.copy.select import plan_copy
from codegen.targets.cuda.launch import CudaProgram, NotBuiltError, check_served
from codegen.targets.cuda.regions.base import WIDE_RUN_BYTES, repays_a_launch
from codegen.targets.cuda.regions.extend_pack import packs_well, plan_extend_pack
from codegen.targets.cuda.regions.extend_words import plan_extend_words
from codegen.targets.cuda.regions.staging import is_large_transpose, scratch_like


def plan_extension(
    program: CudaProgram, out: View, x: View, extension: Extension
) -> None:
    check_served(program, Primitive.REGIONS, out.dtype)
    extended = extended_of(out, x, extension)
    if program.has_scratch and _is_better_transposed_first(program, extended):
        program.notes.append("x has short rows, so it is transposed first")
        scratch = scratch_like(program, out.with_axes(x.shape, out.strides))
        plan_copy(program, scratch, x)
        extended = extended_of(out, scratch, extension)
    _plan_extended(program, extended, extension)


def _is_better_transposed_first(program: CudaProgram, extended: Extended) -> bool:
    padded = [axis for axis in extended.axes if not axis.is_plain]
    if not padded or padded[0].length * abs(padded[0].dst) >= WIDE_RUN_BYTES:
        return False
    return is_large_transpose(program, extended.as_copy)


def _plan_extended(
    program: CudaProgram, extended: Extended, extension: Extension
) -> None:
    padded = [n for n in range(len(extended.axes)) if not extended.axes[n].is_plain]
    if not padded:
        plan_copy(program, extended.result, extended.x)
    elif _is_better_in_pieces(program, extended, padded[-1]):
        _plan_pieces(program, extended, padded[-1], extension)
    elif not _launch_extended(program, extended, extension):
        raise NotBuiltError(
            f"no kernel was built for this {program.op} of {extended.dtype} with"
            f" {len(extended.axes)} merged axes; generate the library with that --rank"
            " and no narrower filter"
        )


def _launch_extended(
    program: CudaProgram, extended: Extended, extension: Extension
) -> bool:
    words = extended.in_words()
    program.notes.append(f"both sides allow {words.dtype.itemsize}-byte accesses")
    is_tuned = extended.nbytes >= program.target.tuned_from_bytes
    return (
        (is_tuned and plan_extend_pack(program, words, extension))
        or plan_extend_words(program, words, extension)
        or plan_extend_words(program, extended, extension)
    )


def _is_better_in_pieces(program: CudaProgram, extended: Extended, number: int) -> bool:
    """Whether to part x from its borders along an axis, and give it to a tuned copy."""
    if not repays_a_launch(program, extended.nbytes):
        return False
    axis = extended.axes[number]
    inside = min(axis.start + axis.length, axis.extent) - max(axis.start, 0)
    # Each border is well smaller than the whole, so the pieces stay few.
    if inside <= axis.extent // 3 or inside * abs(axis.dst) < WIDE_RUN_BYTES:
        return False
    if is_large_transpose(program, extended.as_copy):
        return True
    words = extended.in_words()
    return words.dtype.itemsize < ALIGNMENT and not packs_well(words)


def _plan_pieces(
    program: CudaProgram, extended: Extended, number: int, extension: Extension
) -> None:
    program.notes.append("x is copied apart from its borders along one axis")
    axis = extended.axes[number]
    begin, end = max(axis.start, 0), min(axis.start + axis.length, axis.extent)
    _plan_extended(program, window_of(extended, number, begin, end), extension)
    if begin > 0:
        _plan_border(program, window_of(extended, number, 0, begin), extension)
    if end < axis.extent:
        _plan_border(program, window_of(extended, number, end, axis.extent), extension)


def _plan_border(program: CudaProgram, border: Extended, extension: Extension) -> None:
    if border.mode == PadMode.CONSTANT:
        plan_fill(program, border.result, extension.value)
    else:
        _plan_extended(program, border, extension)
