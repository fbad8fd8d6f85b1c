"""strided_slice: CANN's plan where it applies, and a strided copy elsewhere."""

from codegen.ir.program import Program
from codegen.ir.slicing import Subscript, resolve_slice
from codegen.ir.view import Pointer, View
from codegen.layout.arithmetic import ceil_div
from codegen.targets.ascend.copy import plan_copy
from codegen.targets.ascend.launch import Facts, add_launch
from codegen.targets.ascend.slice_reasons import in_words
from codegen.targets.ascend.slice_specs import slice_spec
from codegen.targets.ascend.target import AscendTarget
from codegen.targets.ascend.tiling import SlicePlan, plan_ascend_slice
from codegen.targets.ascend.tiling.hardware import GM_REACH, MAX_NDDMA_ITEMS
from codegen.targets.ascend.tiling.slice_fields import tile_shape
from codegen.targets.ascend.tiling.slice_keys import SliceKey
from codegen.targets.ascend.tiling.slice_route import Engine
from codegen.targets.ascend.tiling.slice_split import ub_allocations
from codegen.targets.ascend.tiling.slice_tiling import SliceTiling
from codegen.targets.ascend.tiling.words import is_dense


def plan_slice(
    program: Program[AscendTarget],
    out: View,
    x: View,
    subscript: Subscript,
) -> None:
    begin, end, strides, masks = subscript
    try:
        if not (is_dense(x) and is_dense(out)):
            raise ValueError("it needs x and the result dense and in C order")
        platform = program.target.platform
        plan = plan_ascend_slice(
            x.shape, x.dtype, begin, end, strides, *masks, platform=platform
        )
        _check_dma_ranges(plan.tiling)
    except ValueError as refusal:
        program.notes.append(f"a strided copy replaces StridedSlice tiling: {refusal}")
        slicing = resolve_slice(x.shape, subscript)
        plan_copy(program, out, slicing.apply(x))
    else:
        launch_slice(program, plan, out.pointer, x.pointer)


def launch_slice(
    program: Program[AscendTarget],
    plan: SlicePlan,
    y: Pointer,
    x: Pointer,
    begin: Pointer | None = None,
) -> None:
    """`begin` is the int64 begin tensor, for a plan made with a non-constant one."""
    key = SliceKey(plan.key)
    if key == SliceKey.SIMT and program.target.min_offset_bits == 64:
        key = SliceKey.SIMT_BIG_SHAPE
    spec = slice_spec(key, plan.tiling.geometry.itemsize)
    # Any pointer will do for a tensor that is not read.
    pointers = (x, begin or x, x, x, y)
    fields = key.struct.nest(plan.fields)
    facts = _facts(plan.tiling, program.target.platform.cache_line)
    add_launch(program, spec, plan.blocks, pointers, fields, facts)


def _check_dma_ranges(tiling: SliceTiling) -> None:
    """Refuse what the tiling struct can hold but the DMA's own fields cannot."""
    geometry, split = tiling.geometry, tiling.split
    if split is None:
        return
    if split.buffers.input >= MAX_NDDMA_ITEMS:
        raise ValueError(
            f"a buffer has {split.buffers.input} bytes, and a DMA's fields are sure to"
            f" hold only fewer than {MAX_NDDMA_ITEMS}"
        )
    if tiling.route.engine is Engine.NDDMA:
        lengths = enumerate(tile_shape(geometry, split.tiles), start=split.tiles.axis)
        reach = sum((n - 1) * geometry.distance(axis) for axis, n in lengths)
        if (span := (reach + 1) * geometry.itemsize) > GM_REACH:
            raise ValueError(f"a tile spans {span} bytes and NDDMA reaches {GM_REACH}")


def _facts(tiling: SliceTiling, cache_line: int) -> Facts:
    geometry, route, split = tiling.geometry, tiling.route, tiling.split
    why = f"{tiling.key.name}: {in_words(route.reason, geometry, cache_line)}"
    merged = {"merged_shape": list(geometry.lengths)}
    if split is None:
        items = geometry.outputs_from(0)
        share = {"items": items, "items_per_core": ceil_div(items, tiling.blocks)}
        return Facts(why, merged | share)
    cores, tiles, parts = split.cores, split.tiles, ub_allocations(route, split.buffers)
    return Facts(
        why,
        cores=merged | {"axis": cores.axis, "piece": cores.length, "tail": cores.tail},
        tiles={
            "axis": tiles.axis,
            "shape": list(tile_shape(geometry, tiles)),
            "tail": tiles.tail,
            "word_bytes": geometry.itemsize,
        },
        buffers={part.purpose: (part.buffers, part.size) for part in parts},
    )
