"""Stage 2: which engine loads the input."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from codegen.ir.slicing import Picked
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.tiling.hardware import MIN_BURST_BYTES
from codegen.targets.ascend.tiling.slice_axes import Geometry, SliceAxis
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES, NDDMA_AXES

MAX_GATHER_STRIDE = 16
SMALL_BYTES = 1024  # also the least work that is worth a core
SMALL_ITEMS = 1024


class Engine(Enum):
    BURST = auto()  # DataCopyPad
    NDDMA = auto()
    SIMT = auto()


class Reason(Enum):
    """The rule that chose the engine."""

    EMPTY = auto()
    SHORT_STRIDE = auto()
    LONG_ROWS = auto()
    DENSE = auto()
    BIG_INPUT = auto()
    FEW_ITEMS = auto()
    SPARSE = auto()
    REVERSED_FEW_BYTES = auto()
    REVERSED_LONG_ROWS = auto()
    REVERSED_SHORT_ROWS = auto()
    REVERSED_DENSE = auto()
    REVERSED_SPARSE = auto()


@dataclass(frozen=True)
class Route:
    engine: Engine
    reason: Reason
    staged: bool = False  # whether the vector unit reorders each tile in UB
    gathers: bool = False  # whether it does so within rows

    @property
    def tile_axes(self) -> int:
        """The most axes that one tile may have."""
        if self.engine == Engine.SIMT:
            return MAX_AXES
        return 4 if self.staged or self.engine == Engine.BURST else NDDMA_AXES


def choose_route(geometry: Geometry, cache_line: int) -> Route:
    if geometry.is_empty:
        return Route(Engine.SIMT, Reason.EMPTY)
    row = geometry.row
    if (
        row.stride != 1
        and row.spacing <= MAX_GATHER_STRIDE
        and geometry.bytes_of(row.reach) >= cache_line
        and geometry.output_bytes > SMALL_BYTES
    ):
        return Route(Engine.BURST, Reason.SHORT_STRIDE, staged=True, gathers=True)
    if geometry.is_reversed:
        return _reversed_route(geometry, cache_line)
    return _forward_route(geometry, cache_line)


def _forward_route(geometry: Geometry, cache_line: int) -> Route:
    row = geometry.row
    if row.stride == 1 and geometry.bytes_of(row.length) >= MIN_BURST_BYTES:
        return Route(Engine.BURST, Reason.LONG_ROWS)
    if wanted_of_first_line(geometry, cache_line) >= MIN_BURST_BYTES:
        return Route(Engine.NDDMA, Reason.DENSE)
    if geometry.is_big:
        return Route(Engine.NDDMA, Reason.BIG_INPUT)
    if geometry.outputs_from(0) <= SMALL_ITEMS:
        return Route(Engine.NDDMA, Reason.FEW_ITEMS)
    return Route(Engine.SIMT, Reason.SPARSE)


def _reversed_route(geometry: Geometry, cache_line: int) -> Route:
    row = geometry.row
    row_bytes = geometry.bytes_of(row.length)
    if geometry.output_bytes <= SMALL_BYTES:
        return Route(Engine.SIMT, Reason.REVERSED_FEW_BYTES)
    if row.stride == 1:
        if row_bytes >= cache_line // 4:
            return Route(Engine.BURST, Reason.REVERSED_LONG_ROWS, staged=True)
        return Route(Engine.SIMT, Reason.REVERSED_SHORT_ROWS)
    is_dense = wanted_of_first_line(geometry, cache_line) >= cache_line // 2
    if is_dense and row_bytes >= cache_line:
        gathers = row.stride < 0
        return Route(Engine.NDDMA, Reason.REVERSED_DENSE, staged=True, gathers=gathers)
    return Route(Engine.SIMT, Reason.REVERSED_SPARSE)


def wanted_of_first_line(geometry: Geometry, cache_line: int) -> int:
    """The picked bytes in a cache line's worth of input, from the lowest picked one."""
    window = cache_line // geometry.itemsize
    row = geometry.row
    if row.size >= window:
        return geometry.bytes_of(ceil_div(min(row.reach, window), row.spacing))
    picks = [_ascending(axis) for axis in geometry.axes]
    lowest = sum(
        picks[n].start * geometry.inputs_from(n + 1) for n in range(geometry.rank)
    )
    end = lowest + min(window, geometry.inputs_from(0) - lowest)
    return geometry.bytes_of(_count_before(geometry, picks, end))


def _ascending(axis: SliceAxis) -> Picked:
    if axis.begin < 0:  # known only at run time; CANN assumes indices 0 and 1
        return Picked(0, min(2, axis.size), 1)
    low = axis.begin - (axis.reach - 1 if axis.stride < 0 else 0)
    return Picked(low, low + axis.reach, axis.spacing)


def _count_before(geometry: Geometry, picks: Sequence[Picked], end: int) -> int:
    """How many picked items have a flat index below `end`, one digit at a time."""
    items, tied = 0, True
    for n in range(geometry.rank):
        picked, digit = picks[n], end // geometry.inputs_from(n + 1)
        end %= geometry.inputs_from(n + 1)
        items *= picked.length
        if tied:
            items += picked._replace(stop=min(picked.stop, digit)).length
            is_inside = picked.start <= digit < picked.stop
            tied = is_inside and (digit - picked.start) % picked.step == 0
    return items
