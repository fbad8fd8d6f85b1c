"""What the scatter kernels share: which dtypes reduce alike, and their cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.spec import points_of_word
from codegen.ir.view import View
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda.casting import CastingSpec

REDUCTIONS = ("set", "add", "mul", "min", "max")
_ON_BOOL = {"add": "max", "mul": "min"}
_PARTS = {dtypes.COMPLEX64: dtypes.FLOAT32, dtypes.COMPLEX128: dtypes.FLOAT64}


def shared_form(reduce: str, dtype: DType, casts: bool = False) -> tuple[str, DType]:
    """The reduction and dtype of the kernel that serves these."""
    if reduce == "set":
        return reduce, dtype if casts else dtypes.OF_SIZE[dtype.itemsize]
    if dtype.kind == "bool":
        return _ON_BOOL.get(reduce, reduce), dtypes.UINT8
    if dtype.is_integer and reduce in ("add", "mul"):
        return (
            reduce,
            dtypes.OF_SIZE[dtype.itemsize],
        )  # they wrap, so signs do not matter
    if reduce == "add" and not casts:
        return reduce, _PARTS.get(dtype, dtype)
    return reduce, dtype


def forms(reduce: str) -> list[DType]:
    """The kernel dtypes that cover every dtype, for any reduction but "set"."""
    allowed = (
        d for d in dtypes.NUMERIC if d.kind != "complex" or reduce in ("add", "mul")
    )
    pairs = dict.fromkeys(shared_form(reduce, dtype) for dtype in allowed)
    return [dtype for shared, dtype in pairs if shared == reduce]


def op_of(reduce: str) -> str:
    return "scatter_nd_add" if reduce == "add" else "scatter_nd"


@dataclass(frozen=True, kw_only=True)
class ReducingSpec(CastingSpec):
    reduce: str

    @property
    def moves_words(self) -> bool:
        return self.reduce == "set" and not self.casts

    @property
    def items(self) -> str:
        """The part of a name that says what is done to what."""
        if self.moves_words:
            return f"set_w{self.word_bytes}"
        cast = f"{self.source.ctype}_to_" if self.casts else ""
        return f"{self.reduce}_{cast}{self.dtype.ctype}_v{self.vec_size}"

    @property
    def points(self) -> Mapping[DType, int]:
        if self.moves_words:
            return points_of_word(self.word_bytes)
        points = {}
        for dtype in dtypes.NUMERIC:
            shared = shared_form(self.reduce, dtype, self.casts)
            if shared == (self.reduce, self.dtype):
                points[dtype] = max(1, self.word_bytes // dtype.itemsize)
        return points


def scatter_case(
    label: str,
    reduce: str,
    x: View,
    indices: NDArray[Any],
    updates: View,
    bounds: str = "defer",
    bad_index: bool = False,
    deterministic: bool = False,
) -> Case:
    """A scatter in place."""
    layout = flipped(padded(indices.shape, dtypes.as_dtype(indices.dtype), skew=1), 0)
    options = {"reduce": reduce, "bounds": bounds, "deterministic": deterministic}
    return Case(
        label, "scatter_nd", (x, layout, updates), options, x, {1: indices}, bad_index
    )
