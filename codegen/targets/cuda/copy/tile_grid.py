"""The grid of tiles that both transposing kernels use."""

from typing import Any

from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import count
from codegen.layout.planes import Planes
from codegen.targets.cuda import structs


def plane_field(rank: int, bits: int) -> Field:
    count_type = structs.count_type(bits)
    fields = (
        Field(
            "fast_tiles",
            structs.divisor_struct(bits),
            comment="along the side that blocks walk first",
        ),
        Field("slow_tiles", structs.divisor_struct(bits)),
        Field("a_is_fast", structs.U32),
        Field("a_step", structs.U32, comment="positions from one tile to the next"),
        Field("b_step", structs.U32),
        Field("a_extent", count_type),
        Field("b_extent", count_type),
        *structs.axes_fields(
            "a_", rank, bits, "only the destination's strides are set"
        ),
        *structs.axes_fields("b_", rank, bits, "only the source's strides are set"),
        *structs.axes_fields("batch_", rank, bits),
    )
    return Field("plane", Struct(f"Plane_r{rank}_o{bits}", fields))


def tiles_in_plane(planes: Planes, a_step: int, b_step: int) -> tuple[int, int]:
    return ceil_div(count(planes.a), a_step), ceil_div(count(planes.b), b_step)


def plane_values(planes: Planes, a_step: int, b_step: int, bits: int) -> dict[str, Any]:
    a_tiles, b_tiles = tiles_in_plane(planes, a_step, b_step)
    # Walking the shorter side first keeps the blocks in flight close on both sides.
    a_is_fast = 4 * a_tiles < b_tiles
    return {
        "fast_tiles": divisor(a_tiles if a_is_fast else b_tiles, bits),
        "slow_tiles": divisor(b_tiles if a_is_fast else a_tiles, bits),
        "a_is_fast": a_is_fast,
        "a_step": a_step,
        "b_step": b_step,
        "a_extent": count(planes.a),
        "b_extent": count(planes.b),
        **structs.axes_values("a_", [axis._replace(src=0) for axis in planes.a], bits),
        **structs.axes_values("b_", [axis._replace(dst=0) for axis in planes.b], bits),
        **structs.axes_values("batch_", planes.batch, bits),
    }
