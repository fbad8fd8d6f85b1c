"""contiguous, copy, tile and fill: DMA where rows are long or dense, SIMT elsewhere."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.many import Many
from codegen.ir.program import Program
from codegen.ir.regions import Region
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.targets.ascend.copy_specs import (
    NddmaCopy,
    RepeatCopy,
    RowCopy,
    RowFill,
    SimtCast,
    SimtCopy,
)
from codegen.targets.ascend.launch import launch_threads, launch_tiles
from codegen.targets.ascend.spec import count_bits, kernel_rank
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling.copy_plan import (
    CopyFields,
    Move,
    Mover,
    axis_fields,
    choose_move,
    has_long_rows,
    is_within_dma_reach,
    largest_in_copy,
    tiled_fields,
)
from codegen.targets.ascend.tiling.copy_tiles import row_tiling
from codegen.targets.ascend.tiling.hardware import GM_REACH, MIN_BURST_BYTES
from codegen.targets.ascend.tiling.records import values_for
from codegen.targets.ascend.tiling.words import (
    WIDEST_WORD,
    in_bytes,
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
        len(rows.axes) == 1 or (has_long_rows(rows) and reach(rows) < GM_REACH)
    ):
        tiled = tiled_fields(row_tiling(rows, program.target.platform))
        spec = RowFill(rank=kernel_rank(program.target, len(rows.axes) - 1))
        pattern = int.from_bytes(word * (WIDEST_WORD // len(word)), "little")
        fields = values_for(spec.params, tiled) | {"pattern": pattern}
        why = f"rows are {rows.axes[0].extent} contiguous bytes"
        launch_tiles(program, spec, (rows.dst,), fields, _shape(tiled), why, buffers=1)
        return
    # Duplicate repeats at most 8 bytes, along a row: write one item and broadcast it.
    item = program.scratch((), dst.dtype)
    for start in range(0, len(value), len(word)):
        part = replace(item, dtype=dtypes.OF_SIZE[len(word)], offset=start)
        plan_fill(program, part, value[start : start + len(word)])
    plan_copy(program, dst, item.broadcast_to(dst.shape))


def plan_regions(program: Program[AscendTarget], regions: Many[Region]) -> None:
    """Each is a copy of its own, by the kernel that suits its layout."""
    for region in regions:
        plan_copy(program, region.dst, region.src)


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


def _move(program: Program[AscendTarget], pairing: Pairing) -> None:
    move = choose_move(pairing, program.target.platform)
    words, why = move.words, _why(move, in_bytes(pairing))
    rank = kernel_rank(program.target, len(words.axes))
    if move.mover is Mover.THREADS:
        bits = count_bits(program.target, largest_in_copy(words))
        simt = SimtCopy(rank=rank, dtype=words.dst_type, offset_bits=bits)
        _launch_simt(program, simt, words, why)
        return
    spec = {
        Mover.ROWS: RowCopy(rank=rank),
        Mover.REPEAT: RepeatCopy(rank=rank),
        Mover.NDDMA: NddmaCopy(rank=rank, dtype=words.dst_type),
    }[move.mover]
    fields, shape = values_for(spec.params, move.fields), _shape(move.fields)
    launch_tiles(program, spec, (words.src, words.dst), fields, shape, why)


def _why(move: Move, rows: Pairing) -> str:
    length = f"rows are {rows.axes[0].extent} contiguous bytes"
    if move.mover is Mover.REPEAT:
        return f"{length}, and each is repeated {move.fields.extent[2]} times"
    if move.mover is Mover.ROWS:
        return f"{length}, at least {MIN_BURST_BYTES}"
    if move.mover is Mover.NDDMA:
        return f"{length}, but a tile is dense enough on both sides for NDDMA"
    if is_within_dma_reach(rows, move.words.dst_size):
        return f"{length}, and too sparse, too few or reversed for NDDMA"
    return f"an array spans more than the {GM_REACH} bytes that a DMA reaches"


def _cast(program: Program[AscendTarget], pairing: Pairing) -> None:
    spec = SimtCast(
        rank=kernel_rank(program.target, len(pairing.axes)),
        dtype=pairing.dst_type,
        source=pairing.src_type,
        offset_bits=count_bits(program.target, largest_in_copy(pairing)),
    )
    items = replace(pairing, axes=pairing.axes_in_words(1))  # a lone one takes no step
    why = f"a DMA cannot cast {pairing.src_type} to {pairing.dst_type}"
    _launch_simt(program, spec, items, why)


def _launch_simt(
    program: Program[AscendTarget], spec: SimtCopy, pairing: Pairing, why: str
) -> None:
    fields = values_for(spec.params, axis_fields(item_axes(pairing)))
    pointers = (pairing.src, pairing.dst)
    launch_threads(program, spec, pointers, fields, fields["items"], why)


def _shape(tiled: CopyFields) -> tuple[int, ...]:
    return tuple(length for length in tiled.tile_length[::-1] if length > 1) or (1,)
