"""Whether a report of a bad index or offset says where it is and what it holds."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codegen.ir.indexing import IndexForm, Negative
from codegen.ir.op import Indexing, Op
from codegen.ir.steps import IN_OFFSETS
from codegen.ops.segment_reduce import SegmentReduce
from codegen.runtime.faults import Fault


class _Bad(NamedTuple):
    """The bad numbers of one array."""

    name: str
    numbers: NDArray[Any]
    positions: list[int]  # in C order
    extents: Sequence[int]  # of the axes that a tuple indexes
    first_axis: int = 0
    origin: int = 0  # what a record adds to a position


def is_right_report(
    report: IndexError | Fault,
    op: Op,
    arrays: Sequence[Any],
    options: Mapping[str, Any],
) -> bool:
    """An error names the first. A record names any one, and where the first is."""
    if isinstance(op, SegmentReduce):
        found = _in_segments(arrays[0], arrays[1], arrays[2], options["negative"])
    elif indexing := op.indexing(*arrays, **options):
        found = [_in_indices(indexing)]
    else:
        return True
    bad = [(array, position) for array in found for position in array.positions]
    if not bad:
        return False
    first, first_position = bad[0]
    if isinstance(report, IndexError):
        at = [int(n) for n in np.unravel_index(first_position, first.numbers.shape)]
        value = first.numbers.flat[first_position]
        return str(report).startswith(f"{first.name}{at or ''} is {value},")
    earliest = ~(first.origin + first_position) % 2**64
    return any(
        report == _record(array, position, earliest)
        for array, position in bad
        if array.origin + position == report.position
    )


def _record(bad: _Bad, position: int, earliest: int) -> Fault:
    depth = position % len(bad.extents)
    return Fault(
        seen=1,
        position=bad.origin + position,
        bits=int(bad.numbers.flat[position]) % 2**64,
        is_signed=bad.numbers.dtype.kind == "i",
        axis=bad.first_axis + depth,
        extent=bad.extents[depth],
        earliest=earliest,
    )


def _in_indices(indexing: Indexing) -> _Bad:
    x, indices, first_axis, form, negative = indexing
    first_axis += x.ndim if first_axis < 0 else 0
    depth = indices.shape[-1] if form == IndexForm.TUPLES else 1
    extents = x.shape[first_axis : first_axis + depth]
    below = (indices < -np.array(extents)) & (negative != Negative.SKIP)
    positions = np.flatnonzero(below | (indices >= np.array(extents))).tolist()
    return _Bad("indices", indices, positions, extents, first_axis)


def _in_segments(
    x: NDArray[Any],
    offsets: NDArray[Any],
    indices: NDArray[Any] | None,
    negative: Negative,
) -> list[_Bad]:
    """Indices come first, but only those in a segment whose offsets are good."""
    picks = np.arange(len(x)) if indices is None else indices
    ends, entries = offsets.tolist(), len(picks)
    is_read = np.zeros(entries, bool)
    for begin, end in pairwise(ends):
        if 0 <= begin <= end <= entries:
            is_read[begin:end] = True
    bad = _in_indices(Indexing(x, picks, 0, IndexForm.ITEMS, negative))
    pairs = enumerate(pairwise([0, *ends]))
    out_of_order = [n for n, (last, end) in pairs if not max(last, 0) <= end <= entries]
    return [
        bad._replace(positions=[n for n in bad.positions if is_read[n]]),
        _Bad("offsets", offsets, out_of_order, [entries], origin=IN_OFFSETS),
    ]
