"""Why a slice takes its route, in words, for `explain`."""

from codegen.targets.ascend.tiling.hardware import MIN_BURST_BYTES
from codegen.targets.ascend.tiling.slice_axes import Geometry
from codegen.targets.ascend.tiling.slice_route import (
    SMALL_BYTES,
    SMALL_ITEMS,
    Reason,
    wanted_of_first_line,
)


def in_words(reason: Reason, geometry: Geometry, cache_line: int) -> str:
    if reason is Reason.EMPTY:
        return "the result is empty"
    stride, row_bytes = geometry.row.stride, geometry.bytes_of(geometry.row.length)
    wanted = wanted_of_first_line(geometry, cache_line)
    density = f"rows are short or strided, with {wanted} bytes wanted of a cache line"
    flipped = f"an outer axis is reversed and rows are {row_bytes} contiguous bytes"
    strided = (
        f"an axis is reversed, and rows of stride {stride} have {row_bytes} bytes"
        f" with {wanted} wanted of a cache line"
    )
    return {
        Reason.SHORT_STRIDE: (
            f"a row has stride {stride} and spans"
            f" {geometry.bytes_of(geometry.row.reach)} bytes, a cache line or more, so"
            " it is loaded whole and its items are picked in UB"
        ),
        Reason.LONG_ROWS: (
            f"rows are contiguous and {row_bytes} bytes long,"
            f" at least {MIN_BURST_BYTES}"
        ),
        Reason.DENSE: f"{density}, at least {MIN_BURST_BYTES}",
        Reason.BIG_INPUT: f"{density}, but the input has 2^32 items or more",
        Reason.FEW_ITEMS: f"{density}, but at most {SMALL_ITEMS} items in all",
        Reason.SPARSE: f"{density}; a DMA needs {MIN_BURST_BYTES}",
        Reason.REVERSED_FEW_BYTES: (
            f"an axis is reversed and the result has at most {SMALL_BYTES} bytes"
        ),
        Reason.REVERSED_LONG_ROWS: flipped,
        Reason.REVERSED_SHORT_ROWS: f"{flipped}; a DMA needs {cache_line // 4}",
        Reason.REVERSED_DENSE: strided,
        Reason.REVERSED_SPARSE: (
            f"{strided}; a DMA needs {cache_line} and {cache_line // 2}"
        ),
    }[reason]
