"""The gather of odd rows, in 16-byte words of the result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.target import Target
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
    Streams,
    launch,
)
from codegen.targets.cuda.target import overruled


class GatherRowsParams(NamedTuple):
    out_bytes: Offset
    row_bytes: Divisor
    streams: Streams
    span: TableSpan
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class GatherRowsSpec(GatherSpec):
    """`dtype` is the aligned part that it loads; with bytes, it shifts whole words."""

    strategy = "rows"
    template = "cuda/gather_rows.j2"
    record = GatherRowsParams
    headers = ("lookup.h", "unaligned.h")  # type: ignore[assignment]

    tiling_key: int = 12
    dtype: DType = dtypes.UINT8
    vec_size: int = 16

    @property
    def per_thread(self) -> int:
        return 1 if self.dtype.itemsize == 1 else 2

    @property
    def min_blocks(self) -> int:  # type: ignore[override]
        """The flat ones gain a tenth from being held to 32 registers."""
        return 8 if self.rank == 1 and self.offset_bits == 32 else 0

    @property
    def name(self) -> str:
        parts = f"_by{self.dtype.itemsize}" if self.dtype.itemsize > 1 else ""
        return f"gather_rows_w16{parts}_{self.suffix}"

    @property
    def points(self) -> Mapping[DType, int]:
        widest = max(self.dtype.itemsize, 4)
        return {d: 16 // d.itemsize for d in dtypes.ALL if d.itemsize <= widest}

    def case_target(self, target: Target) -> Target:
        return overruled(
            super().case_target(target),
            staged=False,
            rows=True,
            parts=self.dtype.itemsize > 1,
        )

    def cases(self) -> Iterator[Case]:
        part = self.dtype
        odd = dtypes.FLOAT16 if part.itemsize == 1 else part
        yield self.case("odd rows", dense((23, 67), odd), [72])
        shortest = 16 if part.itemsize == 1 else 3
        x, out = padded((19, shortest), part, 1, 3), dense((33, shortest), part, 5)
        yield self.case("shortest rows", x, [33], out=out)
        for bounds in ("defer", "clip"):
            x = flipped(padded((4, 5, 21), part, 2), 1)
            yield self.case(f"two indices, {bounds}", x, [40], depth=2, bounds=bounds)
        yield self.case("one index, drop", dense((9, 21), part), [700], bounds="drop")
        if self.rank > 1:
            x = dense((3, 5, 35), part, 1)
            yield self.case("batched", x, [3, 7], batch_dims=1)


def specs(matrix: Matrix) -> Iterator[GatherRowsSpec]:
    """Those that load parts are built flat, and otherwise emitted on demand."""
    for shape in shapes_to_build(matrix, has_flat=True):
        yield GatherRowsSpec(**shape)
        for part in (4, 8) if shape["rank"] == 1 and shape["offset_bits"] == 32 else ():
            dtype = dtypes.OF_SIZE[part]
            yield GatherRowsSpec(dtype=dtype, vec_size=16 // part, **shape)


@GATHERS.at(20)
def plan_gather_rows(program: CudaProgram, job: GatherJob) -> bool:
    """No word may span three rows."""
    has_parts = job.word in (4, 8) and job.row_bytes >= max(12, 2 * job.word)
    # A small call is over before it could gain from fewer, longer threads.
    is_large = job.lookup.slices.nbytes > program.target.kept_bytes
    # Such rows each wait for DRAM, and then one load for a row beats one for each part.
    are_far_apart = job.row_bytes < 16 and job.table_span.nbytes > max(
        job.lookup.slices.nbytes, program.target.l2_bytes
    )
    has_parts = has_parts and program.target.prefers(
        "parts", is_large and not are_far_apart
    )
    if has_parts and _launch_gather_rows(program, job, job.word):
        return True
    if job.row_bytes < 16 or not program.target.prefers("rows", job.word < 8):
        return False
    return _launch_gather_rows(program, job, 1)


def _launch_gather_rows(program: CudaProgram, job: GatherJob, part: int) -> bool:
    lookup = job.lookup
    shape = kernel_shape(program, lookup, [])
    spec = GatherRowsSpec(
        rank=shape.rank,
        dtype=dtypes.OF_SIZE[part],
        vec_size=16 // part,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
    )
    program.notes.append("16-byte words of the result all the same")
    params = GatherRowsParams(
        out_bytes=lookup.slices.nbytes,
        row_bytes=job.row_bytes,
        streams=job.streams(program.target),
        span=job.table_span,
        lookup=lookup_fields(lookup, job.bounds),
    )
    slots = slots_in_run(lookup.slices.nbytes, 16, job.pairing.dst.offset, [])
    blocks = ceil_div(slots, spec.threads * spec.per_thread)
    return launch(program, spec, blocks, job.pointers, params, shape.flat_or_standard)
