"""How the arrays of a scale and a bias lie along the axes of a move."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.ir.dtypes import DType
from codegen.ir.scaling import Factor, Scaling
from codegen.ir.view import Pointer


class FactorSource(NamedTuple):
    """A Factor without its strides, which the axes hold."""

    is_given: bool
    dtype: DType | None  # None unless it is an array
    first: Pointer  # to the factor of the first item along the axes
    number: float
    span_bytes: int

    def advanced(self, nbytes: int) -> "FactorSource":
        return self._replace(first=self.first.advanced(nbytes))


class Factors(NamedTuple):
    scale: FactorSource
    bias: FactorSource

    @property
    def span_bytes(self) -> int:
        """For the choice of offset width."""
        return max(self.scale.span_bytes, self.bias.span_bytes)

    def advanced(self, scale_bytes: int, bias_bytes: int) -> "Factors":
        return Factors(self.scale.advanced(scale_bytes), self.bias.advanced(bias_bytes))


def factors_of(scaling: Scaling) -> Factors:
    return Factors(_factor_source(scaling.scale), _factor_source(scaling.bias))


def _factor_source(factor: Factor | None) -> FactorSource:
    if factor is None:
        return FactorSource(False, None, Pointer(0), 0.0, 0)
    if factor.array is None:
        return FactorSource(True, None, Pointer(0), factor.number, 0)
    span = factor.array.span
    return FactorSource(
        True, factor.array.dtype, factor.array.pointer, 0.0, span.nbytes
    )


def factor_strides(factor: Factor | None, shape: Sequence[int]) -> list[int]:
    """Of a factor that was broadcast to `shape`; zeros unless it is an array."""
    if factor is None or factor.array is None:
        return [0] * len(shape)
    return list(factor.array.steps)
