"""A dtype as a run-time parameter. A kernel's side of this is in any_type.h."""

from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.wire import U32


class AnyItem(NamedTuple):
    parts: Annotated[U32, "2 for a complex number"]
    part_bytes: U32
    type: Annotated[U32, "of a part: a Type"]


def any_item(dtype: DType) -> AnyItem:
    part = dtypes.part_type(dtype)
    parts = dtype.itemsize // part.itemsize
    return AnyItem(parts, part.itemsize, dtypes.ALL.index(part))
