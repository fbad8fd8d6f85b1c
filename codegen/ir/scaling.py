"""A product and a sum on the way of a move: `cast(x * scale + bias)`."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.dtypes import DType, Kind, check_cast, is_only_moved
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


def scaling_dtype(source: DType, target: DType) -> DType:
    """What the item and its factors are cast to, and each result is rounded in."""
    return dtypes.FLOAT64 if dtypes.FLOAT64 in (source, target) else dtypes.FLOAT32


def check_conversion(
    scaling: Scaling, shape: Sequence[int], source: DType, target: DType
) -> None:
    """For an op's `result`: the cast, and any factors."""
    check_cast(source, target)
    checked_scaling(scaling, shape, source, target)


def checked_scaling(
    scaling: Scaling, shape: Sequence[int], source: DType, target: DType
) -> Scaling:
    """With its arrays broadcast to `shape`."""
    if not scaling.is_given:
        return scaling
    check_cast(source, target)
    if target.kind == Kind.COMPLEX:
        raise TypeError(
            f"{'scale' if scaling.scale is not None else 'bias'} is given for a result"
            f" of {target}, but only real numbers are scaled; leave it out, or pass"
            " the real and imaginary parts apart"
        )
    if is_only_moved(target):
        raise TypeError(
            f"{'scale' if scaling.scale is not None else 'bias'} is given for a result"
            f" of {target}, which is only moved; leave it out, or convert the array in"
            " its own library first"
        )
    scale = _checked_factor("scale", scaling.scale, shape)
    bias = _checked_factor("bias", scaling.bias, shape)
    return Scaling(scale, bias)


def _checked_factor(
    name: str, factor: Factor | None, shape: Sequence[int]
) -> Factor | None:
    if factor is None or factor.array is None:
        return factor
    dtype = factor.array.dtype
    if dtype.kind == Kind.COMPLEX or dtype not in dtypes.ALL:
        raise TypeError(
            f"{name} has dtype {dtype}; pass a number, or an array with one real"
            " number in each item"
        )
    stretched = factor.array.broadcast_to(shape, name)
    return Factor(stretched, factor.number)
