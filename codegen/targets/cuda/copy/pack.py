"""Items loaded one by one and stored as words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.wire import Divisor, Offset
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import (
    dst_steps,
)
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)
from codegen.targets.cuda.scaling import with_factors


class PackParams(NamedTuple):
    row_items: Divisor
    item_stride: Annotated[Offset, "of the source"]
    row_stride: Annotated[Offset, "of the source, within a run"]
    runs: base.Runs


class ScaledPackParams(NamedTuple):
    copy: PackParams
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class PackSpec(ScalableSpec):
    strategy = "pack"
    template = "cuda/copy_pack.j2"
    record = PackParams
    scaled_record = ScaledPackParams
    per_thread = 2

    tiling_key: int = 5

    def unscaled_cases(self) -> Iterator[Case]:
        dst, src, case = self.dtype, self.source, base.copy_case
        yield case("wide step", dense([4500], dst, 1), stepped([4500], src, -11))
        yield case(
            "short row repeated", dense((19, 13, 3), dst), stepped((19, 1, 3), src, 9)
        )
        yield case("window", padded((3, 5, 37), dst, 2, 3), stepped((3, 5, 37), src, 9))
        planes = flipped(dense((23, 9, 11), src), 1).transpose(0, 2, 1)
        yield case("small planes", dense(planes.shape, dst), planes)


def packed_items(dtype: DType) -> int:
    """More than 8 loads a word would spread a warp over too many cache lines."""
    return min(8, 16 // dtype.itemsize)


def specs(matrix: Matrix) -> Iterator[PackSpec]:
    moves = [(None, dtypes.OF_SIZE[size]) for size in (1, 2, 4)]
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            for src, dst in [*moves, *matrix.casts]:
                if dst.itemsize < 8:
                    yield PackSpec(
                        rank=rank,
                        offset_bits=bits,
                        dtype=dst,
                        cast_from=src,
                        vec_size=packed_items(dst),
                    )


@base.COPIES.at(80)
def plan_pack(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing = job.items
    split = base.split_run(program, pairing)
    vec_size = packed_items(pairing.dst_type)
    word = vec_size * pairing.dst_size
    aligned = alignment([split.run_bytes, pairing.dst.offset, *dst_steps(split.outer)])
    # Words beat single items only if runs are aligned, or a few words long.
    pays = aligned >= word or split.run_bytes >= 4 * word
    if pairing.dst_size >= 8 or not program.target.prefers("pack", pays):
        return False
    runs = base.runs_of(pairing, split.run_bytes, split.outer, word)
    spec = PackSpec(
        rank=len(runs.axes),
        dtype=base.kernel_dtype(pairing, pairing.dst_size),
        vec_size=vec_size,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    inner = pairing.axes[0]
    params = PackParams(inner.extent, inner.src, split.rows.src, runs)
    blocks = ceil_div(runs.slots, spec.threads * spec.per_thread)
    pointers = [pairing.dst, pairing.src]
    if pairing.factors is None:
        return launch(program, spec, blocks, pointers, params)
    grid = factor_grid(pairing.factors, [inner, split.rows], split.outer)
    scaled = ScaledPackParams(params, grid)
    return launch(
        program,
        with_factors(spec, pairing.factors, grid.in_walk),
        blocks,
        pointers,
        scaled,
    )
