"""contiguous, copy, tile and fill: DMA where rows are long or dense, SIMT elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.targets.ascend.copy_specs import (
    NddmaCopy,
    RepeatCopy,
    RowCopy,
    RowFill,
    SimtCast,
    SimtCopy,
    TiledCopy,
)
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.tiling import copy_tiles
from codegen.targets.ascend.tiling.copy_axes import (
    WIDEST_WORD,
    Loop,
    Nest,
    byte_nest,
    is_dense,
    item_nest,
    word_nest,
)
from codegen.targets.ascend.tiling.copy_tiles import Tiling
from codegen.targets.ascend.tiling.hardware import GM_REACH, MIN_BURST_BYTES

_PARTS = {dtypes.COMPLEX64: dtypes.FLOAT32, dtypes.COMPLEX128: dtypes.FLOAT64}


def plan_copy(program: Program, dst: View, src: View) -> None:
    """`src` has the shape of `dst`, and may be broadcast or of another dtype."""
    if dst.size == 0:
        return
    if src.dtype == dst.dtype:
        _move(program, byte_nest(dst, src))
    elif src.dtype.kind == "complex":
        plan_copy(program, parts_of(dst), parts_of(src))
    elif dst.dtype.kind == "complex":
        real = replace(dst, dtype=real_type(dst.dtype))
        size = real.dtype.itemsize
        plan_copy(program, real, src)
        plan_fill(program, replace(real, offset=real.offset + size), bytes(size))
    elif cast_of(src.dtype, dst.dtype) is None:
        _move(program, byte_nest(dst, src))
    else:
        _cast(program, dst, src)


def plan_fill(program: Program, dst: View, value: bytes) -> None:
    """`value` holds the bytes of one item."""
    if dst.size == 0:
        return
    word = value[:WIDEST_WORD]
    nest = byte_nest(dst, dst)
    if value == word * (len(value) // len(word)) and (
        len(nest.loops) == 1 or (_has_long_rows(nest) and nest.reach < GM_REACH)
    ):
        tiling = copy_tiles.row_tiling(nest, program.target.platform)
        spec = RowFill(rank=kernel_rank(program.target, len(nest.loops) - 1))
        pattern = int.from_bytes(word * (WIDEST_WORD // len(word)), "little")
        fields = _tile_fields(tiling) | {"pattern": pattern}
        why = f"rows are {nest.loops[0].extent} contiguous bytes"
        launch_tiles(program, spec, (nest.dst,), fields, _shape(tiling), why, buffers=1)
        return
    # Duplicate repeats at most 8 bytes, along a row: write one item and broadcast it.
    item = program.scratch((), dst.dtype)
    for start in range(0, len(value), len(word)):
        part = replace(item, dtype=dtypes.OF_SIZE[len(word)], offset=start)
        plan_fill(program, part, value[start : start + len(word)])
    plan_copy(program, dst, item.broadcast_to(dst.shape))


def as_dense(program: Program, view: View, dtype: DType | None = None) -> View:
    """The view if it is dense and has that dtype; else a copy that is and does."""
    if is_dense(view) and dtype in (None, view.dtype):
        return view
    dense = program.scratch(view.shape, dtype or view.dtype)
    plan_copy(program, dense, view)
    return dense


def real_type(dtype: DType) -> DType:
    return _PARTS.get(dtype, dtype)


def parts_of(view: View) -> View:
    """A complex view as real numbers, with a last axis of 2."""
    return view.split_items(real_type(view.dtype))


def cast_of(source: DType, target: DType) -> tuple[DType, DType] | None:
    """The cast between real dtypes that it takes; None if no bits change."""
    source, target = real_type(source), real_type(target)
    same_size = source.itemsize == target.itemsize
    if source == target or (same_size and source.is_integer and target.is_integer):
        return None
    return source, target


def _has_long_rows(nest: Nest) -> bool:
    return nest.loops[0].extent >= MIN_BURST_BYTES


def _move(program: Program, nest: Nest) -> None:
    target, platform = program.target, program.target.platform
    word, words = word_nest(nest)
    rank = kernel_rank(target, len(words.loops))
    rows = f"rows are {nest.loops[0].extent} contiguous bytes"
    if nest.reach + word > GM_REACH:
        why = f"an array spans more than the {GM_REACH} bytes that a DMA reaches"
    elif _has_long_rows(nest):
        if tiling := copy_tiles.repeat_tiling(nest, platform):
            why = f"{rows}, and each is repeated {tiling.loops[2].extent} times"
            _launch_dma(program, RepeatCopy(rank=rank), nest, tiling, why)
        else:
            tiling = copy_tiles.row_tiling(nest, platform)
            why = f"{rows}, at least {MIN_BURST_BYTES}"
            _launch_dma(program, RowCopy(rank=rank), nest, tiling, why)
        return
    elif tiling := copy_tiles.nddma_tiling(words, word, platform):
        spec = NddmaCopy(rank=rank, dtype=dtypes.OF_SIZE[word])
        why = f"{rows}, but a tile is dense enough on both sides for NDDMA"
        _launch_dma(program, spec, nest, tiling, why)
        return
    else:
        why = f"{rows}, and too sparse, too few or reversed for NDDMA"
    bits = count_bits(target, max(words.size, words.reach))
    simt = SimtCopy(rank=rank, dtype=dtypes.OF_SIZE[word], offset_bits=bits)
    _launch_simt(program, simt, words, why)


def _cast(program: Program, dst: View, src: View) -> None:
    nest = item_nest(dst, src)
    spec = SimtCast(
        rank=kernel_rank(program.target, len(nest.loops)),
        dtype=dst.dtype,
        source=src.dtype,
        offset_bits=count_bits(program.target, max(nest.size, nest.reach)),
    )
    _launch_simt(program, spec, nest, f"a DMA cannot cast {src.dtype} to {dst.dtype}")


def _launch_simt(program: Program, spec: SimtCopy, nest: Nest, why: str) -> None:
    fields = {"items": nest.size} | _loop_fields(nest.loops)
    launch_threads(program, spec, (nest.src, nest.dst), fields, nest.size, why)


def _launch_dma(
    program: Program, spec: TiledCopy, nest: Nest, tiling: Tiling, why: str
) -> None:
    pointers = (nest.src, nest.dst)
    launch_tiles(program, spec, pointers, _tile_fields(tiling), _shape(tiling), why)


def _shape(tiling: Tiling) -> tuple[int, ...]:
    return tuple(length for length in reversed(tiling.lengths) if length > 1) or (1,)


def _tile_fields(tiling: Tiling) -> dict[str, Any]:
    return _loop_fields(tiling.loops) | {
        "tiles": tiling.tiles,
        "bufferBytes": tiling.buffer_bytes,
        "tileLength": tiling.lengths,
    }


def _loop_fields(loops: Sequence[Loop]) -> dict[str, Any]:
    extents, src_steps, dst_steps = zip(*loops, strict=True)
    return {
        "rank": len(loops),
        "extent": extents,
        "srcStep": src_steps,
        "dstStep": dst_steps,
    }
