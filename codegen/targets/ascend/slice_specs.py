"""The strided_slice kernels: one for each tiling key and item size."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.spec import points_of_size
from codegen.ir.struct import Struct
from codegen.targets.ascend.slice_cases import slice_cases
from codegen.targets.ascend.spec import AscendSpec
from codegen.targets.ascend.tiling.slice_keys import MAX_AXES, SliceKey
from codegen.targets.ascend.tiling.slice_split import GATHER_TABLE_BYTES


@dataclass(frozen=True, kw_only=True)
class SliceSpec(AscendSpec):
    """It has the operator's own signature, and reads `begin` only for a marker.

    `rank` is the most axes that its struct holds, once they are merged as CANN does.
    """

    buffers = ("x", "begin", "end", "strides", "y")
    unread = ("begin", "end", "strides")

    op: str = "strided_slice"
    rank: int = MAX_AXES
    offset_bits: int = 64

    stretches = 2

    @property
    def name_parts(self) -> tuple[str, ...]:
        return (f"k{self.tiling_key}", f"w{self.word_bytes}")

    @property
    def params(self) -> Struct:
        return SliceKey(self.tiling_key).struct

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_size(self.word_bytes, 1)

    def cases(self) -> Iterable[Case]:
        return slice_cases(self)


class MoveSlice(SliceSpec):
    strategy = "move_align"
    template = "ascend/slice_move.j2"
    headers = ("ascend/slice_walk.h",)


class NddmaSlice(SliceSpec):
    strategy = "nddma"
    template = "ascend/slice_nddma.j2"
    headers = ("ascend/slice_walk.h",)


class SimtSlice(SliceSpec):
    strategy = "simt"
    template = "ascend/slice_simt.j2"
    headers = ("ascend/simt.h", "ascend/slice_origin.h")


class GatherSlice(SliceSpec):
    strategy = "gather"
    template = "ascend/slice_gather.j2"
    headers = ("ascend/slice_staged.h",)
    table_entries = GATHER_TABLE_BYTES // dtypes.UINT32.itemsize


class FlipSlice(SliceSpec):
    strategy = "ub2ub"
    template = "ascend/slice_ub2ub.j2"
    headers = ("ascend/slice_staged.h",)


_FAMILIES: dict[int, type[SliceSpec]] = {
    SliceKey.MOVE_ALIGN: MoveSlice,
    SliceKey.MOVE_ALIGN_LAST_DIM: MoveSlice,
    SliceKey.MOVE_ALIGN_TWO_DIM: MoveSlice,
    SliceKey.NDDMA: NddmaSlice,
    SliceKey.NDDMA_LAST_DIM: NddmaSlice,
    SliceKey.SIMT: SimtSlice,
    SliceKey.SIMT_BIG_SHAPE: SimtSlice,
    SliceKey.MOVE_ALIGN_GATHER: GatherSlice,
    SliceKey.NDDMA_GATHER: GatherSlice,
    SliceKey.MOVE_ALIGN_UB2UB: FlipSlice,
    SliceKey.NDDMA_UB2UB: FlipSlice,
}


def slice_spec(key: int, itemsize: int) -> SliceSpec:
    return _FAMILIES[key](
        tiling_key=int(key),
        dtype=dtypes.OF_SIZE[itemsize],
        offset_bits=32 if key == SliceKey.SIMT else 64,
    )
