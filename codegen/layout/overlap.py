"""Whether views share bytes. Exact, and cheap for the layouts that slicing gives."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div

# The general problem is NP-hard; beyond this effort the answer is "assume so".
MAX_WORK = 200_000


class Term(NamedTuple):
    """Up to `steps` steps of `stride` bytes."""

    stride: int
    steps: int
    reach_below: int = 0  # of all smaller strides together
    divisor: int = 0  # of this stride and all smaller ones


def views_overlap(first: View, second: View) -> bool:
    """For two views whose offsets count from the same address. True when in doubt."""
    if not first.size or not second.size:
        return False
    one, other = first.span, second.span
    if one.end <= other.begin or other.end <= one.begin:
        return False
    # Steps up from one's lowest byte must meet steps down from the other's highest.
    distance = other.end - 1 - one.begin
    within_items = first.dtype.itemsize + second.dtype.itemsize - 2
    terms = _combined(_terms_of(first) + _terms_of(second))
    return _search(terms, len(terms), distance - within_items, distance, MAX_WORK) < 0


def overlaps_itself(view: View) -> bool:
    """Whether two items of the view share a byte. True when in doubt."""
    if not view.size:
        return False
    moving = [axis for axis in range(view.rank) if view.shape[axis] > 1]
    order = sorted(moving, key=lambda number: abs(view.strides[number]))
    if _is_nested(view, order):
        return False
    inner = view.with_axes([], [])
    for axis in order:
        extent, stride = view.shape[axis], view.strides[axis]
        # Moving both items alike keeps them overlapping, so on the last axis where they
        # differ one may be put at coordinate 0.
        others = inner.with_axes((*inner.shape, extent - 1), (*inner.strides, stride))
        if views_overlap(inner, replace(others, offset=inner.offset + stride)):
            return True
        inner = inner.with_axes((*inner.shape, extent), others.strides)
    return False


def _is_nested(view: View, order: Sequence[int]) -> bool:
    """Whether each axis steps over all that the ones before it reach, as is usual."""
    reach = view.dtype.itemsize
    for axis in order:
        if abs(view.strides[axis]) < reach:
            return False
        reach += abs(view.strides[axis]) * (view.shape[axis] - 1)
    return True


def _terms_of(view: View) -> list[Term]:
    return [
        Term(abs(view.strides[axis]), view.shape[axis] - 1)
        for axis in range(view.rank)
        if view.shape[axis] > 1 and view.strides[axis]
    ]


def _combined(terms: Sequence[Term]) -> list[Term]:
    """One term for each stride, from the smallest."""
    combined: list[Term] = []
    reach, divisor = 0, 0
    for term in sorted(terms, key=lambda other: other.stride):
        divisor = math.gcd(divisor, term.stride)
        if combined and combined[-1].stride == term.stride:
            last = combined[-1]
            combined[-1] = Term(
                last.stride, last.steps + term.steps, last.reach_below, divisor
            )
        else:
            combined.append(Term(term.stride, term.steps, reach, divisor))
        reach += term.stride * term.steps
    return combined


def _search(terms: Sequence[Term], used: int, low: int, high: int, work: int) -> int:
    """Look for steps along the first `used` terms that add up to `low` to `high`.

    Returns the work that is left, or -1 if there are such steps or the work ran out.
    """
    if high < 0:
        return work
    if low <= 0 or work == 0:
        return -1
    if not used:
        return work - 1
    term = terms[used - 1]
    if high - high % term.divisor < low:
        return work - 1
    work -= 1
    fewest = max(0, ceil_div(low - term.reach_below, term.stride))
    for steps in range(fewest, min(term.steps, high // term.stride) + 1):
        taken = steps * term.stride
        work = _search(terms, used - 1, low - taken, high - taken, work)
        if work < 0:
            break
    return work
