"""What a copy of many regions, or of one array extended past its ends, is asked."""

from enum import StrEnum
from typing import NamedTuple

from codegen.ir.view import View


class Region(NamedTuple):
    """Two views of one shape. It casts if their dtypes differ."""

    dst: View
    src: View


class PadMode(StrEnum):
    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"
    WRAP = "wrap"


class Extension(NamedTuple):
    """x continued past its ends, of which the result is a window. Both hold items."""

    starts: tuple[int, ...]  # where item 0 of each axis of x lies in the result
    mode: PadMode
    value: bytes  # one item, for CONSTANT; rules only pass it on
