"""Plans a whole call: validation, limits, and copies that make awkward arrays safe."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

from codegen.ir import dtypes
from codegen.ir.op import Op
from codegen.ir.program import Program, Target
from codegen.ir.view import MAX_BYTES, MAX_RANK, View
from codegen.layout.overlap import overlaps_itself, views_overlap
from codegen.ops.layout import plan_copy


class Sharing(Enum):
    """How an input's bytes relate to the destination's."""

    NONE = 0
    SOME = 1
    SAME_VIEW = 2


def sharing_of(view: View, out: View, distance: int) -> Sharing:
    """For an input whose first item lies `distance` bytes past the destination's."""
    if not view.size or not out.size:
        return Sharing.NONE
    view = replace(view, offset=out.offset + distance)
    if view == out:
        return Sharing.SAME_VIEW
    return Sharing.SOME if views_overlap(view, out) else Sharing.NONE


def plan_call(
    op: Op,
    inputs: Sequence[View],
    options: Mapping[str, Any],
    target: Target,
    out: View | None = None,
    sharing: Sequence[Sharing] = (),
) -> tuple[View, Program]:
    """The result's view and the steps that fill it. `sharing` is for each input."""
    for name, view in zip(op.inputs, inputs, strict=True):
        _check_limits(name, view)
    if out is not None and op.destination == "dst":
        options = {"shape": out.shape, "dtype": out.dtype, **options}
    result = op.result(*inputs, **options)
    _check_limits("the result", result)
    if out is not None:
        _check_destination(op.destination, out, result)
        result = replace(out, slot=0)
    program = Program(target, operands=1 + len(inputs), out_is_new=out is None)

    views = []
    for number, view in enumerate(inputs):
        view = replace(view, slot=1 + number)
        shared = sharing[number] if sharing else Sharing.NONE
        if (
            number == 0
            and op.in_place
            and shared is Sharing.SAME_VIEW
            and view.is_aligned
        ):
            view = result
        elif view.size and (shared is not Sharing.NONE or not view.is_aligned):
            why = (
                "overlaps the destination" if view.is_aligned else "has unaligned items"
            )
            program.notes.append(f"{op.inputs[number]} {why}, so it is copied first")
            view = _copied(program, view)
        views.append(view)
    if result.is_aligned or not result.size:
        op.plan(program, result, *views, **options)
    else:
        program.notes.append(
            "the destination has unaligned items, so it is written last"
        )
        aligned = program.scratch(result.shape, result.dtype)
        op.plan(program, aligned, *views, **options)
        _copy_bytes(program, result, aligned)
    return result, program


def _check_limits(name: str, view: View) -> None:
    if view.rank > MAX_RANK:
        raise ValueError(f"{name} has rank {view.rank}; the limit is {MAX_RANK}")
    # Strides are made of the extents even when one of those is 0.
    filled = replace(view, shape=tuple(max(extent, 1) for extent in view.shape))
    if filled.nbytes > MAX_BYTES:
        raise ValueError(
            f"{name} has shape {view.shape} of {view.dtype}, too large to address;"
            f" the limit is 2^{MAX_BYTES.bit_length() - 1} bytes"
        )


def _check_destination(name: str, out: View, result: View) -> None:
    if out.shape != result.shape:
        raise ValueError(
            f"{name} has shape {out.shape}; pass an array of shape {result.shape}"
        )
    if out.dtype != result.dtype:
        raise TypeError(
            f"{name} has dtype {out.dtype}; pass an array of {result.dtype}"
        )
    if overlaps_itself(out):
        raise ValueError(
            f"{name} overlaps itself (shape {out.shape}, strides {out.strides} in"
            " bytes); pass an array whose items are all distinct"
        )


def _copied(program: Program, view: View) -> View:
    """An aligned copy in scratch memory. Broadcast axes stay broadcast."""
    shape = tuple(n if s else 1 for n, s in zip(view.shape, view.strides, strict=True))
    scratch = program.scratch(shape, view.dtype)
    _copy_bytes(program, scratch, replace(view, shape=shape))
    return scratch.broadcast_to(view.shape)


def _copy_bytes(program: Program, dst: View, src: View) -> None:
    plan_copy(program, dst.split_items(dtypes.UINT8), src.split_items(dtypes.UINT8))
