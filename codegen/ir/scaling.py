"""A product and a sum on the way of a move: `cast(x * scale + bias)`."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.ir.dtypes import DType
from codegen.ir.view import View


class Factor(NamedTuple):
    """A scale or a bias: an array, or else a number."""

    array: View | None
    number: float  # rules only pass it on, as it has no value while Python plans


class Scaling(NamedTuple):
    scale: Factor | None
    bias: Factor | None

    @property
    def is_given(self) -> bool:
        return self.scale is not None or self.bias is not None


def checked_scaling(
    scaling: Scaling, shape: Sequence[int], source: DType, target: DType
) -> Scaling:
    """With its arrays broadcast to `shape`."""
    scale = _checked_factor("scale", scaling.scale, shape)
    bias = _checked_factor("bias", scaling.bias, shape)
    return Scaling(scale, bias)


def _checked_factor(
    name: str, factor: Factor | None, shape: Sequence[int]
) -> Factor | None:
    if factor is None or factor.array is None:
        return factor
    stretched = factor.array.broadcast_to(shape, name)
    return Factor(stretched, factor.number)
