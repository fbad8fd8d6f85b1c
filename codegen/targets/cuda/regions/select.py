"""Which strategies serve many regions."""

from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.many import Many
from codegen.ir.regions import Region
from codegen.ir.target import Primitive
from codegen.layout.arithmetic import most_items
from codegen.layout.axes import Pairing
from codegen.layout.joins import continues_along, find_join, joining_axis
from codegen.layout.planes import find_planes
from codegen.targets.cuda.copy.select import plan_copy
from codegen.targets.cuda.launch import LIMIT_32, CudaProgram, check_served
from codegen.targets.cuda.regions.base import (
    WIDE_RUN_BYTES,
    repays_a_launch,
    run_bytes_of,
)
from codegen.targets.cuda.regions.boxes import plan_boxes
from codegen.targets.cuda.regions.flat import is_flat, plan_flat
from codegen.targets.cuda.regions.joined import plan_joined
from codegen.targets.cuda.regions.staging import regions_to_stage, scratch_like

# A sector that is split at each end of such a run costs less than narrow loads do.
LONG_RUN_BYTES = 4096


class RegionKind(NamedTuple):
    """Regions of one kind share a kernel."""

    dst: DType  # bytes on both sides, unless they cast
    src: DType
    word: int  # 0 if they are flat


def plan_regions(program: CudaProgram, regions: Many[Region]) -> None:
    sizes = [region.dst.nbytes for region in regions]
    staged = regions_to_stage(program, regions, sizes)
    if not staged:
        _plan_as_given(program, regions, sizes)
        return
    program.notes.append(f"{len(staged)} narrow parts are cast or transposed first")
    first: Many[Region] = []
    second = list(regions)
    for number in staged:
        region = regions[number]
        scratch = scratch_like(program, region.dst)
        first.append(Region(scratch, region.src))
        second[number] = Region(region.dst, scratch)
    _plan_as_given(program, first, [sizes[number] for number in staged])
    _plan_as_given(program, second, sizes)


def _plan_as_given(
    program: CudaProgram, regions: Many[Region], sizes: Many[int]
) -> None:
    shared: Many[int] = []
    for number in range(len(regions)):
        region = regions[number]
        if not sizes[number]:
            continue
        if region.dst.dtype == region.src.dtype:
            check_served(program, Primitive.REGIONS, region.dst.dtype)
        if repays_a_launch(program, sizes[number]) and _is_better_alone(region):
            plan_copy(program, region.dst, region.src)
        else:
            shared.append(number)
    _plan_apart(program, regions, _plan_joins(program, regions, shared))


def _is_better_alone(region: Region) -> bool:
    """Whether a tuned copy gains more than it loses by the sectors that it splits."""
    pairing = Pairing.of(region.dst, region.src)
    run_bytes = run_bytes_of(pairing)
    if is_flat(pairing) or run_bytes < WIDE_RUN_BYTES:
        return False
    if find_planes(pairing) is not None:
        return True
    return run_bytes >= LONG_RUN_BYTES and not _has_widest_words(pairing)


def _has_widest_words(pairing: Pairing) -> bool:
    return pairing.vec_size() == most_items(pairing.dst_type, pairing.src_type)


def _plan_joins(
    program: CudaProgram, regions: Many[Region], numbers: Many[int]
) -> Many[int]:
    """Returns the regions that are left."""
    left: Many[int] = []
    first = 0
    while first < len(numbers):
        stop, axis = first + 1, -1
        if stop < len(numbers):
            axis = joining_axis(regions[numbers[first]], regions[numbers[stop]])
        while (
            axis >= 0
            and stop < len(numbers)
            and continues_along(
                regions[numbers[stop - 1]], regions[numbers[stop]], axis
            )
        ):
            stop += 1
        parts = numbers[first:stop]
        join = find_join(regions, parts, axis) if axis >= 0 else None
        if join is None or not plan_joined(program, regions, parts, join):
            for part in parts:
                left.append(part)
        first = stop
    return left


def _plan_apart(
    program: CudaProgram, regions: Many[Region], numbers: Many[int]
) -> None:
    """Each block takes a piece of one region."""
    pairings: Many[Pairing] = []
    kinds: Many[RegionKind] = []
    owners: Many[int] = []
    pending: Many[int] = []
    for number in numbers:
        region = regions[number]
        pairing = Pairing.of(region.dst, region.src)
        if _can_share(program, pairing):
            pending.append(len(pairings))
            pairings.append(pairing)
            kinds.append(_kind_of_region(pairing))
            owners.append(number)
        else:
            plan_copy(program, region.dst, region.src)
    while pending:
        kind = kinds[pending[0]]
        group = [each for each in pending if _is_same_kind(kinds[each], kind)]
        pending = [each for each in pending if not _is_same_kind(kinds[each], kind)]
        if not _plan_group(program, pairings, group, kind):
            for member in group:
                alone = regions[owners[member]]
                plan_copy(program, alone.dst, alone.src)


def _can_share(program: CudaProgram, pairing: Pairing) -> bool:
    """A table has 32-bit offsets, and `boxes` is as fast only with the widest words."""
    if max(pairing.dst_span.nbytes, pairing.src_span.nbytes) > LIMIT_32:
        return False
    is_large = repays_a_launch(program, pairing.dst_bytes)
    if is_flat(pairing) or not is_large:
        return True
    return _has_widest_words(pairing) and find_planes(pairing) is None


def _kind_of_region(pairing: Pairing) -> RegionKind:
    word = 0 if is_flat(pairing) else pairing.vec_size() * pairing.dst_size
    if pairing.casts:
        return RegionKind(pairing.dst_type, pairing.src_type, word)
    return RegionKind(dtypes.UINT8, dtypes.UINT8, word)


def _is_same_kind(one: RegionKind, other: RegionKind) -> bool:
    return one.word == other.word and one.dst == other.dst and one.src == other.src


def _plan_group(
    program: CudaProgram, pairings: Many[Pairing], group: Many[int], kind: RegionKind
) -> bool:
    if len(group) == 1:
        return False
    if kind.word:
        return plan_boxes(program, pairings, group)
    return plan_flat(program, pairings, group)
