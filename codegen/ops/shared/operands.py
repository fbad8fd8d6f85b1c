"""The limits on arrays, and the copies that make awkward ones safe for kernels."""

from dataclasses import replace
from enum import Enum

from codegen.ir import dtypes
from codegen.ir.many import Many
from codegen.ir.program import Program
from codegen.ir.view import MAX_BYTES, MAX_RANK, View, check_matches, times
from codegen.layout.overlap import overlaps_itself, views_overlap
from codegen.layout.overlap_many import overlaps_among


class Sharing(Enum):
    """How an input's bytes relate to the destination's."""

    NONE = 0
    SOME = 1
    SAME_VIEW = 2


def sharing_of(view: View, out: View, distance: int) -> Sharing:
    """For an input whose first item lies `distance` bytes past the destination's."""
    if not distance and view.size and view.has_layout_of(out):
        return Sharing.SAME_VIEW
    moved = out.offset + distance - view.offset
    span, out_span = view.span.counted_from(-moved), out.span
    if min(span.end, out_span.end) <= max(span.begin, out_span.begin):
        return Sharing.NONE
    placed = replace(view, offset=view.offset + moved, slot=out.slot)
    return Sharing.SOME if views_overlap(placed, out) else Sharing.NONE


def sharing_among(name: str, placed: Many[View], written: int) -> Many[Sharing]:
    """For arrays whose offsets are addresses. The first few are the list `name`."""
    others = overlaps_among(placed, written)
    for number in range(written):
        if others[number] >= 0:
            raise ValueError(
                f"{name}[{number}] overlaps {name}[{others[number]}]; pass destinations"
                " that share no byte, or make two calls"
            )
    return [Sharing.SOME if other >= 0 else Sharing.NONE for other in others]


def check_limits(name: str, view: View) -> None:
    if view.rank > MAX_RANK:
        raise ValueError(f"{name} has rank {view.rank}; the limit is {MAX_RANK}")
    nbytes = view.dtype.itemsize
    for extent in view.shape:
        nbytes = times(nbytes, max(extent, 1))  # strides are made of all the extents
    if nbytes > MAX_BYTES:
        raise ValueError(
            f"{name} has shape {view.shape} of {view.dtype}, too large to address;"
            f" the limit is 2^{MAX_BYTES.bit_length() - 1} bytes"
        )
    if view.span.nbytes > MAX_BYTES:
        raise ValueError(
            f"{name} has shape {view.shape} and strides {view.strides} in bytes, too"
            f" large to address; the limit is 2^{MAX_BYTES.bit_length() - 1} bytes"
        )


def check_destination(name: str, out: View, result: View) -> None:
    check_matches(name, out, result.shape, result.dtype)
    check_written(name, out)


def check_written(name: str, out: View) -> None:
    check_limits(name, out)
    if overlaps_itself(out):
        raise ValueError(
            f"{name} overlaps itself (shape {out.shape}, strides {out.strides} in"
            " bytes); pass an array whose items are all distinct"
        )


def is_safe_input(view: View, sharing: Sharing) -> bool:
    return (sharing == Sharing.NONE and view.is_aligned) or not view.size


def safe_input(
    program: Program, name: str, view: View, sharing: Sharing, in_place: bool
) -> View:
    """The input or a copy of it: aligned, and apart from the destination.

    With `in_place` the op copes with an input that is the destination, in slot 0.
    """
    if is_safe_input(view, sharing):
        return view
    if not view.is_aligned:
        _check_can_align(program, name, view)
        program.notes.append(f"{name} has unaligned items, so it is copied first")
    elif in_place and sharing == Sharing.SAME_VIEW:
        return replace(view, slot=0)
    elif program.has_scratch:
        program.notes.append(f"{name} overlaps the destination, so it is copied first")
    else:
        raise NotImplementedError(
            f"{name} overlaps the destination; pass a workspace, or copy it to other"
            " memory first"
        )
    # Broadcast axes stay broadcast.
    shape = [view.shape[n] if view.strides[n] else 1 for n in range(view.rank)]
    scratch = program.scratch(shape, view.dtype)
    _copy_bytes(program, scratch, view.with_axes(shape, view.strides))
    return scratch.broadcast_to(view.shape)


def safe_destination(program: Program, name: str, out: View) -> View:
    """`out`, or aligned memory that `deliver` then copies to it."""
    if out.is_aligned or not out.size:
        return out
    _check_can_align(program, name, out)
    program.notes.append("the destination has unaligned items, so it is written last")
    return program.scratch(out.shape, out.dtype)


def deliver(program: Program, out: View, written: View) -> None:
    if written.slot != out.slot:
        _copy_bytes(program, out, written)


def _check_can_align(program: Program, name: str, view: View) -> None:
    if not program.has_scratch:
        raise NotImplementedError(
            f"{name} has items of {view.dtype} that are not aligned to"
            f" {view.dtype.itemsize} bytes; copy them, as uint8, to aligned memory"
        )


def _copy_bytes(program: Program, dst: View, src: View) -> None:
    program.copy(dst.split_items(dtypes.UINT8), src.split_items(dtypes.UINT8))
