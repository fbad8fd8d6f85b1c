"""The gradient of a pad whose borders show items of x."""

from collections.abc import Sequence
from typing import Any

from codegen.ir.derivatives import Context, Tensor
from codegen.ir.regions import PadMode
from codegen.ops.shared.tensors import dtype_of_sums


def folded_borders(
    context: Context,
    grad: Tensor,
    shape: Sequence[Any],
    starts: Sequence[int],
    mode: PadMode,
) -> Tensor:
    """The part of `grad` where x lies, with the borders added to the items they show.

    There is one copy of the whole; the rest of the work is on the borders alone.
    """
    sums = grad.to(dtype_of_sums(context, grad.dtype), copy=True)
    for axis, (length, start) in enumerate(zip(shape, starts, strict=True)):
        whole = sums.movedim(axis, 0)
        inside, before = whole[start : start + length], whole[:start]
        if before.shape[0]:
            _add_border(context, inside, before.flip(0), mode, is_after=False)
        if whole.shape[0] > start + length:
            _add_border(context, inside, whole[start + length :], mode, is_after=True)
        sums = inside.movedim(0, axis)
    return sums


def _add_border(
    context: Context, inside: Tensor, border: Tensor, mode: PadMode, is_after: bool
) -> None:
    """Along axis 0, on which `border` leads away from one end of `inside`."""
    length = inside.shape[0]

    def add(items: Tensor, skipped: int, from_last: bool) -> None:
        """Going inwards from an end of `inside`."""
        count = items.shape[0]
        first = length - skipped - count if from_last else skipped
        inside.narrow(0, first, count).add_(items.flip(0) if from_last else items)

    if mode == PadMode.EDGE or length == 1:
        add(border.sum(0, keepdim=True), 0, is_after)
    elif mode == PadMode.WRAP:
        add(_one_period(context, border, length), 0, not is_after)
    else:
        skipped = int(mode == PadMode.REFLECT)  # the item at which it turns
        way = length - skipped
        border = _one_period(context, border, 2 * way)
        if border.shape[0] > way:
            add(border[way:], skipped, not is_after)
            border = border[:way]
        add(border, skipped, is_after)


def _one_period(context: Context, border: Tensor, period: Any) -> Tensor:
    """The sum of its periods, if it has more than one."""
    if border.shape[0] <= period:
        return border
    zeros = border.new_zeros(-border.shape[0] % period, *border.shape[1:])
    return context.torch.cat([border, zeros]).unflatten(0, (-1, period)).sum(0)
