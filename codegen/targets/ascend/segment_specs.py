"""The kernels behind segment_reduce."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import INT32, INT64, DType
from codegen.ir.spec import STANDARD_RANK
from codegen.ir.struct import Field, Struct
from codegen.targets.ascend import segment_cases
from codegen.targets.ascend.lookup_specs import SKIPS
from codegen.targets.ascend.spec import AscendSpec
from codegen.targets.ascend.walk_specs import CLIPS, ITEM, WalkSpec

_LIST_FIELDS = (
    Field("segments", INT64),
    Field("rows", INT64, comment="indices, or rows of x if there are none"),
    Field("xRows", INT64),
    Field("offsetStep", INT64, comment="in bytes, of either sign"),
    Field("indexStep", INT64),
    Field("offsetType", INT32, comment=ITEM),
    Field("indexType", INT32, comment="0 if there are no indices"),
    SKIPS,
)


@dataclass(frozen=True, kw_only=True)
class SegmentColumns(WalkSpec):
    strategy = "columns"
    template = "ascend/segment_columns.j2"
    buffers = ("x", "offsets", "indices", "weights", "partials", "y")
    headers = (*WalkSpec.headers, "ascend/segments.h")
    walked = ("x", "unit", "partials", "y")
    numbers = (
        *_LIST_FIELDS,
        CLIPS,
        Field("rowStep", INT64, comment="from one row of x to the next"),
        Field("weightStep", INT64),
        Field("chunkStep", INT64, comment="from one chunk's partials to the next's"),
        Field("type", INT32, comment="of x and y"),
        Field("weightType", INT32, comment="0 if there are no weights"),
        Field("reduce", INT32, comment="a Reduction of reduce.h"),
        Field("divides", INT32, comment="1 for a mean"),
        Field("chunkBits", INT32),
        Field("makesPartials", INT32, comment="1 in the first of two launches"),
        Field("readsPartials", INT32, comment="1 in the second"),
    )

    op: str = "segment_reduce"
    tiling_key: int = 1305

    def cases(self) -> Iterable[Case]:
        return segment_cases.column_cases(self)


@dataclass(frozen=True, kw_only=True)
class CheckSegments(AscendSpec):
    """It reads only lists, so one kernel serves every rank."""

    strategy = "check"
    template = "ascend/segment_check.j2"
    buffers = ("offsets", "indices", "fault")
    headers = ("ascend/segments.h", "fault.h")
    stretches = 2

    op: str = "segment_reduce"
    tiling_key: int = 1306
    rank: int = STANDARD_RANK
    dtype: DType = dtypes.UINT8
    offset_bits: int = 64

    @property
    def params(self) -> Struct:
        items = Field("items", INT64, comment="in the longer list")
        reports = Field(
            "reports", INT32, comment="0 in the first launch, 1 in the second"
        )
        return Struct("CheckSegmentsPlan", (items, *_LIST_FIELDS, reports))

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.NUMERIC, 1)

    def cases(self) -> Iterable[Case]:
        return segment_cases.check_cases(self)
