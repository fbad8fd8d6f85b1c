"""Parts that lie side by side in one destination, however narrow they are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.many import Many
from codegen.ir.matrix import Matrix
from codegen.ir.regions import Region
from codegen.ir.view import Address, View
from codegen.ir.wire import I32, U32, Count, Divisor, Flag, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.axes import SECTOR_BYTES, Axis, count, dst_steps, merge
from codegen.layout.joins import Join, joined_vec_size
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.launch import (
    LIMIT_32,
    AxisFields,
    CudaProgram,
    axis_fields,
    launch,
)
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.regions import base

# Together they fill the 4,096 bytes that parameters hold before CUDA 12.1.
MOST_JOINED_PARTS = 160
MOST_JOIN_STRIDES = 288
MOST_JOIN_AXES = 8
# A lone row is joined only if a block for each of its parts would be mostly idle.
SMALL_PART_BYTES = 1024


class JoinPart(NamedTuple):
    src: Address
    first: Annotated[U32, "of its units in a row"]
    stride: Annotated[I32, "along the outermost axis"]


class JoinExtent(NamedTuple):
    extent: Divisor


class JoinStride(NamedTuple):
    bytes: I32


class JoinedParams(NamedTuple):
    slabs: I32
    last_slab_bytes: Annotated[Offset, "to write"]
    slab_rows: Annotated[I32, "of the others, along the outermost axis"]
    slab_stride: Offset
    slots: Annotated[
        Count, "aligned words that the contiguous runs of a slab may touch"
    ]
    slots_each: Divisor
    run_bytes: Offset
    has_gaps: Flag
    run_axes: Annotated[Sequence[AxisFields], Room(MOST_JOIN_AXES - 1, by_rank=False)]
    row_units: Divisor
    joined_axis: Annotated[U32, "the last one of a row"]
    axes: Annotated[
        Sequence[JoinExtent],
        Room(MOST_JOIN_AXES - 1, by_rank=False),
        "all but the outermost, innermost first",
    ]
    part_count: U32
    parts: Annotated[
        Many[JoinPart],
        Room(MOST_JOINED_PARTS + 1, by_rank=False, counted=False),
        "and then the end of the row",
    ]
    strides: Annotated[
        Many[JoinStride],
        Room(MOST_JOIN_STRIDES, by_rank=False, counted=False),
        "of every part, for each of the axes in turn",
    ]


@dataclass(frozen=True, kw_only=True)
class JoinedSpec(base.TableSpec):
    strategy = "joined"
    template = "cuda/regions_joined.j2"
    record = JoinedParams
    min_blocks = 3  # with four, narrow units spill

    tiling_key: int = 42

    @property
    def units(self) -> int:
        return base.units_in_word(self.word_bytes, self.source.itemsize * self.vec_size)

    @property
    def slabs(self) -> int:
        return base.slab_count(self.units)

    @property
    def in_flight(self) -> int:
        """How many words a thread loads before it stores one."""
        return 2 if self.units * self.vec_size * self.source.itemsize > 16 else 4

    def cases(self) -> Iterator[Case]:
        dst, src, vec = self.case_types

        def case(label: str, parts: list[View], axis: int, out: View) -> Case:
            return Case(label, "concat", (parts,), {"axis": axis, "dtype": dst}, out)

        parts = [dense((2477, width * vec), src, vec) for width in (3, 1, 2, 1)]
        yield case("narrow parts", parts, 1, dense((2477, 7 * vec), dst, vec))
        parts = [
            flipped(padded((67, 3, 11 * vec), src, vec), 0),
            dense((67, 1, vec), src).broadcast_to((67, 3, vec)),
            flipped(dense((67, 3, 5 * vec), src), 1),
        ]
        out = flipped(padded((67, 3, 17 * vec), dst, 2 * vec), 0)
        yield case("views, into rows with gaps", parts, 2, out)
        parts = [padded((2, n, 2, 3 * vec), src, vec) for n in (2, 1, 3)]
        yield case("pieces of three axes", parts, 1, dense((2, 6, 2, 3 * vec), dst))
        parts = [dense([n * vec], src) for n in (1, 5, 1, 1, 9)]
        yield case("a lone row", parts, 0, dense([17 * vec], dst))
        if self.vec_size == 1:
            parts = [stepped((5, 3), self.source, -2), dense((5, 1), self.source)]
            options = {"axis": 1, "dtype": self.dtype}
            yield Case("stepped", "concat", (parts,), options)


def specs(matrix: Matrix) -> Iterator[JoinedSpec]:
    return (JoinedSpec(**fields) for fields in base.unit_fields(matrix))


def plan_joined(
    program: CudaProgram, regions: Many[Region], parts: Many[int], join: Join
) -> bool:
    outermost = join.axes[-1]
    if outermost.extent == 1 and join.slice_bytes > len(parts) * SMALL_PART_BYTES:
        return False
    if not _fits_table(regions, parts, join):
        return False
    spec = _joined_spec(regions[parts[0]], joined_vec_size(regions, parts, join))
    program.notes.append(f"{len(parts)} parts joined from {spec.word_bytes}-byte units")
    return _launch_bands(program, spec, regions, parts, join)


def _launch_bands(
    program: CudaProgram,
    spec: JoinedSpec,
    regions: Many[Region],
    parts: Many[int],
    join: Join,
) -> bool:
    """Each spans little enough of the destination for 32-bit offsets."""
    outermost = join.axes[-1]
    is_sliced = _is_better_in_slices(program, spec, join)
    fitting = 1 + (LIMIT_32 - join.slice_bytes) // max(abs(outermost.dst), 1)
    most = 1 if is_sliced else fitting
    for number in range(ceil_div(outermost.extent, most)):
        band = join.band(number * most, min(most, outermost.extent - number * most))
        if is_sliced:
            inner = band._replace(axes=band.axes[:-1])
            if not _launch_bands(program, spec, regions, parts, inner):
                return False
        elif not _launch_batches(program, spec, regions, parts, band):
            return False
    return True


def _is_better_in_slices(program: CudaProgram, spec: JoinedSpec, join: Join) -> bool:
    """Whether the outermost axis is too short for slabs, and its slices are large."""
    outermost = join.axes[-1]
    if spec.units == 1 or len(join.axes) == join.row_rank + 1:
        return False
    if base.fills_slabs(outermost.extent, outermost.dst, spec.slabs):
        return False
    items = math.prod(axis.extent for axis in join.axes[:-1])
    return base.repays_a_launch(program, items * join.axes[0].dst)


def _launch_batches(
    program: CudaProgram,
    spec: JoinedSpec,
    regions: Many[Region],
    parts: Many[int],
    join: Join,
) -> bool:
    """Each of as many parts as a table holds."""
    most = min(MOST_JOINED_PARTS, MOST_JOIN_STRIDES // (len(join.axes) - 1))
    most -= most % SECTOR_BYTES  # batches of equal parts then meet at a sector's end
    for batch in range(ceil_div(len(parts), most)):
        some = parts[batch * most : (batch + 1) * most]
        params = _joined_params(spec, regions, some, join)
        blocks = ceil_div(params.slots, spec.threads)
        if not launch(program, spec, blocks, [join.dst_of(regions[some[0]])], params):
            return False
    return True


def _fits_table(regions: Many[Region], parts: Many[int], join: Join) -> bool:
    for part in parts:
        for axis in join.axes:
            if abs(axis.step_in(regions[part].src)) > LIMIT_32:
                return False
    return len(join.axes) <= MOST_JOIN_AXES and join.slice_bytes <= LIMIT_32


def _joined_spec(region: Region, vec_size: int) -> JoinedSpec:
    dst, src = region.dst.dtype, region.src.dtype
    if dst == src:
        return JoinedSpec(rank=1, dtype=dtypes.OF_SIZE[vec_size * dst.itemsize])
    return JoinedSpec(rank=1, dtype=dst, vec_size=vec_size, cast_from=src)


def _joined_params(
    spec: JoinedSpec, regions: Many[Region], parts: Many[int], join: Join
) -> JoinedParams:
    head, outermost, unit = regions[parts[0]].dst, join.axes[-1], spec.word_bytes
    table: Many[JoinPart] = []
    row_bytes, unit_bits = 0, unit.bit_length() - 1
    for part in parts:
        region = regions[part]
        step = outermost.step_in(region.src)
        table.append(JoinPart(join.src_of(region), row_bytes >> unit_bits, step))
        row_bytes += join.piece_bytes(region)
    table.append(table[0]._replace(first=row_bytes // unit))

    extents: list[JoinExtent] = []
    strides: Many[JoinStride] = []
    for number in range(len(join.axes) - 1):
        axis = join.axes[number]
        items = 1 if number else unit // head.dtype.itemsize  # in one step
        extents.append(JoinExtent(axis.extent // items))
        for part in parts:
            strides.append(JoinStride(axis.step_in(regions[part].src) * items))

    rows = outermost.extent
    slab_rows = base.rows_in_slab(rows, outermost.dst, spec.slabs)
    slabs = ceil_div(rows, slab_rows)
    last_rows = rows - (slabs - 1) * slab_rows
    outer = [Axis(each.extent, 0, each.dst) for each in join.axes[join.row_rank :]]
    outer[-1] = Axis(slab_rows, 0, outermost.dst)
    runs, run_bytes = list(merge(outer)), row_bytes
    if runs and runs[0].dst == row_bytes:
        run_bytes *= runs.pop(0).extent
    start_byte = join.dst_of(regions[parts[0]]).offset
    each_run = slots_in_run(run_bytes, spec.units * unit, start_byte, dst_steps(runs))
    return JoinedParams(
        slabs=slabs,
        last_slab_bytes=row_bytes * count(outer[:-1]) * last_rows,
        slab_rows=slab_rows,
        slab_stride=slab_rows * outermost.dst if slabs > 1 else 0,
        slots=each_run * count(runs),
        slots_each=each_run,
        run_bytes=run_bytes,
        has_gaps=len(runs) > 0,
        run_axes=axis_fields(runs),
        row_units=row_bytes // unit,
        joined_axis=join.row_rank - 1,
        axes=extents,
        part_count=len(parts),
        parts=table,
        strides=strides,
    )
