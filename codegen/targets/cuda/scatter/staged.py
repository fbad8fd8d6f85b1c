"""Scatters along a short axis, reduced in shared memory by the block that owns it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive, Target
from codegen.ir.wire import Count, Divisor, Flag
from codegen.targets.cuda.indexed import (
    LookupFields,
    kernel_shape,
    lookup_fields,
)
from codegen.targets.cuda.launch import LIMIT_32, CudaProgram, launch, offset_width
from codegen.targets.cuda.scatter.base import (
    WHOLE_SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    cell_type,
)
from codegen.targets.cuda.scatter.staged_cases import staged_cases
from codegen.targets.cuda.scatter.tiles import (
    OWNED_SHARE,
    OWNED_TILE_ITEMS,
    OwnedAxes,
    OwnedAxis,
    OwnedSweep,
    OwnedTiles,
    owned_tiles,
)
from codegen.targets.cuda.target import adjusted

# With fewer updates, a copy and then atomics move less.
MAX_ITEMS_PER_UPDATE = 4
# From here on, a slice is served well by wide atomics or by a sort.
WIDE_SLICE_BYTES = 64
CELL_COUNT_BYTES = 4


class ScatterStagedParams(NamedTuple):
    is_in_place: Flag
    include_self: Flag
    counts: Annotated[Flag, "whether each cell counts its updates"]
    divides: Annotated[Flag, "for a mean"]
    lines: Annotated[OwnedAxis, "the outer axis of a tile"]
    columns: Annotated[OwnedAxis, "its inner axis"]
    along: Annotated[OwnedSweep, "over x, whose middle axis is the indexed one"]
    picks: Annotated[OwnedSweep, "over the indices and the updates"]
    all_lines: Count
    all_columns: Count
    line_tiles: Divisor
    tile_axes: Annotated[OwnedAxes, "from tile to tile: columns, lines, then others"]
    lookup: Annotated[LookupFields, "for its policies, and for reports"]


@dataclass(frozen=True, kw_only=True)
class ScatterStagedSpec(IndexedScatterSpec):
    strategy = "staged"
    template = "cuda/scatter_staged.j2"
    primitive = Primitive.SCATTER_ALONG
    record = ScatterStagedParams
    buffers = ("out", "x", "updates", "indices", "fault")
    may_alias = ("out", "x")
    headers = ("cells.h", "lookup.h")  # type: ignore[assignment]
    per_thread = OWNED_SHARE
    # Four blocks leave half of an sm_90's memory to L1, for the loads in flight.
    min_blocks = 4
    shared_bytes = 32 << 10

    tiling_key: int = 50

    @property
    def cell(self) -> DType:
        return _staged_cell(self.reduce, self.dtype)

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), multiprocessors=1)

    def cases(self) -> Iterator[Case]:
        cells = self.shared_bytes // self.cell.itemsize
        return staged_cases(self, self.index_type, cells)


def _staged_cell(reduce: Reduction, dtype: DType) -> DType:
    return dtypes.UINT32 if reduce == Reduction.SET else cell_type(dtype)


def specs(matrix: Matrix) -> Iterator[ScatterStagedSpec]:
    """Sums, means and "set" of the usual floats. The rest is emitted on demand."""
    kinds = [(Reduction.SET, dtypes.UINT16), (Reduction.SET, dtypes.UINT32)]
    kinds += [(Reduction.ADD, d) for d in dtypes.FLOATS if d.itemsize <= 4]
    for rank in (rank for rank in matrix.top_ranks if rank > 1):  # as tiles need
        for reduce, dtype in kinds:
            for index_type in matrix.each_index_type:
                yield ScatterStagedSpec(
                    reduce=reduce, dtype=dtype, rank=rank, index_type=index_type
                )


def _can_stage(job: ScatterJob) -> bool:
    sets = job.reduce == Reduction.SET
    return (
        job.lookup.batch_dims > 0
        and job.scale is None
        and (sets or (job.can_combine_first and not job.needs_order))
    )


def _tiles_pay(program: CudaProgram, job: ScatterJob, tiles: OwnedTiles) -> bool:
    is_spread = tiles.blocks >= program.target.multiprocessors
    return (
        job.lookup.slices.nbytes >= program.target.tuned_from_bytes
        and job.lookup.table_slice.nbytes < WIDE_SLICE_BYTES
        and tiles.along.extent <= MAX_ITEMS_PER_UPDATE * tiles.picks.extent
        and (is_spread or _updates_in_tile(tiles) <= 4 * OWNED_TILE_ITEMS)
    )


def _updates_in_tile(tiles: OwnedTiles) -> int:
    return tiles.lines.extent * tiles.picks.extent * tiles.columns.extent


@WHOLE_SCATTERS.at(10)
def plan_staged_scatter(program: CudaProgram, job: ScatterJob) -> bool:
    if not _can_stage(job):
        return False
    lookup, divides = job.lookup, job.reduce == Reduction.MEAN
    reduce = Reduction.ADD if divides else job.reduce
    cell_bytes = _staged_cell(reduce, lookup.table.dtype).itemsize
    cell_bytes += CELL_COUNT_BYTES if job.needs_counts else 0
    tiles = owned_tiles(lookup, job.start, ScatterStagedSpec.shared_bytes // cell_bytes)
    if tiles is None or _updates_in_tile(tiles) > LIMIT_32:  # cells count in 32 bits
        return False
    if not program.target.prefers("staged", _tiles_pay(program, job, tiles)):
        return False
    bits = offset_width(program, job.start.span.nbytes, lookup.slices.size)
    spec = ScatterStagedSpec(
        rank=len(tiles.axes),
        dtype=lookup.table.dtype,
        index_type=lookup.indices.dtype,
        offset_bits=max(bits, kernel_shape(program, lookup, []).offset_bits),
        cast_from=job.cast_from,
        reduce=reduce,
    )
    program.notes.append(
        f"the indexed axis is short, so each of {tiles.blocks} blocks reduces"
        f" {tiles.lines.extent * tiles.columns.extent} lines of it in shared memory"
    )
    fields = lookup_fields(lookup, job.bounds)
    params = ScatterStagedParams(
        is_in_place=job.is_in_place,
        include_self=job.include_self,
        counts=job.needs_counts,
        divides=divides,
        lines=tiles.lines,
        columns=tiles.columns,
        along=tiles.sweep(tiles.along),
        picks=tiles.sweep(tiles.picks),
        all_lines=tiles.all_lines,
        all_columns=tiles.all_columns,
        line_tiles=tiles.axes[1].extent,
        tile_axes=tiles.axes,
        lookup=fields._replace(row_axes=fields.row_axes[:1]),
    )
    pointers = [
        lookup.table.pointer,
        job.start.pointer,
        lookup.slices.pointer,
        lookup.indices.pointer,
        FAULT_RECORD,
    ]
    return launch(program, spec, tiles.blocks, pointers, params)
