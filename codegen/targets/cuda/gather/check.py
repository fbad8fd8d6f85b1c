"""Checking indices without moving data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Bounds
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive
from codegen.layout.arithmetic import ceil_div
from codegen.layout.lookup import Lookup
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.indexed import (
    IndexSpec,
    LookupFields,
    kernel_shape,
    lookup_fields,
    shapes_to_build,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    NotBuiltError,
    launch,
)


class CheckParams(NamedTuple):
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class CheckSpec(IndexSpec):
    strategy = "check"
    template = "cuda/check_indices.j2"
    primitive = Primitive.GATHER
    record = CheckParams
    buffers = ("fault", "indices")
    per_thread = 4

    tiling_key: int = 10
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"check_indices_{self.suffix}"

    @property
    def group(self) -> str:
        return "check_indices"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    def cases(self) -> Iterator[Case]:
        options = {"batch_dims": 0, "bounds": "raise"}
        for label, rows, extents in (("1-D", [1100], [7]), ("2-D", [5, 9], [3, 100])):
            x = dense((*extents, 0), self.dtype)
            indices = flipped(padded((*rows, len(extents)), self.index_type), 0)
            good = draw_indices(rows, extents, self.index_type)
            last_bad = good.copy()
            last_bad.flat[-1] = extents[-1]
            for kind, values in (
                ("good", good),
                ("the last bad", last_bad),
                ("many bad", draw_indices(rows, extents, self.index_type, bad=True)),
            ):
                yield Case(
                    f"{label}, {kind}",
                    "gather_nd",
                    (x, indices),
                    options,
                    values={1: values},
                    bad_index=kind != "good",
                )
        if self.index_type.kind == "int":
            inputs = dense((3, 4, 0), self.dtype), dense((3, 2), self.index_type)
            skipping = {**options, "negative": "skip"}
            for last in (3, 4):
                tuples = {1: np.array([[-9, 0], [2, -1], [-9, last]])}
                label = f"padding, then {last}"
                yield Case(label, "gather_nd", inputs, skipping, None, tuples, last > 3)


def specs(matrix: Matrix) -> Iterator[CheckSpec]:
    for shape in shapes_to_build(matrix, has_flat=False):
        yield CheckSpec(**shape)


def check_ahead(program: CudaProgram, lookup: Lookup, bounds: Bounds) -> Bounds:
    """Check first where the main kernel cannot, and return the mode left to it."""
    if bounds in (Bounds.DROP, Bounds.CLIP):
        return bounds
    if not lookup.indices.size:
        return Bounds.DROP if bounds == Bounds.RAISE else bounds
    protects_out = bounds == Bounds.RAISE and not program.out_is_new
    if not protects_out and lookup.slices.size and lookup.table.size:
        return bounds
    if not _launch_check(program, lookup.without_data()):
        raise NotBuiltError(
            "no kernel was built that only checks indices; generate the library with"
            f" --op gather_nd and --index-type {lookup.indices.dtype}, or drop bad ones"
        )
    await_if_raising(program, lookup, bounds)
    return Bounds.DROP


def await_if_raising(program: CudaProgram, lookup: Lookup, bounds: Bounds) -> None:
    if bounds == Bounds.RAISE:
        extents = lookup.indexed.shape
        program.await_bounds(lookup.given_indices, extents, lookup.given_axis)


def _launch_check(program: CudaProgram, lookup: Lookup) -> bool:
    shape = kernel_shape(program, lookup, [])
    spec = CheckSpec(
        rank=shape.rank, index_type=lookup.indices.dtype, offset_bits=shape.offset_bits
    )
    blocks = ceil_div(lookup.rows, spec.threads * spec.per_thread)
    params = CheckParams(lookup_fields(lookup, Bounds.DEFER))
    return launch(program, spec, blocks, [FAULT_RECORD, lookup.indices.pointer], params)
