"""The element types, and the spellings that name them."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from codegen.ir.names import unknown_choice


class Kind(StrEnum):
    BOOL = "bool"
    INT = "int"
    UINT = "uint"
    FLOAT = "float"
    COMPLEX = "complex"
    FLOAT8 = "float8"


@dataclass(frozen=True, repr=False)
class DType:
    name: str  # as NumPy spells it
    itemsize: int
    kind: Kind
    ctype: str  # as templates/include spells it

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self == PACKED_FLOAT4:
            raise TypeError(
                f"an item of {self} is two numbers, which NumPy has no dtype for;"
                " view the tensor as uint8"
            )
        scalar_type: Any = self.name
        if self.kind == "float8" or self.name == "bfloat16":
            import ml_dtypes  # slow to import

            scalar_type = getattr(ml_dtypes, self.name)
        dtype: np.dtype[Any] = np.dtype(scalar_type)
        return dtype

    @property
    def value_ctype(self) -> str:
        """For a kernel that casts or computes: to the others, a float8 is a byte."""
        is_float8 = self.kind == Kind.FLOAT8
        return self.name.removeprefix("float8_") if is_float8 else self.ctype

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")


BOOL = DType("bool", 1, Kind.BOOL, "boolean")
INT8 = DType("int8", 1, Kind.INT, "i8")
INT16 = DType("int16", 2, Kind.INT, "i16")
INT32 = DType("int32", 4, Kind.INT, "i32")
INT64 = DType("int64", 8, Kind.INT, "i64")
UINT8 = DType("uint8", 1, Kind.UINT, "u8")
UINT16 = DType("uint16", 2, Kind.UINT, "u16")
UINT32 = DType("uint32", 4, Kind.UINT, "u32")
UINT64 = DType("uint64", 8, Kind.UINT, "u64")
FLOAT16 = DType("float16", 2, Kind.FLOAT, "f16")
BFLOAT16 = DType("bfloat16", 2, Kind.FLOAT, "bf16")
FLOAT32 = DType("float32", 4, Kind.FLOAT, "f32")
FLOAT64 = DType("float64", 8, Kind.FLOAT, "f64")
COMPLEX64 = DType("complex64", 8, Kind.COMPLEX, "c64")
COMPLEX128 = DType("complex128", 16, Kind.COMPLEX, "c128")
FLOAT8_E4M3FN = DType("float8_e4m3fn", 1, Kind.FLOAT8, "u8")
FLOAT8_E4M3FNUZ = DType("float8_e4m3fnuz", 1, Kind.FLOAT8, "u8")
FLOAT8_E5M2 = DType("float8_e5m2", 1, Kind.FLOAT8, "u8")
FLOAT8_E5M2FNUZ = DType("float8_e5m2fnuz", 1, Kind.FLOAT8, "u8")
FLOAT8_E8M0FNU = DType("float8_e8m0fnu", 1, Kind.FLOAT8, "u8")

# A dtype's place here is its number, in stridegen.h and in any_type.h.
ALL = (
    BOOL,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    FLOAT16,
    BFLOAT16,
    FLOAT32,
    FLOAT64,
    COMPLEX64,
    COMPLEX128,
    FLOAT8_E4M3FN,
    FLOAT8_E4M3FNUZ,
    FLOAT8_E5M2,
    FLOAT8_E5M2FNUZ,
    FLOAT8_E8M0FNU,
)
INTEGERS = tuple(dtype for dtype in ALL if dtype.is_integer)
FLOATS = tuple(dtype for dtype in ALL if dtype.kind == Kind.FLOAT)
FLOAT8S = tuple(dtype for dtype in ALL if dtype.kind == Kind.FLOAT8)
NUMERIC = tuple(dtype for dtype in ALL if dtype.kind != Kind.FLOAT8)
# Two numbers in a byte, which only PyTorch has. It is moved as the float8 types are.
PACKED_FLOAT4 = DType("float4_e2m1fn_x2", 1, Kind.FLOAT8, "u8")

# One stand-in for every dtype of a size, for kernels that only move bits.
OF_SIZE = {1: UINT8, 2: UINT16, 4: UINT32, 8: UINT64, 16: COMPLEX128}

_BY_NAME = {dtype.name: dtype for dtype in (*ALL, PACKED_FLOAT4)}
_BY_NAME |= {dtype.ctype: dtype for dtype in NUMERIC if dtype.itemsize > 1}
_BY_NAME |= {
    "half": FLOAT16,
    "fp16": FLOAT16,
    "single": FLOAT32,
    "fp32": FLOAT32,
    "double": FLOAT64,
    "fp64": FLOAT64,
    "short": INT16,
    "long": INT64,
    "cfloat": COMPLEX64,
    "cdouble": COMPLEX128,
}
# Libraries disagree on these. NumPy's short codes count bytes, and others' count bits.
_AMBIGUOUS = {
    "int": "int32 in C and PyTorch, but int64 in NumPy",
    "uint": "uint32 in C, but uint64 in NumPy",
    "float": "float32 in C and PyTorch, but float64 in NumPy",
    "complex": "complex64 or complex128",
    "float8": " or ".join(dtype.name for dtype in FLOAT8S),
    "i8": "int8 in Rust and MLIR, but int64 in NumPy",
    "u8": "uint8 in Rust, but uint64 in NumPy",
    "f8": "float64 in NumPy, but a float8 type elsewhere",
    "c8": "complex64 in NumPy, but 8 bits elsewhere",
    "c16": "complex128 in NumPy, but 16 bits elsewhere",
}
_AMBIGUOUS |= {
    f"{kind[0]}{size}": f"{kind}{8 * size} in NumPy, but a count of bits elsewhere"
    for kind in ("int", "uint", "float")
    for size in (1, 2, 4)
    if f"{kind}{8 * size}" in _BY_NAME
}
_AMBIGUOUS["fp8"] = _AMBIGUOUS["float8"]
_IN_TORCH = {"int": "int32", "float": "float32"}


def as_dtype(value: object, what: str = "dtype") -> DType:
    """The DType for a name in any usual spelling, or a NumPy or PyTorch dtype."""
    if isinstance(value, DType):
        return value
    if isinstance(value, str) or type(value).__module__ == "torch":
        library, _, name = str(value).strip().lower().rpartition(".")
        if library == "torch":
            name = _IN_TORCH.get(name, name)
    else:
        try:
            native = np.dtype(value)  # type: ignore[call-overload]
        except TypeError:
            raise TypeError(f"{what} is {value!r}, which names no dtype") from None
        if not native.isnative:
            raise TypeError(
                f"{what} is byte-swapped ({native.str}); convert the array with"
                " a.astype(a.dtype.newbyteorder('='))"
            )
        name = native.name
    if name in _AMBIGUOUS:
        raise TypeError(
            f"{what} {name!r} is ambiguous: it is {_AMBIGUOUS[name]};"
            " write the full name"
        )
    if name not in _BY_NAME:
        raise TypeError(unknown_choice(what, name, (dtype.name for dtype in ALL)))
    return _BY_NAME[name]


def part_type(dtype: DType) -> DType:
    """That of a complex number's two parts. Any other is its own."""
    if dtype.kind != Kind.COMPLEX:
        return dtype
    return FLOAT32 if dtype == COMPLEX64 else FLOAT64


