"""contiguous, copy, tile and fill: DMA where rows are long or dense, SIMT elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.program import Program
from codegen.ir.view import View
from codegen.layout.axes import Axis, Pairing, count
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
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import copy_tiles
from codegen.targets.ascend.tiling.copy_tiles import Tiling
from codegen.targets.ascend.tiling.hardware import GM_REACH, MIN_BURST_BYTES
from codegen.targets.ascend.tiling.words import (
    WIDEST_WORD,
    in_bytes,
    in_widest_words,
    is_dense,
    item_axes,
    reach,
)

_PARTS = {dtypes.COMPLEX64: dtypes.FLOAT32, dtypes.COMPLEX128: dtypes.FLOAT64}


def plan_copy(program: Program[AscendTarget], dst: View, src: View) -> None:
    """`src` has the shape of `dst`, and may be broadcast or of another dtype."""
    if dst.size == 0:
        return
    if src.dtype == dst.dtype:
        _move(program, Pairing.of(dst, src))
    elif src.dtype.kind == "complex":
        plan_copy(program, parts_of(dst), parts_of(src))
    elif dst.dtype.kind == "complex":
        real = replace(dst, dtype=real_type(dst.dtype))
        size = real.dtype.itemsize
        plan_copy(program, real, src)
        plan_fill(program, replace(real, offset=real.offset + size), bytes(size))
    elif cast_of(src.dtype, dst.dtype) is None:
        _move(program, Pairing.of(dst, src))
    else:
        _cast(program, Pairing.of(dst, src))


def plan_fill(program: Program[AscendTarget], dst: View, value: bytes) -> None:
    """`value` holds the bytes of one item."""
    if dst.size == 0:
        return
    word = value[:WIDEST_WORD]
    rows = in_bytes(Pairing.of(dst, dst))
    if value == word * (len(value) // len(word)) and (
        len(rows.axes) == 1 or (_is_long(rows) and reach(rows) < GM_REACH)
    ):
        tiling = copy_tiles.row_tiling(rows, program.target.platform)
        spec = RowFill(rank=kernel_rank(program.target, len(rows.axes) - 1))
        pattern = int.from_bytes(word * (WIDEST_WORD // len(word)), "little")
        fields = _tile_fields(tiling) | {"pattern": pattern}
        why = f"rows are {rows.axes[0].extent} contiguous bytes"
        launch_tiles(program, spec, (rows.dst,), fields, _shape(tiling), why, buffers=1)
        return
    # Duplicate repeats at most 8 bytes, along a row: write one item and broadcast it.
    item = program.scratch((), dst.dtype)
    for start in range(0, len(value), len(word)):
        part = replace(item, dtype=dtypes.OF_SIZE[len(word)], offset=start)
        plan_fill(program, part, value[start : start + len(word)])
    plan_copy(program, dst, item.broadcast_to(dst.shape))


def as_dense(
    program: Program[AscendTarget], view: View, dtype: DType | None = None
) -> View:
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


def _is_long(rows: Pairing) -> bool:
    return rows.axes[0].extent >= MIN_BURST_BYTES


def _move(program: Program[AscendTarget], pairing: Pairing) -> None:
    target, platform = program.target, program.target.platform
    rows = in_bytes(pairing)
    words = in_widest_words(rows)
    rank = kernel_rank(target, len(words.axes))
    length = f"rows are {rows.axes[0].extent} contiguous bytes"
    if reach(rows) + words.dst_size > GM_REACH:
        why = f"an array spans more than the {GM_REACH} bytes that a DMA reaches"
    elif _is_long(rows):
        if tiling := copy_tiles.repeat_tiling(rows, platform):
            why = f"{length}, and each is repeated {tiling.axes[2].extent} times"
            _launch_dma(program, RepeatCopy(rank=rank), rows, tiling, why)
        else:
            tiling = copy_tiles.row_tiling(rows, platform)
            why = f"{length}, at least {MIN_BURST_BYTES}"
            _launch_dma(program, RowCopy(rank=rank), rows, tiling, why)
        return
    elif tiling := copy_tiles.nddma_tiling(words, platform):
        spec = NddmaCopy(rank=rank, dtype=words.dst_type)
        why = f"{length}, but a tile is dense enough on both sides for NDDMA"
        _launch_dma(program, spec, words, tiling, why)
        return
    else:
        why = f"{length}, and too sparse, too few or reversed for NDDMA"
    bits = _simt_bits(target, words)
    simt = SimtCopy(rank=rank, dtype=words.dst_type, offset_bits=bits)
    _launch_simt(program, simt, words, why)


def _cast(program: Program[AscendTarget], pairing: Pairing) -> None:
    spec = SimtCast(
        rank=kernel_rank(program.target, len(pairing.axes)),
        dtype=pairing.dst_type,
        source=pairing.src_type,
        offset_bits=_simt_bits(program.target, pairing),
    )
    items = replace(pairing, axes=pairing.axes_in_words(1))  # a lone one takes no step
    why = f"a DMA cannot cast {pairing.src_type} to {pairing.dst_type}"
    _launch_simt(program, spec, items, why)


def _simt_bits(target: AscendTarget, pairing: Pairing) -> int:
    return count_bits(target, max(count(pairing.axes), reach(pairing)))


def _launch_simt(
    program: Program[AscendTarget], spec: SimtCopy, pairing: Pairing, why: str
) -> None:
    items = count(pairing.axes)
    fields = {"items": items} | _axis_fields(item_axes(pairing))
    launch_threads(program, spec, (pairing.src, pairing.dst), fields, items, why)


def _launch_dma(
    program: Program[AscendTarget],
    spec: TiledCopy,
    pairing: Pairing,
    tiling: Tiling,
    why: str,
) -> None:
    pointers = (pairing.src, pairing.dst)
    launch_tiles(program, spec, pointers, _tile_fields(tiling), _shape(tiling), why)


def _shape(tiling: Tiling) -> tuple[int, ...]:
    return tuple(length for length in reversed(tiling.lengths) if length > 1) or (1,)


def _tile_fields(tiling: Tiling) -> dict[str, Any]:
    return _axis_fields(tiling.axes) | {
        "tiles": tiling.tiles,
        "bufferBytes": tiling.buffer_bytes,
        "tileLength": tiling.lengths,
    }


def _axis_fields(axes: Sequence[Axis]) -> dict[str, Any]:
    extents, src_steps, dst_steps = zip(*axes, strict=True)
    return {
        "rank": len(axes),
        "extent": extents,
        "srcStep": src_steps,
        "dstStep": dst_steps,
    }
