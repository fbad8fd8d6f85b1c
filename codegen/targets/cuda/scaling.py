"""How a kernel takes a scale and a bias. Its side of this is in scaling.h."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, NamedTuple, TypeVar

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.scaling import Scaling, scaling_dtype
from codegen.ir.view import Address
from codegen.ir.wire import F64, U32, Divisor, Flag, Offset
from codegen.layout.axes import UNIT_AXIS, Axis, merge
from codegen.layout.factors import Factors, FactorSource, factor_strides
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.spec import CastingSpec


class FactorFields(NamedTuple):
    array: Address
    number: F64
    is_given: Flag
    item_bytes: Annotated[U32, "of the array; 0 if there is none"]
    type: Annotated[U32, "of the array: a Type"]


class ScalingFields(NamedTuple):
    scale: FactorFields
    bias: FactorFields


class FactorSteps(NamedTuple):
    scale: Offset
    bias: Offset


class FactorAxis(NamedTuple):
    extent: Divisor
    steps: FactorSteps


FactorAxes = Annotated[Sequence[FactorAxis], Room()]


def scaling_fields(factors: Factors) -> ScalingFields:
    return ScalingFields(_factor_fields(factors.scale), _factor_fields(factors.bias))


def _factor_fields(factor: FactorSource) -> FactorFields:
    if factor.dtype is None:
        return FactorFields(factor.first, factor.number, factor.is_given, 0, 0)
    code = dtypes.ALL.index(factor.dtype)
    return FactorFields(factor.first, factor.number, True, factor.dtype.itemsize, code)


def factor_axes(scaling: Scaling, shape: Sequence[int]) -> list[FactorAxis]:
    """One for each axis of the shape that the factors were broadcast to, in order."""
    scale = factor_strides(scaling.scale, shape)
    bias = factor_strides(scaling.bias, shape)
    return [
        FactorAxis(shape[n], FactorSteps(scale[n], bias[n])) for n in range(len(shape))
    ]


def merged_factor_axes(axes: Sequence[FactorAxis]) -> list[FactorAxis]:
    """The same positions along the fewest axes, but at least one. Innermost first."""
    merged = merge([Axis(it.extent, it.steps.scale, it.steps.bias) for it in axes])
    some = merged if merged else (UNIT_AXIS,)
    return [FactorAxis(axis.extent, FactorSteps(axis.src, axis.dst)) for axis in some]


class FactorForm(StrEnum):
    """What a kernel knows of a factor when it is compiled."""

    NONE = "none"
    NUMBER = "number"
    ONE = "one"  # an array of one value
    PER_WORD = "per_word"  # an array that has one value for all the items of a word
    PER_ITEM = "per_item"


@dataclass(frozen=True, kw_only=True)
class ScalingSpec(CastingSpec):
    """A kernel that may scale what it reads. If it does, `dtype` is no stand-in."""

    scale_form: FactorForm = FactorForm.NONE
    scale_type: DType | None = None  # of its array
    bias_form: FactorForm = FactorForm.NONE
    bias_type: DType | None = None

    @property
    def scales(self) -> bool:
        return self.scale_form != FactorForm.NONE or self.bias_form != FactorForm.NONE

    @property
    def factor_forms(self) -> dict[str, tuple[FactorForm, DType | None]]:
        return {
            "scale": (self.scale_form, self.scale_type),
            "bias": (self.bias_form, self.bias_type),
        }

    @property
    def scaling_suffix(self) -> str:
        """For a kernel's name, such as `_scale_one_f32_bias_number`."""
        return "".join(
            f"_{name}_{form}" + (f"_{dtype.value_ctype}" if dtype else "")
            for name, (form, dtype) in self.factor_forms.items()
            if form != FactorForm.NONE
        )

    @property
    def scaler(self) -> str:
        """The C++ type that applies the factors."""
        factors = [
            f"Factor<FactorForm::k{form.title().replace('_', '')}"
            + (f", {dtype.value_ctype}>" if dtype else ">")
            for form, dtype in self.factor_forms.values()
        ]
        real = scaling_dtype(self.source, self.dtype)
        return f"Scaler<{real.ctype}, {', '.join(factors)}>"


AnyScalingSpec = TypeVar("AnyScalingSpec", bound=ScalingSpec)


def with_factors(
    spec: AnyScalingSpec, factors: Factors, in_word: FactorSteps
) -> AnyScalingSpec:
    """The kernel tuned for these factors. Those of a word lie `in_word` apart."""
    return replace(
        spec,
        scale_form=_factor_form(factors.scale, in_word.scale),
        scale_type=factors.scale.dtype,
        bias_form=_factor_form(factors.bias, in_word.bias),
        bias_type=factors.bias.dtype,
    )


def _factor_form(factor: FactorSource, step_in_word: int) -> FactorForm:
    if factor.dtype is None:
        return FactorForm.NUMBER if factor.is_given else FactorForm.NONE
    if factor.span_bytes == factor.dtype.itemsize:
        return FactorForm.ONE
    return FactorForm.PER_ITEM if step_in_word else FactorForm.PER_WORD
