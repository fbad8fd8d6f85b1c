"""A sample of the kernels that are made on demand, for the text that only they hold."""

from dataclasses import replace

from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ir.spec import STANDARD_RANK, Spec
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
    """They compile as one unit."""
    return _casts(target) + (_widened() if target == "cuda" else _ordered_scatters())


def _casts(target: str) -> list[Spec]:
    """The simplest kernel of each."""
    pairs = (cast.split(":") for cast in _CASTS)
    casts = tuple((dtypes.as_dtype(a), dtypes.as_dtype(b)) for a, b in pairs)
    copies = Matrix(("copy",), (target,))
    if target == "cuda":
        copies = replace(copies, ranks=(1,), vec_sizes=(1,), tiling_keys=("strided",))
    added = _added(copies, replace(copies, casts=casts))
    return [spec for spec in added if spec.offset_bits == 32]


def _widened() -> list[Spec]:
    """A kernel with 64-bit offsets for each strategy that has none in the matrix."""
    specs = [kernel.spec for kernel in kernels_of(Matrix(targets=("cuda",)))]
    wide = {spec.strategy for spec in specs if spec.offset_bits == 64}
    narrow = {s.strategy: s for s in specs if s.stretches and s.strategy not in wide}
    return [replace(s, offset_bits=64, rank=STANDARD_RANK) for s in narrow.values()]


def _ordered_scatters() -> list[Spec]:
    scatters = Matrix(
        ("scatter_nd",),
        ("ascend",),
        dtypes=tuple(map(dtypes.as_dtype, _REDUCED)),
        index_types=(dtypes.INT32,),
    )
    return _added(scatters, replace(scatters, tiling_keys=("ordered",)))


def _added(usual: Matrix, widened: Matrix) -> list[Spec]:
    listed = {kernel.spec for kernel in kernels_of(usual)}
    return [kernel.spec for kernel in kernels_of(widened) if kernel.spec not in listed]
