"""How a kernel takes a number. A record of these declares a parameter struct."""

from enum import StrEnum
from typing import Annotated


class Wire(StrEnum):
    U32 = "u32"
    I32 = "i32"
    DIVISOR32 = "divisor32"  # with the constants to divide by multiplying
    F64 = "f64"  # a Factor's number
    ADDRESS = "address"  # a Pointer, as the u64 that it is at the launch
    PATTERN = "pattern"  # the bytes of an item, repeated to fill four u32
    # These are as wide as the kernel's offsets.
    COUNT = "count"
    OFFSET = "offset"
    DIVISOR = "divisor"


Flag = Annotated[bool, Wire.U32]
U32 = Annotated[int, Wire.U32]
I32 = Annotated[int, Wire.I32]
Divisor32 = Annotated[int, Wire.DIVISOR32]
F64 = Annotated[float, Wire.F64]
Pattern = Annotated[bytes, Wire.PATTERN]
Count = Annotated[int, Wire.COUNT]
Offset = Annotated[int, Wire.OFFSET]
Divisor = Annotated[int, Wire.DIVISOR]
