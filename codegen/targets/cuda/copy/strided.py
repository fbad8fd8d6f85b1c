"""The general copy: any two layouts, in aligned words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.spec import (
    WORD_SIZES,
    points_of_word,
)
from codegen.ir.target import Target
from codegen.ir.view import times
from codegen.ir.wire import Count, Flag, Offset
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    LINE_BYTES,
    SECTOR_BYTES,
    UNIT_AXIS,
    Axis,
    Pairing,
    count,
    merge,
)
from codegen.targets.case_layouts import flipped, padded, small_extents, stepped
from codegen.targets.cuda.copy import base, costs, gaps
from codegen.targets.cuda.copy.costs import (
    LOT_BYTES,
    WARP,
    Offer,
    Prices,
    Work,
)
from codegen.targets.cuda.copy.scaled import FactorGrid, ScalableSpec, factor_grid
from codegen.targets.cuda.launch import (
    AxisFields,
    CudaProgram,
    Streams,
    axis_fields,
    launch,
)
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.scaling import with_factors
from codegen.targets.cuda.target import adjusted, overruled

STRIDED_PRICES = Prices(step=15, item=5, axis=9, fragment=0, pace=98, start=0)


class StridedParams(NamedTuple):
    words: Count
    copies: Annotated[Count, "stores of each word"]
    copy_stride: Offset
    prefetches: Annotated[Flag, "the line of each word"]
    row_bytes: Annotated[Offset, "or, if not 0, only the sectors where rows end"]
    streams: Streams
    axes: Annotated[Sequence[AxisFields], Room(counted=False), "innermost first"]


class ScaledStridedParams(NamedTuple):
    copy: StridedParams
    factors: FactorGrid


def _words_per_thread(loaded_bytes: int) -> int:
    """Enough to keep DRAM busy; more only lengthens the last wave."""
    return 2 if loaded_bytes >= 8 else 4


@dataclass(frozen=True, kw_only=True)
class StridedSpec(ScalableSpec):
    strategy = "strided"
    template = "cuda/copy_strided.j2"
    stretches = 1
    record = StridedParams
    scaled_record = ScaledStridedParams

    tiling_key: int = 1
    is_brief: bool = False  # see gaps.wants_brief_blocks; made on demand

    @property
    def per_thread(self) -> int:
        loaded_bytes = self.source.itemsize * self.vec_size
        return 2 if self.is_brief else _words_per_thread(loaded_bytes)

    @property
    def shape_suffix(self) -> str:
        return ("brief_" if self.is_brief else "") + super().shape_suffix

    @property
    def items(self) -> str:
        return (
            f"{super().items}_v{self.vec_size}"
            if self.converts
            else f"w{self.word_bytes}"
        )

    @property
    def group(self) -> str:
        return f"copy_strided_{super().items if self.converts else self.items}"

    @property
    def points(self) -> Mapping[DType, int]:
        return super().points if self.converts else points_of_word(self.word_bytes)

    def case_target(self, target: Target) -> Target:
        own_rank = adjusted(super().case_target(target), min_rank=0)
        return overruled(own_rank, tuning=False, brief=self.is_brief)

    def unscaled_cases(self) -> Iterator[Case]:
        # Without a cast, bytes reach every word size.
        dst, src = (self.dtype, self.source) if self.converts else (dtypes.UINT8,) * 2
        vec = self.vec_size if self.converts else self.word_bytes
        outer = small_extents(self.rank - 1)
        shape = (
            *outer,
            vec * (2 * (700 // 2 ** len(outer) // 2) + 3 + 800 * (not outer)),
        )
        into, source = padded(shape, dst, vec, vec), padded(shape, src, 3 * vec, vec)
        yield base.copy_case("padded, with a tail", into, source)
        shape = (*outer, 3 * vec)
        into, source = padded(shape, dst, vec), padded(shape, src, 3 * vec)
        yield base.copy_case(
            "negative strides",
            flipped(into, -1, *range(0, len(outer), 2)),
            flipped(source, -1, *range(1, len(outer), 3)),
        )
        if self.rank <= 3:
            shape = (*outer, 515 * vec)
            yield base.copy_case(
                "broadcast",
                padded((2, *shape), dst, vec),
                padded(shape, src, 3 * vec),
            )
        if self.vec_size == 1:
            shape = (*outer, 3)
            source = stepped(shape[::-1], self.source, -3).transpose()
            yield base.copy_case("stepped", stepped(shape, self.dtype, 2), source)


def specs(matrix: Matrix) -> Iterator[StridedSpec]:
    for rank in matrix.each_rank:
        for bits in (32, 64):
            for word in WORD_SIZES:
                yield StridedSpec(
                    rank=rank, offset_bits=bits, dtype=dtypes.OF_SIZE[word]
                )
            for src, dst in matrix.casts:
                for vec in WORD_SIZES:
                    if vec * max(src.itemsize, dst.itemsize) <= 16:
                        yield StridedSpec(
                            rank=rank,
                            offset_bits=bits,
                            dtype=dst,
                            cast_from=src,
                            vec_size=vec,
                        )


def _offer_strided(program: CudaProgram, job: base.CopyJob) -> Offer | None:
    pairing, vec_size = job.pairing, job.pairing.vec_size()
    axes, stores = pairing.axes, LOT_BYTES // (vec_size * pairing.dst_size)
    copies, looped = UNIT_AXIS, _axis_to_loop_over(program, axes)
    if looped >= 0:
        copies = axes[looped]
        axes = (copies, *axes[:looped], *axes[looped + 1 :])
    loads = ceil_div(stores, copies.extent)
    splits = 2 * stores // WARP if copies.dst % SECTOR_BYTES else 0  # at both ends
    if pairing.splits_sectors and job.row_bytes >= LINE_BYTES:
        splits = 4 * stores // WARP  # between gaps, each costs as much as two
    work = Work(
        steps=loads,
        items=stores,
        # Narrow words are measured to be no faster along one axis than along two.
        axes=loads * max(len(job.items.axes) - 1, 1),
        splits=splits,
    )
    in_block = StridedSpec.threads * _words_per_thread(vec_size * pairing.src_size)
    traffic = costs.walk_traffic(
        program.target, pairing, axes, vec_size * copies.extent, in_block, loads
    )
    return Offer("strided", STRIDED_PRICES, work, traffic)


def _plan_offered_strided(program: CudaProgram, job: base.CopyJob) -> bool:
    return plan_strided(program, job.pairing)


base.add_strategy(10, _offer_strided, _plan_offered_strided)


def plan_strided(program: CudaProgram, pairing: Pairing) -> bool:
    """With the widest word for which there is a kernel."""
    vec_size = pairing.vec_size()
    while vec_size:
        if _launch_strided(program, pairing, vec_size):
            return True
        vec_size //= 2
    return False


def _launch_strided(program: CudaProgram, pairing: Pairing, vec_size: int) -> bool:
    axes = pairing.axes_in_words(vec_size)
    copies = UNIT_AXIS
    looped = _axis_to_loop_over(program, axes)
    if looped >= 0:
        copies = axes[looped]
        axes = merge(axes[:looped] + axes[looped + 1 :])
    spec = StridedSpec(
        rank=max(len(axes), 1),
        dtype=base.kernel_dtype(pairing, vec_size * pairing.dst_size),
        vec_size=vec_size if pairing.converts else 1,
        offset_bits=base.copy_width(program, pairing),
        cast_from=base.cast_source(pairing),
    )
    target = program.target
    # A plan sees addresses only up to 16, so the kernel tests the ends of all rows.
    spared_row = _row_to_spare(pairing)
    may_split = pairing.splits_sectors or (spared_row > 0 and spec.word_bytes == 16)
    prefetches = may_split and gaps.prefetch_pays(target, pairing)
    params = StridedParams(
        words=count(axes),
        copies=copies.extent,
        copy_stride=copies.dst,
        prefetches=prefetches,
        row_bytes=spared_row if prefetches else 0,
        streams=pairing.dst_bytes > program.target.l2_bytes
        and any(axis.repeats for axis in pairing.axes),
        axes=axis_fields(axes),
    )
    if pairing.factors is None:
        has_brief_twin = not pairing.casts and vec_size * pairing.dst_size in (2, 4)
        is_unfetched = pairing.splits_sectors and not prefetches
        if has_brief_twin and gaps.wants_brief_blocks(target, pairing, is_unfetched):
            brief = replace(spec, is_brief=True)
            if _launch_unscaled(program, brief, pairing, params):
                return True
        return _launch_unscaled(program, spec, pairing, params)
    in_word = pairing.axes[0] if vec_size > 1 else UNIT_AXIS
    grid = factor_grid(pairing.factors, [in_word], axes)
    scaled = ScaledStridedParams(params, grid)
    return launch(
        program,
        with_factors(spec, pairing.factors, grid.inner),
        _strided_blocks(spec, params),
        [pairing.dst, pairing.src],
        scaled,
        usual_rank=1,
    )


def _launch_unscaled(
    program: CudaProgram, spec: StridedSpec, pairing: Pairing, params: StridedParams
) -> bool:
    blocks, pointers = _strided_blocks(spec, params), [pairing.dst, pairing.src]
    return launch(program, spec, blocks, pointers, params, usual_rank=1)


def _row_to_spare(pairing: Pairing) -> int:
    """Its bytes, or 0 if each word is to prefetch its line."""
    inner, outer = pairing.axes[0], pairing.axes[1:]
    row_bytes = inner.extent * inner.dst
    if inner.dst != pairing.dst_size or not outer or outer[0].dst == row_bytes:
        return 0
    return row_bytes if gaps.spares_lines(pairing, row_bytes, outer) else 0


def _strided_blocks(spec: StridedSpec, params: StridedParams) -> int:
    return ceil_div(params.words, spec.threads * spec.per_thread)


def _axis_to_loop_over(program: CudaProgram, axes: Sequence[Axis]) -> int:
    """A broadcast axis for each thread to loop over, or -1.

    The loop pays only where the source would leave the cache between its repeats.
    """
    read_bytes, reach = 0, 0
    for number in range(len(axes)):
        step, extent = abs(axes[number].src), axes[number].extent
        if not axes[number].repeats:
            read_bytes = times(read_bytes if read_bytes else step, extent)
            reach += step * (extent - 1)
            continue
        leaves_cache = min(read_bytes, reach) > program.target.cached_bytes
        if program.target.prefers("copies", leaves_cache):
            return number
    return -1
