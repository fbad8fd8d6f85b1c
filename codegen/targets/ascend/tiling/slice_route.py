"""Stage 2: which engine loads the input, and why."""

from dataclasses import dataclass
from enum import Enum

from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.tiling.hardware import MIN_BURST_BYTES
from codegen.targets.ascend.tiling.slice_axes import Geometry
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES, NDDMA_AXES

MAX_GATHER_STRIDE = 16
SMALL_BYTES = 1024  # also the least work that is worth a core
SMALL_ITEMS = 1024


class Engine(Enum):
    BURST = "DataCopyPad"
    NDDMA = "NDDMA"
    SIMT = "SIMT"


@dataclass(frozen=True)
class Route:
    engine: Engine
    reason: str
    staged: bool = False  # whether the vector unit reorders each tile in UB
    gathers: bool = False  # whether it does so within rows

    @property
    def tile_axes(self) -> int:
        """The most axes that one tile may have."""
        if self.engine is Engine.SIMT:
            return MAX_AXES
        return 4 if self.staged or self.engine is Engine.BURST else NDDMA_AXES


def choose_route(geometry: Geometry, cache_line: int) -> Route:
    if geometry.outputs_from[0] == 0:
        return Route(Engine.SIMT, "the result is empty")
    row = geometry.row
    span = row.reach * geometry.itemsize
    if (
        row.stride != 1
        and abs(row.stride) <= MAX_GATHER_STRIDE
        and span >= cache_line
        and geometry.output_bytes > SMALL_BYTES
    ):
        reason = (
            f"a row has stride {row.stride} and spans {span} bytes, a cache line or"
            " more, so it is loaded whole and its items are picked in UB"
        )
        return Route(Engine.BURST, reason, staged=True, gathers=True)
    choose = _reversed_route if geometry.is_reversed else _forward_route
    return choose(geometry, cache_line)


def _forward_route(geometry: Geometry, cache_line: int) -> Route:
    row_bytes = geometry.row.length * geometry.itemsize
    if geometry.row.stride == 1 and row_bytes >= MIN_BURST_BYTES:
        reason = f"rows are contiguous and {row_bytes} bytes long"
        return Route(Engine.BURST, f"{reason}, at least {MIN_BURST_BYTES}")

    wanted = _wanted_in_first_line(geometry, cache_line) * geometry.itemsize
    density = f"rows are short or strided, with {wanted} bytes wanted of a cache line"
    if wanted >= MIN_BURST_BYTES:
        return Route(Engine.NDDMA, f"{density}, at least {MIN_BURST_BYTES}")
    if geometry.is_big:
        return Route(Engine.NDDMA, f"{density}, but the input has 2^32 items or more")
    if geometry.outputs_from[0] <= SMALL_ITEMS:
        return Route(Engine.NDDMA, f"{density}, but at most {SMALL_ITEMS} items in all")
    return Route(Engine.SIMT, f"{density}; a DMA needs {MIN_BURST_BYTES}")


def _reversed_route(geometry: Geometry, cache_line: int) -> Route:
    row = geometry.row
    row_bytes = row.length * geometry.itemsize
    if geometry.output_bytes <= SMALL_BYTES:
        reason = f"an axis is reversed and the result has at most {SMALL_BYTES} bytes"
        return Route(Engine.SIMT, reason)

    if row.stride == 1:
        reason = f"an outer axis is reversed and rows are {row_bytes} contiguous bytes"
        if row_bytes >= cache_line // 4:
            return Route(Engine.BURST, reason, staged=True)
        return Route(Engine.SIMT, f"{reason}; a DMA needs {cache_line // 4}")

    wanted = _wanted_in_first_line(geometry, cache_line) * geometry.itemsize
    reason = (
        f"an axis is reversed, and rows of stride {row.stride} have {row_bytes} bytes"
        f" with {wanted} wanted of a cache line"
    )
    if wanted >= cache_line // 2 and row_bytes >= cache_line:
        return Route(Engine.NDDMA, reason, staged=True, gathers=row.stride < 0)
    return Route(
        Engine.SIMT, f"{reason}; a DMA needs {cache_line} and {cache_line // 2}"
    )


def _wanted_in_first_line(geometry: Geometry, cache_line: int) -> int:
    """The picked items in a cache line's worth of input, from the lowest picked one."""
    window = cache_line // geometry.itemsize
    row = geometry.row
    if row.size >= window:
        return ceil_div(min(row.reach, window), abs(row.stride))

    picks = []
    for axis in geometry.axes:
        if axis.begin < 0:  # known only at run time; CANN assumes indices 0 and 1
            picks.append(range(min(2, axis.size)))
        else:
            low = axis.begin - (axis.reach - 1 if axis.stride < 0 else 0)
            picks.append(range(low, low + axis.reach, abs(axis.stride)))
    pitches = geometry.inputs_from[1:]
    end = window + sum(p.start * n for p, n in zip(picks, pitches, strict=True))
    return _count_before(picks, pitches, end)


def _count_before(picks: list[range], pitches: tuple[int, ...], end: int) -> int:
    """How many picked items have a flat index below `end`, one digit at a time."""
    count, tied = 0, True
    for picked, pitch in zip(picks, pitches, strict=True):
        digit, end = divmod(end, pitch)
        count *= len(picked)
        if tied:
            count += len(range(picked.start, min(picked.stop, digit), picked.step))
            tied = digit in picked
    return count
