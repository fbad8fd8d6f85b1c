import ctypes

import numpy as np
import pytest

from codegen.ir.dtypes import INT16, INT32, INT64, UINT8, UINT32
from codegen.ir.struct import Field, Struct

INNER = Struct("Inner", (Field("wide", INT64), Field("narrow", UINT8)))
OUTER = Struct(
    "Outer",
    (
        Field("flag", UINT8),
        Field("steps", INT16, 3),
        Field("inner", INNER, 2),
        Field("count", UINT32),
    ),
)
VALUES = {
    "flag": True,
    "steps": [-1, np.int64(2)],
    "inner": [{"wide": -(2**63), "narrow": 255}],
    "count": 2**32 - 1,
}


class Inner(ctypes.Structure):
    _fields_ = (("wide", ctypes.c_int64), ("narrow", ctypes.c_uint8))


class Outer(ctypes.Structure):
    _fields_ = (
        ("flag", ctypes.c_uint8),
        ("steps", ctypes.c_int16 * 3),
        ("inner", Inner * 2),
        ("count", ctypes.c_uint32),
    )


def test_packs_as_c_does_and_pads_arrays_with_zeros():
    expected = Outer(1, (-1, 2, 0), (Inner(-(2**63), 255), Inner()), 2**32 - 1)
    assert OUTER.pack(VALUES) == bytes(expected)


def test_nested_structs_are_declared_first():
    assert list(OUTER.with_nested()) == [INNER, OUTER]


@pytest.mark.parametrize(
    "dtype, value", [(INT32, 2**31), (INT32, -(2**31) - 1), (UINT32, -1), (UINT32, 1.0)]
)
def test_value_is_never_narrowed(dtype, value):
    with pytest.raises(ValueError, match=f"One.size is {dtype} and cannot hold"):
        Struct("One", (Field("size", dtype),)).pack({"size": value})


@pytest.mark.parametrize(
    "values, message",
    [
        (VALUES | {"steps": [1, 2, 3, 4]}, "holds 3 values, not 4"),
        (VALUES | {"spare": 1}, "needs the fields"),
        ({"flag": 1}, "needs the fields"),
    ],
)
def test_wrong_fields_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        OUTER.pack(values)
