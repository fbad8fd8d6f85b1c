"""Layouts for verification cases."""

from collections.abc import Sequence
from dataclasses import replace

from codegen.ir.dtypes import DType
from codegen.ir.view import View


def dense(shape: Sequence[int], dtype: DType, skew: int = 0) -> View:
    """C order, starting `skew` items past an aligned address."""
    return View.dense(shape, dtype, offset=skew * dtype.itemsize)


def padded(shape: Sequence[int], dtype: DType, pad: int = 1, skew: int = 0) -> View:
    """C order with `pad` items after each row and each plane, so that no axes merge."""
    strides, step = [], dtype.itemsize
    for extent in reversed(shape):
        strides.append(step)
        step = step * extent + pad * dtype.itemsize
    return replace(dense(shape, dtype, skew), strides=tuple(reversed(strides)))


def flipped(view: View, *axes: int) -> View:
    chosen = {axis % view.rank for axis in axes}
    return view[
        tuple(slice(None, None, -1 if a in chosen else 1) for a in range(view.rank))
    ]


def stepped(shape: Sequence[int], dtype: DType, step: int) -> View:
    """Every `step`th item of padded rows."""
    wide = padded((*shape[:-1], shape[-1] * abs(step)), dtype)
    return wide[(slice(None),) * (len(shape) - 1) + (slice(None, None, step),)]


def small_extents(count: int) -> tuple[int, ...]:
    """Extents for outer axes, with few items between them however many there are."""
    return ((3, 2) + (2,) * count)[:count]
