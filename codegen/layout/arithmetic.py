"""Counting words, and the alignment that they may have."""

from collections.abc import Sequence

from codegen.ir.dtypes import DType
from codegen.ir.view import ALIGNMENT


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def alignment(values: Sequence[int], widest: int = ALIGNMENT) -> int:
    """The largest power of two, up to `widest`, that divides them all."""
    bits = widest
    for value in values:
        bits |= value
    return bits & -bits


def most_items(dst: DType, src: DType) -> int:
    """As many as one access can move on both sides of a cast."""
    return ALIGNMENT // max(dst.itemsize, src.itemsize)


def slots_in_run(run_bytes: int, word: int, start: int, steps: Sequence[int]) -> int:
    """The most aligned words that a run touches, starting at `start` plus any steps."""
    period = alignment(steps, word)
    worst_misalignment = word - period + start % period
    return ceil_div(worst_misalignment + run_bytes, word)
