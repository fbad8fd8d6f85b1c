"""An array extended past its ends."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.derivatives import Context, Tensor
from codegen.ir.op import Op
from codegen.ir.options import Option, OptionKind
from codegen.ir.program import Program
from codegen.ir.regions import Extension, PadMode
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.borders import folded_borders
from codegen.ops.shared.items import as_item
from codegen.ops.shared.parts import plus


class Pad(Op):
    """`x` with borders of `pad_width` before and after each axis, as `numpy.pad` does.

    `mode` is "constant", "edge", "reflect", "symmetric" or "wrap". Only the first reads
    `constant_values`, which is one number.
    """

    name = "pad"
    implied_by = "pad_width"
    options = (
        Option("pad_width", OptionKind.PAIRS, help="Items before and after each axis."),
        Option(
            "mode",
            OptionKind.CHOICE,
            "constant",
            choices=PadMode,
            help="What the borders hold.",
        ),
        Option(
            "constant_values",
            OptionKind.ITEM,
            0,
            by_name_only=True,
            help="The value of constant borders.",
        ),
    )
    primitives = (Primitive.REGIONS, Primitive.COPY, Primitive.FILL)
    cxx_summary = "Extends x by a pair of widths for each axis, or by one pair for all."

    def result(
        self, x: View, pad_width: tuple[int, ...], mode: PadMode, constant_values: bytes
    ) -> View:
        widths = _widths_for_each_axis(pad_width, x.rank)
        shape = list(x.shape)
        for axis in range(x.rank):
            added = plus(widths[2 * axis], widths[2 * axis + 1])
            if mode != PadMode.CONSTANT and shape[axis] == 0 and added > 0:
                raise ValueError(
                    f"x has shape {x.shape}, so mode {mode} has nothing to continue"
                    f" along axis {axis}; use mode constant, or no pad_width there"
                )
            shape[axis] = plus(shape[axis], added)
        return View.dense(shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        pad_width: tuple[int, ...],
        mode: PadMode,
        constant_values: bytes,
    ) -> None:
        widths = _widths_for_each_axis(pad_width, x.rank)
        starts = tuple(widths[2 * axis] for axis in range(x.rank))
        if x.size:
            program.extend(out, x, Extension(starts, mode, constant_values))
        else:
            program.fill(out, constant_values)

    def reference(
        self,
        x: NDArray[Any],
        pad_width: tuple[int, ...],
        mode: PadMode,
        constant_values: Any,
    ) -> NDArray[Any]:
        if not x.ndim:
            return x
        # NumPy pads the items' numbers, so that no value is converted on the way.
        constant = as_item("constant_values", constant_values, dtypes.as_dtype(x.dtype))
        items = np.concatenate([np.frombuffer(constant, x.dtype), x.ravel()])
        numbers = np.arange(1, x.size + 1).reshape(x.shape)
        spelled: Any = mode.value
        shown = np.pad(numbers, np.reshape(pad_width, (-1, 2)), spelled)
        return np.asarray(items[shown])

    def cases(self) -> Iterator[Case]:
        x = View.dense((3, 1, 4), dtypes.FLOAT32)[::-1]
        for mode in PadMode:
            widths = (1, 0), (2, 1), (9, 14)
            options = {"pad_width": widths, "mode": mode, "constant_values": -1.5}
            yield Case(f"{mode}, wider than x", self.name, (x,), options)
        options = {"pad_width": 2, "constant_values": 7}
        yield Case("nothing but borders", self.name, (x[:0],), options)
        yield Case("no borders", self.name, (x,), {"pad_width": 0, "mode": "edge"})

    def gradient(
        self,
        context: Context,
        grad: Tensor,
        x: Tensor,
        pad_width: tuple[int, ...],
        mode: PadMode,
        **_: Any,
    ) -> Tensor:
        starts = _widths_for_each_axis(pad_width, x.ndim)[::2]
        if mode != PadMode.CONSTANT:
            return folded_borders(context, grad, x.shape, starts, mode)
        for axis, start in enumerate(starts):
            grad = grad.narrow(axis, start, x.shape[axis])
        return grad

    def tangent(
        self, context: Context, tangents: tuple[Tensor], x: Tensor, **options: Any
    ) -> Tensor:
        return context.run(self, *tangents, **options | {"constant_values": 0})

    def batched(
        self, context: Context, x: Tensor, pad_width: tuple[int, ...], **options: Any
    ) -> Tensor:
        widths = (0, 0, *_widths_for_each_axis(pad_width, x.ndim - 1))
        return context.run(self, x, pad_width=widths, **options)


def _widths_for_each_axis(pad_width: tuple[int, ...], rank: int) -> tuple[int, ...]:
    if len(pad_width) not in (2, 2 * rank):
        raise ValueError(
            f"pad_width has the {len(pad_width)} widths {pad_width}; pass a number, one"
            f" pair, or a pair for each of the {rank} axes of x"
        )
    if any(width < 0 for width in pad_width):
        raise ValueError(
            f"pad_width has the widths {pad_width}; use 0 or more, and a slice to crop"
        )
    return pad_width * rank if len(pad_width) == 2 else pad_width


OP = Pad()
