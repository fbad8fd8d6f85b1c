"""What the specs of the built-in CUDA kernels have in common."""

import pkgutil
import typing
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import EnumType
from typing import Any, ClassVar

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.spec import Spec
from codegen.ir.struct import Struct
from codegen.ir.target import Primitive
from codegen.targets.cuda.params import struct_of


@dataclass(frozen=True, kw_only=True)
class CudaSpec(Spec):
    primitive: ClassVar[Primitive]
    record: ClassVar[type]  # of its parameters, in wire types
    # Buffers that are one array in place, and so are not `__restrict__`. It would not
    # do to choose between two that are: the compiler then takes both for read-only.
    may_alias: ClassVar[tuple[str, ...]] = ()

    @property
    def params(self) -> Struct:
        return struct_of(self.record, self.rank, self.offset_bits)


@dataclass(frozen=True, kw_only=True)
class CastingSpec(CudaSpec):
    """A kernel that may cast what it reads."""

    cast_from: DType | None = None

    @property
    def casts(self) -> bool:
        return self.cast_from is not None

    @property
    def source(self) -> DType:
        return self.cast_from or self.dtype

    @property
    def cast_name(self) -> str:
        return f"{self.source.value_ctype}_to_{self.dtype.value_ctype}"


def key_fields(kind: type[CudaSpec]) -> list[str]:
    """The fields that tell the kernels of a class apart. C++ has only these."""
    return [f.name for f in fields(kind) if f.name not in ("op", "tiling_key")]


def spec_of_key(kind_name: str, numbers: Sequence[int]) -> CudaSpec:
    """From the numbers that `key_of` in templates/host/kernel.h makes of a spec."""
    kind: type[CudaSpec] = pkgutil.resolve_name(kind_name)
    hints = typing.get_type_hints(kind)
    values: dict[str, Any] = {}
    for name, number in zip(key_fields(kind), numbers, strict=False):
        if hints[name] in (int, bool):
            values[name] = hints[name](number)
        elif isinstance(hints[name], EnumType):
            values[name] = list(hints[name])[number]
        else:
            values[name] = None if number < 0 else dtypes.ALL[number]
    return kind(**values)
