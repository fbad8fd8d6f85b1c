"""Items loaded one by one and stored as words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.wire import Divisor, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.copy import base, costs
from codegen.targets.cuda.copy.costs import (
    LOT_BYTES,
    Offer,
    Prices,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    CudaProgram,
    launch,
)
from codegen.targets.cuda.scaling import with_factors

PACK_PRICES = Prices(step=13, item=17, axis=10, fragment=89, pace=100, start=653)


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


def _offer_pack(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing = job.items
    if pairing.dst_size >= 8:
        return None
    split, items = base.split_run(program, pairing), packed_items(pairing.dst_type)
    word, inner, walk = items * pairing.dst_size, pairing.axes[0], split.walk(pairing)
    work = base.work_of_runs(pairing, split.run_bytes, split.outer, word)
    traffic = costs.walk_traffic(
        program.target,
        pairing,
        walk,
        lane_items=items,
        block_steps=PackSpec.threads * PackSpec.per_thread,
        loads=LOT_BYTES // pairing.dst_size,
    )
    if inner.extent % items == 0:  # a load then skips the lines of a word's other items
        lanes = [inner.with_steps_of(items, inner.extent // items), *walk[1:]]
        lines = costs.lines_looked_up(pairing, lanes, 1, LOT_BYTES // pairing.dst_size)
        traffic = traffic._replace(lines=lines)
    return Offer("pack", PACK_PRICES, work._replace(items=work.steps * items), traffic)


def _plan_pack(program: CudaProgram, job: base.CopyJob) -> bool:
    pairing = job.items
    split = base.split_run(program, pairing)
    vec_size = packed_items(pairing.dst_type)
    word = vec_size * pairing.dst_size
    runs = base.runs_of(program, pairing, split.run_bytes, split.outer, word)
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


base.add_strategy(70, _offer_pack, _plan_pack)
