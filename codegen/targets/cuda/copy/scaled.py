"""What a copy strategy needs to take a scale and a bias. See scaled_copy.h."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple

from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.struct import Struct
from codegen.ir.view import View
from codegen.layout.axes import UNIT_AXIS, Axis
from codegen.layout.factors import Factors
from codegen.targets.cuda.copy.base import CopySpec
from codegen.targets.cuda.params import struct_of
from codegen.targets.cuda.scaling import (
    FactorAxes,
    FactorAxis,
    FactorForm,
    FactorSteps,
    ScalingFields,
    ScalingSpec,
    merged_factor_axes,
    scaling_fields,
)


class FactorGrid(NamedTuple):
    scaling: ScalingFields
    inner: Annotated[FactorSteps, "along the axes that the kernel walks itself"]
    middle: FactorSteps
    outer: FactorSteps
    axes: Annotated[FactorAxes, "along the rest, innermost first"]

    @property
    def in_walk(self) -> FactorSteps:
        """Not zero for a factor that varies along the inner or the middle axis."""
        return FactorSteps(
            self.inner.scale | self.middle.scale, self.inner.bias | self.middle.bias
        )


def factor_grid(
    factors: Factors, walked: Sequence[Axis], rest: Sequence[Axis]
) -> FactorGrid:
    """`walked` is up to three axes, from the inner one."""
    steps = [_steps_along(axis) for axis in [*walked, UNIT_AXIS, UNIT_AXIS]]
    axes = merged_factor_axes([FactorAxis(it.extent, _steps_along(it)) for it in rest])
    return FactorGrid(scaling_fields(factors), steps[0], steps[1], steps[2], axes)


def _steps_along(axis: Axis) -> FactorSteps:
    return FactorSteps(axis.scale, axis.bias)


@dataclass(frozen=True, kw_only=True)
class ScalableSpec(CopySpec, ScalingSpec):
    """The kernels that scale are made on demand."""

    scaled_record: ClassVar[type]  # `record` as its `copy`, then a FactorGrid

    @property
    def converts(self) -> bool:
        return self.casts or self.scales

    @property
    def number_headers(self) -> tuple[str, ...]:
        return ("scaled_copy.h",) if self.scales else super().number_headers

    @property
    def shape_suffix(self) -> str:
        return f"{self.scaling_suffix}_{super().shape_suffix}".removeprefix("_")

    @property
    def params(self) -> Struct:
        record = self.scaled_record if self.scales else self.record
        return struct_of(record, self.rank, self.offset_bits)

    @abstractmethod
    def unscaled_cases(self) -> Iterator[Case]: ...

    def cases(self) -> Iterator[Case]:
        """With each layout of the factors; the verifier keeps those that reach it."""
        for case in self.unscaled_cases():
            assert case.out is not None
            choices = [
                _factors_to_try(form, dtype, case.out, number)
                for (form, dtype), number in zip(
                    self.factor_forms.values(), (1 / 3, -0.7), strict=True
                )
            ]
            for turn, factors in enumerate(itertools.product(*choices)):
                label = f"{case.label}, factors {turn}" if self.scales else case.label
                yield replace(case, label=label, inputs=(*case.inputs, *factors))


def _factors_to_try(
    form: FactorForm, dtype: DType | None, dst: View, number: float
) -> list[Any]:
    if dtype is None:
        return [None if form == FactorForm.NONE else number]
    if form == FactorForm.ONE:
        return [View.dense((), dtype)]
    along_each = [
        View.dense((extent, *[1] * (dst.rank - 1 - axis)), dtype)
        for axis, extent in enumerate(dst.shape)
    ]
    return [*along_each, View.dense(dst.shape, dtype)[::-1]]
