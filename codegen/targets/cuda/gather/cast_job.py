"""What the gathers that cast or scale share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds
from codegen.ir.scaling import Scaling
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.view import Pointer, View
from codegen.layout.axes import Axis, Pairing
from codegen.layout.factors import Factors, factors_of
from codegen.layout.lookup import Lookup
from codegen.targets.cuda.indexed import KernelShape, kernel_shape
from codegen.targets.cuda.launch import LIMIT_32, CudaProgram
from codegen.targets.cuda.scaling import FactorAxis, factor_axes, merged_factor_axes


@dataclass(frozen=True)
class CastJob:
    """All its axes keep C order, so that an item's number also finds its scale."""

    lookup: Lookup
    pairing: Pairing  # of one slice
    factors: Factors
    factor_axes: list[FactorAxis]  # of the whole result
    bounds: Bounds

    @classmethod
    def of(cls, lookup: Lookup, scaling: Scaling, bounds: Bounds) -> "CastJob":
        pairing = Pairing.in_order(lookup.one_slice, lookup.table_slice)
        varying = merged_factor_axes(factor_axes(scaling, lookup.slices.shape)[::-1])
        return cls(lookup, pairing, factors_of(scaling), varying, bounds)

    @property
    def pointers(self) -> list[Pointer]:
        indices = self.lookup.indices.pointer
        return [self.pairing.dst, self.pairing.src, indices, FAULT_RECORD]

    def least_shape(self, program: CudaProgram, axes: Sequence[Axis]) -> KernelShape:
        shape = kernel_shape(program, self.lookup, axes)
        bits = 64 if self.factors.span_bytes > LIMIT_32 else shape.offset_bits
        return KernelShape(max(shape.rank, len(self.factor_axes)), bits)


def scaled_case(case: Case, dtype: DType, scale: View) -> Case:
    """With a scale that is infinite in places, which missing items must not feel."""
    sizes = np.random.default_rng(scale.size).normal(size=scale.shape)
    sizes.flat[1::6] = np.inf
    return replace(
        case,
        inputs=(*case.inputs, scale),
        options={**case.options, "dtype": dtype},
        values={**case.values, 2: sizes},
    )
