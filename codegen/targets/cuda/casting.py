"""The spec of a kernel that may cast what it reads."""

from dataclasses import dataclass

from codegen.ir.dtypes import DType
from codegen.ir.spec import Spec


@dataclass(frozen=True, kw_only=True)
class CastingSpec(Spec):
    cast_from: DType | None = None

    @property
    def casts(self) -> bool:
        return self.cast_from is not None

    @property
    def source(self) -> DType:
        return self.cast_from or self.dtype
