"""Sums into odd or misaligned rows of 16-bit floats, in whole words all the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import Kind
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES
from codegen.ir.wire import Count, Divisor
from codegen.layout.arithmetic import ceil_div, slots_in_run
from codegen.layout.axes import Pairing
from codegen.targets.case_indices import distinct_indices, draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.indexed import (
    LookupFields,
    TableSpan,
    kernel_shape,
    lookup_fields,
)
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.scatter.base import (
    SCATTERS,
    IndexedScatterSpec,
    ScatterJob,
    scatter_case,
)
from codegen.targets.cuda.target import adjusted, overruled

# Longer rows take fewer instructions in words of 16 bytes.
MOST_ITEMS_IN_PAIRS = 5


class HalvesParams(NamedTuple):
    row_slots: Annotated[Divisor, "aligned words that a row of x may touch"]
    row_items: Count
    span: TableSpan
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class HalvesSpec(IndexedScatterSpec):
    strategy = "halves"
    template = "cuda/scatter_halves.j2"
    record = HalvesParams
    headers = ("scatter_rows.h",)
    stretches = 2

    tiling_key: int = 31

    @property
    def per_thread(self) -> int:
        return 2 if self.vec_size == 8 else 4

    def case_target(self, target: Target) -> Target:
        general = adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)
        return overruled(
            general, private=False, hot=False, halves=True, pairs=self.vec_size == 2
        )

    def cases(self) -> Iterator[Case]:
        index, dst, src = self.index_type, self.dtype, self.source
        tuples = draw_indices([349], [101], index)
        tuples[:170] = np.sort(tuples[:170], axis=0)
        x, updates = dense((101, 19), dst, 3), dense((349, 19), src)
        yield scatter_case("odd rows, half sorted", self.reduce, x, tuples, updates)
        x, tuples = padded((9, 3), dst, 2, 1), distinct_indices(9, [9], index)
        yield scatter_case("short rows", self.reduce, x, tuples, padded((9, 3), src))
        x, updates = flipped(dense((3, 2, 9), dst), 0), dense((41, 9), src, 1)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([41], [3, 2], index, bad=True)
            label, is_reported = f"bad indices, {bounds}", bounds == "defer"
            yield scatter_case(label, "add", x, tuples, updates, bounds, is_reported)


def specs(matrix: Matrix) -> Iterator[HalvesSpec]:
    """Flat ones. The rest is emitted on demand."""
    for rank in matrix.ranks or (1,):
        for dtype in (dtypes.FLOAT16, dtypes.BFLOAT16):
            for vec_size, index_type in product((2, 8), matrix.each_index_type):
                yield HalvesSpec(
                    reduce=Reduction.ADD,
                    dtype=dtype,
                    vec_size=vec_size,
                    rank=rank,
                    index_type=index_type,
                )


@SCATTERS.at(27)
def plan_halves(program: CudaProgram, job: ScatterJob) -> bool:
    lookup, dtype = job.lookup, job.lookup.table.dtype
    adds_halves = job.reduce == Reduction.ADD and dtype.itemsize == 2
    if not adds_halves or dtype.kind != Kind.FLOAT or job.scale is not None:
        return False
    pairing = Pairing.of(lookup.table_slice, lookup.one_slice)
    if len(pairing.axes) > 1 or not pairing.has_contiguous_rows:
        return False
    items, step = pairing.axes[0].extent, lookup.table_step
    pays = items > 1 and pairing.vec_size(step, lookup.slices_step) == 1
    if not program.target.prefers("halves", pays):
        return False
    in_pairs = program.target.prefers("pairs", items <= MOST_ITEMS_IN_PAIRS)
    shape = kernel_shape(program, lookup, pairing.axes)
    spec = HalvesSpec(
        rank=shape.rank,
        dtype=dtype,
        vec_size=2 if in_pairs else 8,
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
        cast_from=job.cast_from,
        reduce=job.reduce,
    )
    program.notes.append(
        f"{spec.word_bytes}-byte atomics all the same, padded with -0.0"
    )
    params = HalvesParams(
        row_slots=slots_in_run(
            pairing.dst_bytes, spec.word_bytes, pairing.dst.offset, [step]
        ),
        row_items=items,
        span=lookup.table.span.counted_from(pairing.dst.offset),
        lookup=lookup_fields(lookup, job.bounds),
    )
    threads = params.row_slots * ceil_div(lookup.rows, spec.per_thread)
    blocks = ceil_div(threads, spec.threads)
    pointers = [pairing.dst, pairing.src, lookup.indices.pointer, FAULT_RECORD]
    return launch(program, spec, blocks, pointers, params, shape.flat_or_standard)
