"""Sources that are better copied to scratch memory before they are joined or padded.

That is a second pass over them, so it pays only where the first would be far from the
memory's speed, and the destination's runs are too narrow for a launch of their own.
"""

from codegen.ir.many import Many
from codegen.ir.regions import Region
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.layout.planes import find_planes
from codegen.targets.cuda.launch import CudaProgram
from codegen.targets.cuda.regions.base import (
    WIDE_RUN_BYTES,
    repays_a_launch,
    run_bytes_of,
)

# A plane this small stays in L1 while it is read out of order.
SMALL_PLANE_BYTES = 4096


def regions_to_stage(
    program: CudaProgram, regions: Many[Region], sizes: Many[int]
) -> Many[int]:
    """Their numbers, in order. `sizes` has the bytes of each destination."""
    staged: Many[int] = []
    # In a small array, the parts of a sector meet in L2.
    if not program.has_scratch or sum(sizes) <= program.target.cached_bytes:
        return staged
    # A launch reads one dtype, and one for each would write every sector in part.
    first, is_mixed = regions[0], False
    for region in regions:
        if region.dst.slot != first.dst.slot:
            return staged
        is_mixed = is_mixed or region.src.dtype != first.src.dtype
    for number in range(len(regions)):
        part, size = regions[number], sizes[number]
        casts = is_mixed and size > 0 and part.dst.dtype != part.src.dtype
        transposes = repays_a_launch(program, size) and is_large_transpose(
            program, part
        )
        if (casts or transposes) and _has_narrow_runs(part):
            staged.append(number)
    return staged


def _has_narrow_runs(region: Region) -> bool:
    pairing = Pairing.of(region.dst, region.src)
    return pairing.dst_has_gaps and run_bytes_of(pairing) < WIDE_RUN_BYTES


def is_large_transpose(program: CudaProgram, region: Region) -> bool:
    """Whether reading in the destination's order would use little of each sector."""
    dst = region.dst
    if not dst.size or not repays_a_launch(program, dst.nbytes):
        return False
    without_gaps = dst.with_axes(dst.shape, _strides_without_gaps(dst))
    planes = find_planes(Pairing.of(without_gaps, region.src))
    return (
        planes is not None
        and abs(planes.a[0].dst) >= WIDE_RUN_BYTES
        and planes.reuse_bytes > SMALL_PLANE_BYTES
    )


def scratch_like(program: CudaProgram, view: View) -> View:
    """Dense, with its axes in the same order in memory."""
    scratch = program.scratch([view.size], view.dtype)
    return scratch.with_axes(view.shape, _strides_without_gaps(view))


def _strides_without_gaps(view: View) -> list[int]:
    strides, step = [0] * view.rank, view.dtype.itemsize
    for axis in sorted(range(view.rank), key=lambda number: abs(view.strides[number])):
        strides[axis] = step
        step *= view.shape[axis]
    return strides
