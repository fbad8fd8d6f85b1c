"""How much of the source a stretch of a copy touches."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import Axis, Pairing


class Touched(NamedTuple):
    items: int  # that it is of
    nbytes: int  # in whole granules, on average over the places where it may start
    runs: int  # that those make


class SourceStep(NamedTuple):
    step: int
    extent: int


def touched_by(
    pairing: Pairing, walk: Sequence[Axis], items: int, granule: int
) -> Touched:
    """Of about so many items in the order of `walk`. A granule is a sector, or more."""
    taken, start_bits = 1, pairing.src.offset
    strides: list[SourceStep] = []
    for axis in walk:
        extent = min(axis.extent, ceil_div(items, taken)) if taken < items else 1
        taken *= extent
        if axis.src < 0:
            start_bits += (extent - 1) * axis.src
        if extent > 1 and axis.src:
            strides.append(SourceStep(abs(axis.src), extent))
    run, runs = pairing.src_size, 1
    for stride in sorted(strides, key=lambda each: each.step):
        if runs == 1 and stride.step < run + granule:
            run += (stride.extent - 1) * stride.step
        else:
            runs *= stride.extent
    for axis in walk:
        start_bits |= axis.src if abs(axis.src) >= run else 0
    aligned = alignment([start_bits], granule)
    run_bytes = run + (-run & (aligned - 1)) + granule - aligned
    return Touched(taken, runs * run_bytes, runs)
