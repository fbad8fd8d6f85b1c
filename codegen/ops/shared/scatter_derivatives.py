"""The derivatives of the scatters, whichever form their indices have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from codegen.ir.derivatives import Context, Tensor
from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Reduction,
    Selection,
    indexed_axis,
    selected_shape,
)
from codegen.ir.op import Op
from codegen.ir.view import View
from codegen.ops.shared.tensors import dtype_of_sums, quiet, real_dtype

# The gather of each form, and the scatter that is its inverse.
_OPS = {
    IndexForm.TUPLES: ("gather_nd", "scatter_nd"),
    IndexForm.SLICES: ("take", "index_reduce"),
    IndexForm.ITEMS: ("take_along_axis", "put_along_axis"),
}


def outline(tensor: Tensor) -> View:
    """Its shape and dtype, for the rules that validate a call."""
    return View(tuple(tensor.shape), (0,) * tensor.ndim, as_dtype(tensor.dtype))


def stretched(tensor: Tensor, shape: Sequence[int], name: str) -> Tensor:
    outline(tensor).broadcast_to(shape, name)  # for the usual message
    return tensor.reshape(tensor.shape[max(tensor.ndim - len(shape), 0) :]).expand(
        shape
    )


@dataclass(frozen=True)
class _Call:
    """One scatter. Its methods move other tensors through the same indices."""

    context: Context
    form: IndexForm
    x: Tensor
    indices: Tensor
    updates: Tensor
    scale: Any = None
    axis: int = 0
    reduce: Reduction = Reduction.ADD
    include_self: bool = True
    bounds: Bounds = Bounds.RAISE
    negative: Negative = Negative.WRAP
    deterministic: bool = False

    @property
    def first_axis(self) -> int:
        is_tuples = self.form == IndexForm.TUPLES
        return 0 if is_tuples else indexed_axis(outline(self.x), self.axis)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of all that is selected."""
        selection = Selection(
            outline(self.indices),
            self.form,
            self.first_axis,
            self.bounds,
            self.negative,
        )
        return selected_shape(outline(self.x), selection)

    @property
    def around(self) -> tuple[int, int]:
        """How many axes of a selected slice come before the indexed ones, and after."""
        if self.form == IndexForm.ITEMS:
            return 0, 0
        depth = self.indices.shape[-1] if self.form == IndexForm.TUPLES else 1
        return self.first_axis, self.x.ndim - self.first_axis - depth

    def per_slice(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The shape of x or of the selection, with one item for each slice."""
        before, after = self.around
        return (1,) * before + tuple(shape[before : len(shape) - after]) + (1,) * after

    @property
    def where(self) -> dict[str, Any]:
        along = {} if self.form == IndexForm.TUPLES else {"axis": self.axis}
        return {"bounds": quiet(self.bounds), "negative": self.negative.value, **along}

    def take(self, tensor: Tensor) -> Tensor:
        return self.context.run(_OPS[self.form][0], tensor, self.indices, **self.where)

    def put(self, tensor: Tensor, updates: Tensor, reduce: str, **how: Any) -> Tensor:
        name, options = _OPS[self.form][1], {"reduce": reduce, **self.where, **how}
        return self.context.run(name, tensor, self.indices, updates, **options)

    def put_on_zeros(
        self, shape: Sequence[int], updates: Tensor, reduce: str
    ) -> Tensor:
        name, options = _OPS[self.form][1], {"reduce": reduce, **self.where}
        inputs = self.indices, updates
        return self.context.run_on_zeros(name, shape, updates.dtype, *inputs, **options)

    def counts(self) -> Tensor:
        """The updates of each slice of x."""
        one = self.indices.new_ones((), dtype=self.context.torch.int64)
        return self.put_on_zeros(self.per_slice(self.x.shape), one, "add")

    def found(self) -> Tensor:
        """Whether each index selects a slice."""
        yes = self.indices.new_ones((), dtype=self.context.torch.bool)
        return self.take(yes.expand(self.per_slice(self.x.shape)))

    def last_duplicates(self) -> tuple[Tensor, Tensor]:
        """Each selected slice's number, and that of the last one in the same place."""
        rows, arange = self.per_slice(self.shape), self.context.torch.arange
        own = arange(math.prod(rows), device=self.indices.device).reshape(rows)
        return own, self.take(
            self.put_on_zeros(self.per_slice(self.x.shape), own, "max")
        )

    def as_last_duplicates(self, tensor: Tensor, name: str, last: Tensor) -> Tensor:
        shape, (before, after) = self.shape, self.around
        end = len(shape) - after
        rows = stretched(tensor, shape, name).reshape(
            *shape[:before], last.numel(), *shape[end:]
        )
        last = last.reshape(shape[before:end])
        return self.context.run("take", rows, last, axis=before, bounds="drop")

    def winners(self) -> tuple[Tensor, Tensor, Tensor]:
        """Which items of x and which updates gave a min or a max, and how many tie."""
        torch, result = self.context.torch, self.context.result.detach()
        values = stretched(self.updates.detach(), self.shape, "updates")
        if self.scale is not None or values.dtype != result.dtype:
            scale = self.scale.detach() if torch.is_tensor(self.scale) else self.scale
            values = self.context.run(
                "contiguous", values, scale=scale, dtype=result.dtype
            )
        # A NaN wins.
        of_updates = (values == self.take(result)) | values.isnan()
        ties = self.put_on_zeros(self.x.shape, of_updates.to(torch.int32), "add")
        of_x = (self.x == result) | self.x.isnan() if self.include_self else ties == 0
        return of_x, of_updates, ties + of_x

    def widened(self, tensor: Tensor) -> Tensor:
        return tensor.to(dtype_of_sums(self.context, tensor.dtype))

    def times(self, tensor: Tensor, factor: Any) -> Tensor:
        """In the precision in which the call scales."""
        torch = self.context.torch
        real = real_dtype(self.context, self.x.dtype, self.updates.dtype)
        return tensor.to(real) * (
            factor.to(real) if torch.is_tensor(factor) else factor
        )


class ScatterOp(Op):
    """Its inputs are x, indices, updates and perhaps scale."""

    form: ClassVar[IndexForm]
    in_place = True
    gradient_reads: ClassVar[tuple[str, ...]] = ("indices",)

    def before_gradient(
        self, context: Context, *inputs: Any, **options: Any
    ) -> Sequence[Any]:
        """Duplicates of "set" are made to agree, so that the last is known to win.

        `deterministic` would do too, but its sort costs more than this.
        """
        call = _Call(context, self.form, *inputs, **options)
        if call.reduce == Reduction.MUL:
            context.refuse("reduce='mul'")
        if call.reduce in (Reduction.MIN, Reduction.MAX):
            context.keep("updates", "result", *["x"] * call.include_self)
        if context.needs("scale"):
            context.keep("updates")
        is_raced = call.reduce == Reduction.SET and not call.deterministic
        if not (is_raced and (context.needs("updates") or context.needs("scale"))):
            return inputs
        _, last = call.last_duplicates()
        updates, scale = (
            call.as_last_duplicates(call.updates, "updates", last),
            call.scale,
        )
        if getattr(scale, "ndim", 0):
            scale = call.as_last_duplicates(scale, "scale", last)
        return (call.x, call.indices, updates, scale)[: len(inputs)]

    def gradient(
        self, context: Context, grad: Tensor, *inputs: Any, **options: Any
    ) -> tuple[Tensor, ...]:
        call = _Call(context, self.form, *inputs, **options)
        to_x, to_targets, won = _split_gradient(call, grad)
        to_updates = to_scale = None
        if context.needs("updates") or context.needs("scale"):
            to_updates = call.take(to_targets)
            if grad.itemsize == 1:  # PyTorch does no arithmetic in float8
                to_updates = call.widened(to_updates)
            if call.reduce == Reduction.SET:
                own, last = call.last_duplicates()
                won = own == last
            if call.scale is not None:
                # What is padding may hold anything, even a NaN.
                won = call.found() if won is None else won & call.found()
                if context.needs("scale"):
                    to_scale = call.times(to_updates, call.updates).where(won, 0)
                to_updates = call.times(to_updates, call.scale)
            if won is not None:
                to_updates = to_updates.where(won, 0)
        return (to_x, None, to_updates, to_scale)[: len(inputs)]

    def tangent(
        self, context: Context, tangents: Sequence[Any], *inputs: Any, **options: Any
    ) -> Tensor:
        call = _Call(context, self.form, *inputs, **options)
        of_x, _, of_updates, *of_scale = tangents
        if call.scale is not None:
            of_updates = call.times(of_updates, call.scale)
        if context.needs("scale"):
            of_updates = of_updates + call.times(of_scale[0], call.updates)
        how = {"deterministic": call.deterministic}
        if call.reduce not in (Reduction.MIN, Reduction.MAX):
            how["include_self"] = call.include_self
            return call.put(of_x, of_updates, call.reduce.value, **how)
        x_won, updates_won, ties = call.winners()
        kept = call.widened(of_x).where(x_won, 0)
        total = call.put(kept, of_updates.where(updates_won, 0), "add", **how)
        return (total / ties).to(of_x.dtype)


def _split_gradient(call: _Call, grad: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
    """That of x; that of any update, at its target; and, if not all, which get it."""
    if call.reduce in (Reduction.MIN, Reduction.MAX):
        x_won, updates_won, ties = call.winners()
        share = call.widened(grad) / ties
        return share.where(x_won, 0), share, updates_won
    if call.reduce == Reduction.MEAN:
        counts = call.counts()
        share = call.widened(grad) / (counts + int(call.include_self)).clamp(min=1)
        return share if call.include_self else grad.where(counts == 0, 0), share, None
    is_replaced = call.reduce == Reduction.SET or not call.include_self
    if is_replaced and call.context.needs("x"):
        return call.put(grad, grad.new_zeros(()), "set"), grad, None
    return grad, grad, None
