"""The structs that kernel parameters are built from, and their values."""

import functools
from collections.abc import Sequence
from typing import Any

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.struct import Field, Struct
from codegen.layout.arithmetic import divisor
from codegen.layout.axes import UNIT_AXIS, Axis

U32, I32 = dtypes.UINT32, dtypes.INT32


def count_type(bits: int) -> DType:
    return dtypes.UINT32 if bits == 32 else dtypes.UINT64


def offset_type(bits: int) -> DType:
    return dtypes.INT32 if bits == 32 else dtypes.INT64


@functools.cache
def divisor_struct(bits: int) -> Struct:
    return Struct(
        f"Divisor{bits}",
        (
            Field("value", count_type(bits)),
            Field(
                "magic",
                count_type(bits),
                comment="2^(bits + shift) / value + 1, less 2^bits",
            ),
            Field("shift", U32, comment="log2(value), rounded up"),
        ),
    )


@functools.cache
def axis_struct(bits: int) -> Struct:
    return Struct(
        f"Axis{bits}",
        (
            Field("extent", divisor_struct(bits)),
            Field("src_stride", offset_type(bits)),
            Field("dst_stride", offset_type(bits)),
        ),
    )


def span_field(bits: int, of: str) -> Field:
    ends = Field("begin", offset_type(bits)), Field("end", offset_type(bits))
    return Field(
        "span",
        Struct(f"Span{bits}", ends),
        comment=f"the bytes of {of} that may be touched",
    )


def axes_fields(
    prefix: str, rank: int, bits: int, comment: str = "innermost first"
) -> tuple[Field, Field]:
    """A list of up to `rank` axes, and its length."""
    return (
        Field(f"{prefix}rank", U32),
        Field(f"{prefix}axes", axis_struct(bits), rank, comment),
    )


def axis_values(axes: Sequence[Axis], bits: int) -> list[dict[str, Any]]:
    return [
        {"extent": divisor(extent, bits), "src_stride": src, "dst_stride": dst}
        for extent, src, dst in axes or [UNIT_AXIS]
    ]


def axes_values(prefix: str, axes: Sequence[Axis], bits: int) -> dict[str, Any]:
    """The values of `axes_fields`."""
    values = axis_values(axes, bits)
    return {f"{prefix}rank": len(values), f"{prefix}axes": values}
