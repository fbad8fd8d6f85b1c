"""Checking indices without moving data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.steps import FAULT_RECORD, AwaitBounds
from codegen.ir.struct import Struct
from codegen.layout.arithmetic import ceil_div
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.index import base
from codegen.targets.cuda.index.cases import draw_indices


@dataclass(frozen=True, kw_only=True)
class CheckSpec(base.IndexSpec):
    strategy = "check"
    template = "cuda/check_indices.j2"
    buffers = ("fault", "indices")
    per_thread = 4

    op: str = "gather_nd"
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

    @property
    def params(self) -> Struct:
        return self.struct("Check")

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


def specs(matrix: Matrix) -> Iterator[CheckSpec]:
    for shape in base.shapes_to_build(matrix, has_flat=False):
        yield CheckSpec(**shape)


def plan_check(program: Program, lookup: Lookup) -> None:
    """Report any bad index."""
    lookup = lookup.without_data()
    spec = CheckSpec(**base.shape_of_kernel(program, lookup))
    program.launch(
        spec,
        ceil_div(lookup.rows, spec.threads * spec.per_thread),
        FAULT_RECORD,
        lookup.indices.pointer,
        lookup=base.lookup_values(lookup, "defer", spec.offset_bits),
    )


def await_bounds(program: Program, lookup: Lookup) -> None:
    program.steps.append(
        AwaitBounds(lookup.indices, lookup.indexed.shape, lookup.batch_dims)
    )


def check_ahead(program: Program, lookup: Lookup, bounds: str) -> str:
    """Check first where the main kernel cannot, and return the mode left to it."""
    if bounds not in ("raise", "defer") or not lookup.indices.size:
        return "drop" if bounds == "raise" else bounds
    protects_out = bounds == "raise" and not program.out_is_new
    if not protects_out and lookup.slices.size and lookup.table.size:
        return bounds
    plan_check(program, lookup)
    if bounds == "raise":
        await_bounds(program, lookup)
    return "drop"