def is_only_moved(dtype: DType) -> bool:
    """Whether it is a float8 or float4 type that has no casts."""
    return dtype.kind == Kind.FLOAT8 and dtype not in (
        FLOAT8_E4M3FN,
        FLOAT8_E4M3FNUZ,
        FLOAT8_E5M2,
        FLOAT8_E5M2FNUZ,
    )


def can_cast(source: DType, target: DType) -> bool:
    """Whether the cast has an agreed meaning."""
    kinds = [source.kind, target.kind]
    return source == target or not (
        is_only_moved(source)
        or is_only_moved(target)
        or (Kind.FLOAT8 in kinds and Kind.FLOAT not in kinds)
        or (source.kind == Kind.COMPLEX and target.kind != Kind.COMPLEX)
    )


def check_cast(source: DType, target: DType) -> None:
    if can_cast(source, target):
        return
    if is_only_moved(source) or is_only_moved(target):
        raise TypeError(
            f"cannot cast {source} to {target}:"
            f" {source if is_only_moved(source) else target} is moved, not cast;"
            " convert the array in its own library first"
        )
    if source.kind == Kind.FLOAT8 or target.kind == Kind.FLOAT8:
        raise TypeError(
            f"cannot cast {source} to {target}: a float8 type is cast to and from"
            " float16, bfloat16, float32 and float64; cast to one of those first"
        )
    raise TypeError(
        f"cannot cast {source} to {target}: that would drop the imaginary part;"
        " pass the array's .real"
    )


def check_cast_of_part(name: str, number: int, source: DType, target: DType) -> None:
    if not can_cast(source, target):
        raise TypeError(
            f"{name}[{number}] has dtype {source}, which has no cast to {target};"
            " convert it first, or pass its .real to drop an imaginary part"
        )
