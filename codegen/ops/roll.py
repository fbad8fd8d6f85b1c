"""An array shifted along its axes, with what leaves one end entering the other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.many import Many
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.regions import Extension, PadMode, Region
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.axes import UNIT_AXIS, dst_steps, numbered_axes
from codegen.ops.shared.parts import stretch_of


class Roll(Op):
    """`x` shifted by `shift` along `axis`, wrapping around, as `numpy.roll` does.

    Each may be several numbers. With no `axis`, the items move along their C order.
    """

    name = "roll"
    implied_by = "shift"
    options = (
        Option("shift", OptionKind.SIZES, help="Places to move along each axis."),
        Option("axis", OptionKind.SIZES, None, help="By default, x as if flattened."),
    )
    primitives = (Primitive.REGIONS, Primitive.COPY)
    cxx_summary = "Shifts x along some axes, or else as if flattened, and wraps around."
    is_linear = True

    def result(
        self, x: View, shift: tuple[int, ...], axis: tuple[int, ...] | None
    ) -> View:
        if axis is not None:
            _check_rolled_axes(x.rank, shift, axis)
        return View.dense(x.shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        shift: tuple[int, ...],
        axis: tuple[int, ...] | None,
    ) -> None:
        if not x.size:
            return
        if axis is None:
            _roll_in_c_order(program, out, x, _roll_starts([x.size], shift, [0])[0])
        else:
            starts = tuple(_roll_starts(x.shape, shift, axis))
            unused = bytes(x.dtype.itemsize)
            program.extend(out, x, Extension(starts, PadMode.WRAP, unused))

    def reference(
        self, x: NDArray[Any], shift: tuple[int, ...], axis: tuple[int, ...] | None
    ) -> NDArray[Any]:
        return np.roll(x, shift, axis)

    def cases(self) -> Iterator[Case]:
        x = View.dense((5, 6, 7), dtypes.FLOAT32)
        options: dict[str, Any] = {"shift": (2, -15, 2**40), "axis": (0, -1, 0)}
        yield Case("an axis twice", self.name, (x[::-1],), options)
        yield Case("one shift for all", self.name, (x,), {"shift": 1, "axis": (1, 2)})
        options = {"shift": -53}
        yield Case("flattened", self.name, (x,), options)
        yield Case("flattened, of a view", self.name, (x.transpose(),), options)
        yield Case("flattened, into a view", self.name, (x,), options, x[:, ::-1])
        yield Case("empty", self.name, (x[:0],), {"shift": 1, "axis": 0})

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        shift: tuple[int, ...],
        axis: tuple[int, ...] | None,
    ) -> Tensor:
        return context.run(self, grad, shift=tuple(-by for by in shift), axis=axis)

    def batched(
        self,
        context: Context,
        x: Tensor,
        shift: tuple[int, ...],
        axis: tuple[int, ...] | None,
    ) -> Tensor:
        if axis is None:
            rows = x[..., None].flatten(1)
            return context.run(self, rows, shift=shift, axis=(1,)).reshape(x.shape)
        _check_rolled_axes(x.ndim - 1, shift, axis)
        later = tuple(number + (number >= 0) for number in axis)
        return context.run(self, x, shift=shift, axis=later)


def _check_rolled_axes(
    rank: int, shift: tuple[int, ...], axis: tuple[int, ...]
) -> None:
    if len(shift) != len(axis) and len(shift) != 1 and len(axis) != 1:
        raise ValueError(
            f"shift is {shift} and axis is {axis}; pass equally many of both, or one of"
            " either"
        )
    if axis and not rank:
        raise ValueError(f"axis is {axis}, but x has rank 0; pass no axis")
    if any(not -rank <= number < rank for number in axis):
        raise ValueError(
            f"axis is {axis}; with x of rank {rank}, use {-rank} to {rank - 1}"
        )


def _roll_starts(
    shape: Sequence[int], shift: Sequence[int], axis: Sequence[int]
) -> list[int]:
    """The shift along every axis, from 0 to below its extent."""
    starts = [0] * len(shape)
    for entry in range(len(axis) if len(shift) == 1 else len(shift)):
        number, by = axis[entry % len(axis)], shift[entry % len(shift)]
        starts[number] = (starts[number] + by % shape[number]) % shape[number]
    return starts


def _roll_in_c_order(program: Program, out: View, x: View, shift: int) -> None:
    if len(numbered_axes(out)) <= 1:
        program.copy_regions(_rolled_onto_line(out, x, shift))
    elif len(numbered_axes(x)) <= 1:
        back = _rolled_onto_line(x, out, -shift)
        program.copy_regions([Region(pair.src, pair.dst) for pair in back])
    elif program.has_scratch:
        program.notes.append("neither x nor out is one evenly spaced line of items")
        rolled = program.scratch(x.shape, x.dtype)
        program.copy_regions(_rolled_onto_line(rolled, x, shift))
        program.copy(out, rolled)
    else:
        raise NotImplementedError(
            "a roll with no axis needs x or out to be dense in C order; pass such an"
            " array, or a workspace"
        )


def _rolled_onto_line(even: View, x: View, shift: int) -> Many[Region]:
    """From any `x` to a view whose items are evenly spaced.

    The items of x before the one that comes first, and those from it on, are a box for
    each axis: those whose coordinates first differ from its own along that axis.
    """
    line, rest = _in_fewest_axes(even), _in_fewest_axes(x)
    cut, first = -shift % x.size, 0  # the numbers of that item, and of `rest`'s first
    regions: Many[Region] = []
    while True:
        each = rest.size // rest.shape[0]
        at = (cut - first) // each
        is_last = first + at * each == cut
        after = at if is_last else at + 1
        early = _outer_positions(rest, 0, at)
        late = _outer_positions(rest, after, rest.shape[0])
        regions.append(_placed_on_line(line, first + shift, early))
        regions.append(_placed_on_line(line, first + after * each + shift, late))
        if is_last:
            return regions
        first += at * each
        rest = _outer_positions(rest, at, at + 1).axes(1, rest.rank)


def _in_fewest_axes(view: View) -> View:
    """The same items in the same C order, along at least one axis."""
    merged = numbered_axes(view)[::-1]
    axes = merged if merged else (UNIT_AXIS,)
    return view.with_axes([axis.extent for axis in axes], dst_steps(axes))


def _outer_positions(view: View, begin: int, end: int) -> View:
    offset = view.offset + begin * view.strides[0]
    return replace(view, shape=(end - begin, *view.shape[1:]), offset=offset)


def _placed_on_line(line: View, first: int, box: View) -> Region:
    return Region(stretch_of(line, first % line.size, box.shape), box)


OP = Roll()
