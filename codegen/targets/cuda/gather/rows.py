"""The gather of odd rows, in 16-byte words that are shifted into place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.wire import Divisor, Offset
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.gather.base import GATHERS, GatherJob, GatherSpec
from codegen.targets.cuda.indexed import (
    LookupFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
    shapes_to_build,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)


class GatherRowsParams(NamedTuple):
    out_bytes: Offset
    row_bytes: Divisor
    span: TableSpan
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherRowsSpec(GatherSpec):
    strategy = "rows"
    template = "cuda/gather_rows.j2"
    record = GatherRowsParams
    headers = ("lookup.h", "unaligned.h")  # type: ignore[assignment]
    per_thread = 1

    tiling_key: int = 12
    dtype: DType = dtypes.UINT8
    vec_size: int = 16

    @property
    def points(self) -> Mapping[DType, int]:
        return {d: 16 // d.itemsize for d in dtypes.ALL if d.itemsize <= 4}

    def cases(self) -> Iterator[Case]:
        u8, f16 = dtypes.UINT8, dtypes.FLOAT16
        yield self.case("odd rows", dense((23, 67), f16), [72])
        yield self.case(
            "shortest rows",
            padded((19, 16), u8, 1, 3),
            [33],
            out=dense((33, 16), u8, 5),
        )
        for bounds in ("defer", "clip"):
            x = flipped(padded((4, 5, 21), u8, 2), 1)
            yield self.case(f"two indices, {bounds}", x, [40], depth=2, bounds=bounds)
        if self.rank > 1:
            yield self.case("batched", dense((3, 5, 35), u8, 1), [3, 7], batch_dims=1)


def specs(matrix: Matrix) -> Iterator[GatherRowsSpec]:
    for shape in shapes_to_build(matrix, has_flat=True):
        yield GatherRowsSpec(**shape)


@GATHERS.at(20)
def plan_shifted_rows(program: CudaProgram, job: GatherJob) -> bool:
    if job.row_bytes < 16 or not program.target.prefers("rows", job.word < 8):
        return False
    lookup = job.lookup
    shape = kernel_shape(program, lookup, [])
    spec = GatherRowsSpec(
        rank=shape.rank, index_type=lookup.indices.dtype, offset_bits=shape.offset_bits
    )
    program.notes.append("16-byte words all the same, shifted into place")
    params = GatherRowsParams(
        out_bytes=lookup.slices.nbytes,
        row_bytes=job.row_bytes,
        span=job.table_span,
        lookup=lookup_fields(lookup, job.bounds),
    )
    slots = slots_in_run(lookup.slices.nbytes, 16, job.pairing.dst.offset, [])
    blocks = ceil_div(slots, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, job.pointers, params, shape.flat_or_standard)
