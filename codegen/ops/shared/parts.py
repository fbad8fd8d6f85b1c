"""What the ops that lay arrays side by side have in common."""

from collections.abc import Sequence

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, check_cast_of_part
from codegen.ir.many import Many
from codegen.ir.view import MAX_BYTES, View


def joined_dtype(arrays: Many[View], dtype: DType | None) -> DType:
    """The result's, once checked against every part."""
    if not arrays:
        raise ValueError("arrays is empty; pass at least one array")
    result = dtype or arrays[0].dtype
    for number in range(len(arrays)):
        given = arrays[number].dtype
        if given == result:
            continue
        if dtype is None:
            raise TypeError(
                f"arrays[{number}] has dtype {given} and arrays[0] has {result}; pass"
                " arrays of one dtype, or a dtype to cast them all to"
            )
        check_cast_of_part("arrays", number, given, result)
    return result


def plus(count: int, other: int) -> int:
    """A sum of counts that may be over every limit, where C++ must not overflow."""
    return count + other if count < MAX_BYTES and other < MAX_BYTES else MAX_BYTES + 1


def stretch_of(line: View, first: int, shape: Sequence[int]) -> View:
    """Items of a view with one axis, from `first` on, in C order as that shape."""
    step = line.steps[0]
    strides = tuple(items * step for items in View.dense(shape, dtypes.UINT8).strides)
    return View(
        tuple(shape), strides, line.dtype, line.offset + first * step, line.slot
    )
