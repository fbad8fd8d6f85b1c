"""Which kernel copies a pairing of one dtype, and the values of its struct."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from codegen.layout.axes import Axis, Pairing, count, dst_steps, src_steps
from codegen.targets.ascend.tiling.copy_tiles import (
    Tiling,
    nddma_tiling,
    repeat_tiling,
    row_tiling,
)
from codegen.targets.ascend.tiling.hardware import (
    GM_REACH,
    MIN_BURST_BYTES,
    AscendPlatform,
)
from codegen.targets.ascend.tiling.words import (
    in_bytes,
    in_widest_words,
    item_axes,
    reach,
)


class Mover(Enum):
    ROWS = auto()
    REPEAT = auto()
    NDDMA = auto()
    THREADS = auto()


@dataclass(frozen=True)
class CopyFields:
    """A SIMT kernel has `items`, and a DMA kernel the last three."""

    rank: int
    extent: tuple[int, ...]
    src_step: tuple[int, ...]
    dst_step: tuple[int, ...]
    items: int
    tile_length: tuple[int, ...]
    tiles: int
    buffer_bytes: int


@dataclass(frozen=True)
class Move:
    mover: Mover
    words: Pairing  # in the widest words that the layout allows
    fields: CopyFields


def choose_move(pairing: Pairing, platform: AscendPlatform) -> Move:
    rows = in_bytes(pairing)
    words = in_widest_words(rows)
    if is_within_dma_reach(rows, words.dst_size):
        if has_long_rows(rows):
            repeated = repeat_tiling(rows, platform)
            if repeated:
                return Move(Mover.REPEAT, words, tiled_fields(repeated))
            return Move(Mover.ROWS, words, tiled_fields(row_tiling(rows, platform)))
        picked = nddma_tiling(words, platform)
        if picked:
            return Move(Mover.NDDMA, words, tiled_fields(picked))
    return Move(Mover.THREADS, words, axis_fields(item_axes(words)))


def is_within_dma_reach(rows: Pairing, word: int) -> bool:
    return reach(rows) + word <= GM_REACH


def has_long_rows(rows: Pairing) -> bool:
    """For a pairing in bytes."""
    return rows.axes[0].extent >= MIN_BURST_BYTES


def largest_in_copy(pairing: Pairing) -> int:
    """A bound on every count and offset that a SIMT kernel forms."""
    return max(count(pairing.axes), reach(pairing))


def axis_fields(axes: Sequence[Axis]) -> CopyFields:
    extents = tuple(axis.extent for axis in axes)
    src, dst = tuple(src_steps(axes)), tuple(dst_steps(axes))
    return CopyFields(len(axes), extents, src, dst, count(axes), (), 0, 0)


def tiled_fields(tiling: Tiling) -> CopyFields:
    return replace(
        axis_fields(tiling.axes),
        tile_length=tiling.lengths,
        tiles=tiling.tiles,
        buffer_bytes=tiling.buffer_bytes,
    )
