"""Where a costly layout is broadcast, rearrange it once and copy the result."""

import math
from collections.abc import Sequence
from dataclasses import replace

from codegen.layout.axes import (
    UNIT_AXIS,
    Axis,
    Pairing,
)
from codegen.targets.cuda.copy.base import CopyJob, add_strategy
from codegen.targets.cuda.copy.costs import LOT_BYTES, Offer, Prices, Traffic, Work
from codegen.targets.cuda.copy.select import try_copy
from codegen.targets.cuda.launch import CudaProgram

# With this many repeats, the time that the first takes hardly shows.
MIN_REPEATS = 12
MIN_REPEATED_ROW_BYTES = 64  # so that the others are plain copies
FIRST_REPEAT_PRICES = Prices(step=0, item=0, axis=0, fragment=0, pace=105, start=12000)


def _repeating_axes(pairing: Pairing) -> list[int]:
    return [n for n in range(1, len(pairing.axes)) if pairing.axes[n].repeats]


def _offer_first_repeat(program: CudaProgram, job: CopyJob) -> Offer | None:
    pairing, inner = job.pairing, job.pairing.axes[0]
    if pairing.has_contiguous_rows and not pairing.converts:
        return None
    repeats = math.prod(pairing.axes[n].extent for n in _repeating_axes(pairing))
    is_worth_it = (
        repeats >= MIN_REPEATS and inner.extent * inner.dst >= MIN_REPEATED_ROW_BYTES
    )
    if repeats == 1 or not program.target.prefers("stages", is_worth_it):
        return None
    traffic = Traffic(lines=0, sectors=0, dram_bytes=2 * LOT_BYTES // repeats)
    return Offer("first_repeat", FIRST_REPEAT_PRICES, Work(steps=0), traffic)


def _plan_first_repeat(program: CudaProgram, job: CopyJob) -> bool:
    mark = program.mark()
    if _copy_in_stages(program, job.pairing, _repeating_axes(job.pairing)):
        return True
    program.rewind(mark)
    return False


def _copy_in_stages(
    program: CudaProgram, pairing: Pairing, repeats: Sequence[int]
) -> bool:
    first = list(pairing.axes)
    for number in repeats:
        first[number] = UNIT_AXIS
    if not try_copy(program, replace(pairing, axes=tuple(first)).simplified()):
        return False
    # What is done so far is the source of the other repeats along one more axis.
    dtype = pairing.dst_type
    done = [Axis(axis.extent, axis.dst, axis.dst) for axis in first]
    for number in repeats:
        repeat = pairing.axes[number]
        done[number] = Axis(repeat.extent - 1, 0, repeat.dst)
        second = pairing.dst.advanced(repeat.dst)
        rest = Pairing(dtype, dtype, second, pairing.dst, tuple(done))
        if not try_copy(program, rest.simplified()):
            return False
        done[number] = repeat
    return True


add_strategy(85, _offer_first_repeat, _plan_first_repeat)
