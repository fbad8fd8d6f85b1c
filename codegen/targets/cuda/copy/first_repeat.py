"""Where a costly layout is broadcast, rearrange it once and copy the result."""

import math
from collections.abc import Sequence
from dataclasses import replace

from codegen.layout.axes import (
    UNIT_AXIS,
    Axis,
    Pairing,
)
from codegen.targets.cuda.copy.base import COPIES, CopyJob
from codegen.targets.cuda.copy.select import try_copy
from codegen.targets.cuda.copy.transpose import is_cheap_transpose
from codegen.targets.cuda.launch import (
    CudaProgram,
)

# From this many repeats, copying the first costs less than rearranging each.
MIN_REPEATS = 12


@COPIES.at(40)
def plan_from_first_repeat(program: CudaProgram, job: CopyJob) -> bool:
    pairing = job.pairing
    repeats = [n for n in range(1, len(pairing.axes)) if pairing.axes[n].repeats]
    if not repeats or (pairing.has_contiguous_rows and not pairing.converts):
        return False
    pays = (
        math.prod(pairing.axes[n].extent for n in repeats) >= MIN_REPEATS
        # It takes more launches.
        and pairing.dst_bytes >= 256 * program.target.tuned_from_bytes
        and pairing.axes[0].extent * pairing.dst_size >= 64
        and not is_cheap_transpose(job)
    )
    if not program.target.prefers("first_repeat", pays):
        return False
    mark = program.mark()
    if _copy_in_stages(program, pairing, repeats):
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
