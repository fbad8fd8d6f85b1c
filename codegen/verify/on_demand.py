"""A sample of the kernels that are made on demand, for the text that only they hold."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.spec import Spec
from codegen.ops.registry import kernels_of

# Between them they take every branch of convert.h.
_CASTS = (
    "uint8:float16",
    "int32:bfloat16",
    "int64:bfloat16",
    "uint64:bfloat16",
    "int64:int16",
    "float64:float16",
    "float32:bfloat16",
    "float64:float32",
    "bfloat16:float64",
    "float16:int8",
    "float64:int32",
    "float32:uint64",
    "float32:bool",
    "bool:float32",
    "float32:complex64",
    "complex128:complex64",
)
# And these every branch of ascend/reduce.h.
_REDUCED = ("bool", "int8", "float16", "float32", "complex64")


def sample_on_demand(target: str) -> list[Spec]:
    """The simplest kernel of each cast, and Ascend's scatters without atomics."""
    pairs = (cast.split(":") for cast in _CASTS)
    casts = tuple((dtypes.as_dtype(a), dtypes.as_dtype(b)) for a, b in pairs)
    copies = Matrix(("copy",), (target,))
    if target == "cuda":
        copies = replace(copies, ranks=(1,), vec_sizes=(1,), tiling_keys=("strided",))
    added = _added(copies, replace(copies, casts=casts))
    specs = [spec for spec in added if spec.offset_bits == 32]
    if target == "ascend":
        scatters = Matrix(
            ("scatter_nd",),
            (target,),
            dtypes=tuple(map(dtypes.as_dtype, _REDUCED)),
            index_types=(dtypes.INT32,),
        )
        specs += _added(scatters, replace(scatters, tiling_keys=("ordered",)))
    return specs


def _added(usual: Matrix, widened: Matrix) -> list[Spec]:
    listed = {kernel.spec for kernel in kernels_of(usual)}
    return [kernel.spec for kernel in kernels_of(widened) if kernel.spec not in listed]
