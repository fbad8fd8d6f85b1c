"""A strided copy as the fewest loops, in the destination's order."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from codegen.ir.view import Pointer, View

WIDEST_WORD = 8


class Loop(NamedTuple):
    extent: int
    src: int  # the step in the source
    dst: int


ONCE = Loop(1, 0, 0)


@dataclass(frozen=True)
class Nest:
    """Loops from the innermost. No step in the destination is negative."""

    loops: tuple[Loop, ...]
    src: Pointer
    dst: Pointer

    @property
    def size(self) -> int:
        return math.prod(loop.extent for loop in self.loops)

    @property
    def reach(self) -> int:
        """How far apart two offsets on one side can be."""
        return max(
            sum((loop.extent - 1) * abs(loop.src) for loop in self.loops),
            sum((loop.extent - 1) * loop.dst for loop in self.loops),
        )

    def in_units(self, src_bytes: int, dst_bytes: int) -> Self:
        """The same loops, with steps in items instead of bytes."""
        loops = (Loop(n, s // src_bytes, d // dst_bytes) for n, s, d in self.loops)
        return replace(self, loops=tuple(loops))


def item_nest(dst: View, src: View) -> Nest:
    """Loops over the items of two views of one shape, with steps in items."""
    return _merged(dst, src, ()).in_units(src.dtype.itemsize, dst.dtype.itemsize)


def byte_nest(dst: View, src: View) -> Nest:
    """Loops over bytes. The first is the longest run that is contiguous in both."""
    return _merged(dst, src, (Loop(dst.dtype.itemsize, 1, 1),))


def word_nest(nest: Nest) -> tuple[int, Nest]:
    """The widest word that a byte nest can move in, and its loops over such words."""
    run, *outer = nest.loops
    steps = (step for loop in outer for step in (loop.src, loop.dst))
    word = math.gcd(WIDEST_WORD, run.extent, nest.src.offset, nest.dst.offset, *steps)
    if run.extent > word or not outer:
        outer.insert(0, Loop(run.extent // word, word, word))
    return word, replace(nest, loops=tuple(outer)).in_units(word, word)


def single_step(shape: Sequence[int], strides: Sequence[int]) -> int | None:
    """The one stride that walks these axes in C order; None if there is none."""
    axes = zip(reversed(shape), reversed(strides), strict=True)
    loops = _merge(Loop(extent, stride, 0) for extent, stride in axes if extent > 1)
    return None if len(loops) > 1 else (*loops, ONCE)[0].src


def is_dense(view: View) -> bool:
    """Whether the items lie side by side in C order."""
    step = single_step(view.shape, view.strides)
    return view.size <= 1 or step == view.dtype.itemsize


def _merged(dst: View, src: View, inner: tuple[Loop, ...]) -> Nest:
    loops, src_offset, dst_offset = [], src.offset, dst.offset
    for loop in map(Loop, dst.shape, src.strides, dst.strides):
        if loop.dst < 0:  # walk the axis from its other end
            src_offset += (loop.extent - 1) * loop.src
            dst_offset += (loop.extent - 1) * loop.dst
            loop = Loop(loop.extent, -loop.src, -loop.dst)
        if loop.extent > 1:
            loops.append(loop)
    merged = _merge((*inner, *sorted(loops, key=lambda loop: loop.dst))) or (ONCE,)
    return Nest(merged, Pointer(src.slot, src_offset), Pointer(dst.slot, dst_offset))


def _merge(loops: Iterable[Loop]) -> tuple[Loop, ...]:
    merged: list[Loop] = []
    for loop in loops:
        extent, src, dst = merged[-1] if merged else ONCE
        if merged and (loop.src, loop.dst) == (extent * src, extent * dst):
            merged[-1] = Loop(extent * loop.extent, src, dst)
        else:
            merged.append(loop)
    return tuple(merged)
