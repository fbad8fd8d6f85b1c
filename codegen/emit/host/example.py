"""What a folder's example program tries: its ops, in types that it has kernels for."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ops.registry import Kernel

_ITEMS = {
    dtypes.FLOAT32: "float",
    dtypes.FLOAT64: "double",
    dtypes.COMPLEX64: "std::complex<float>",
    dtypes.COMPLEX128: "std::complex<double>",
} | {dtype: f"std::{dtype}_t" for dtype in dtypes.ALL if dtype.is_integer}


class Example(NamedTuple):
    ops: set[str]
    dtype: DType
    index_type: DType | None  # if an op needs one

    @property
    def moves_bits(self) -> bool:
        """Whether C++ has no arithmetic for its dtype."""
        return self.dtype not in _ITEMS

    @property
    def item(self) -> str:
        return _ITEMS.get(self.dtype, f"std::uint{8 * self.dtype.itemsize}_t")


def example_of(ops: Collection[str], kernels: Sequence[Kernel]) -> Example:
    served = {dtype for kernel in kernels for dtype in kernel.points}
    dtype = next((d for d in (*_ITEMS, *dtypes.ALL) if d in served), dtypes.FLOAT32)
    tried = set(ops) if dtype in _ITEMS else set(ops) - {"scatter_nd_add"}
    if tried.isdisjoint(("gather_nd", "scatter_nd_add")):
        return Example(tried, dtype, None)
    held = {kernel.spec.index_type for kernel in kernels}
    index_type = next((d for d in dtypes.ALL if d in held), dtypes.INT32)
    return Example(tried, dtype, dtypes.INT32 if dtypes.INT32 in held else index_type)
