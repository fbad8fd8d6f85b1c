"""The Ascend kernels that each primitive needs ahead of time."""

from collections.abc import Callable, Iterator
from itertools import product

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import STANDARD_RANK, Spec
from codegen.ir.target import Primitive
from codegen.targets.ascend import copy_specs, lookup_specs, segment_specs, walk_specs
from codegen.targets.ascend.copy import cast_of
from codegen.targets.ascend.slice_specs import slice_spec
from codegen.targets.ascend.tiling.lookup_rows import DMA_ADD_TYPES
from codegen.targets.ascend.tiling.slice_keys import SliceKey

_WORDS = (dtypes.UINT8, dtypes.UINT16, dtypes.UINT32, dtypes.UINT64)


def specs(primitive: Primitive, matrix: Matrix) -> list[Spec]:
    """Primitives that need the same code list equal specs."""
    ranks = sorted({max(rank, STANDARD_RANK) for rank in matrix.top_ranks})
    found = (spec for rank in ranks for spec in _SPECS[primitive](matrix, rank))
    return list(dict.fromkeys(found))


def _slice(matrix: Matrix, rank: int) -> Iterator[Spec]:
    return (slice_spec(key, word.itemsize) for key in SliceKey for word in _WORDS)


def _copy(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield copy_specs.RowCopy(rank=rank)
    yield copy_specs.RepeatCopy(rank=rank)
    for word in _WORDS:
        yield copy_specs.NddmaCopy(rank=rank, dtype=word)
    for word, bits in product(_WORDS, (32, 64)):
        yield copy_specs.SimtCopy(rank=rank, dtype=word, offset_bits=bits)
    yield from _in_both_widths(rank, walk_specs.ScaledCopy)
    casts = filter(None, (cast_of(*pair) for pair in matrix.casts))
    for (source, dtype), bits in product(casts, (32, 64)):
        yield copy_specs.SimtCast(
            rank=rank, dtype=dtype, source=source, offset_bits=bits
        )


def _fill(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield copy_specs.RowFill(rank=rank)
    yield from _copy(matrix, rank)


def _gather(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield from _in_both_widths(rank, walk_specs.TakeItems)
    for index in matrix.each_index_type:
        yield lookup_specs.CheckIndices(rank=rank, index_type=index)
        yield lookup_specs.RowGather(rank=rank, index_type=index)
        for word, bits in product(_WORDS, _count_widths(matrix, index)):
            yield lookup_specs.SimtGather(
                rank=rank, dtype=word, index_type=index, offset_bits=bits
            )


def _scatter_add(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield copy_specs.RowCopy(rank=rank)
    yield from _in_both_widths(rank, walk_specs.PutAtomic)
    for index in matrix.each_index_type:
        yield lookup_specs.CheckIndices(rank=rank, index_type=index)
        for dtype in DMA_ADD_TYPES:
            yield lookup_specs.RowAdd(rank=rank, dtype=dtype, index_type=index)
        added = lookup_specs.SIMT_ADD_TYPES.values()
        for dtype, bits in product(added, _count_widths(matrix, index)):
            yield lookup_specs.SimtAdd(
                rank=rank, dtype=dtype, index_type=index, offset_bits=bits
            )


def _scatter(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield from _scatter_add(matrix, rank)
    yield from _in_both_widths(rank, walk_specs.PutLines, walk_specs.PutTotals)
    for word, index in product(_WORDS, matrix.each_index_type):
        yield lookup_specs.OrderedScatter(
            rank=rank, dtype=word, index_type=index, reduce=Reduction.SET
        )
    ordered = lookup_specs.OrderedScatter
    if {ordered.strategy, ordered.tiling_key} & set(matrix.tiling_keys):
        for (dtype, reduce), index in product(_reductions(), matrix.each_index_type):
            yield ordered(rank=rank, dtype=dtype, index_type=index, reduce=reduce)


def _segments(matrix: Matrix, rank: int) -> Iterator[Spec]:
    yield segment_specs.CheckSegments()
    yield from _in_both_widths(rank, segment_specs.SegmentColumns)


def _in_both_widths(rank: int, *kernels: Callable[..., Spec]) -> Iterator[Spec]:
    for kernel, bits in product(kernels, (32, 64)):
        yield kernel(rank=rank, offset_bits=bits)


def _reductions() -> Iterator[tuple[DType, Reduction]]:
    """What the ordered kernel computes. There are many, so only its key lists them."""
    yield from product(
        (dtypes.BOOL, *dtypes.INTEGERS, *dtypes.FLOATS), (Reduction.MIN, Reduction.MAX)
    )
    narrow = (dtypes.FLOAT16, dtypes.BFLOAT16, dtypes.FLOAT32, dtypes.COMPLEX64)
    yield from product((dtypes.BOOL, *dtypes.INTEGERS, *narrow), (Reduction.MUL,))
    short = (dtype for dtype in dtypes.INTEGERS if dtype.itemsize < 4)
    yield from product((dtypes.BOOL, *short, dtypes.FLOAT32), (Reduction.ADD,))


def _count_widths(matrix: Matrix, index: DType) -> tuple[int, ...]:
    """Narrow indices into 2^31 words or more are rare: listed only when asked for."""
    return (32, 64) if index.itemsize == 8 or matrix.index_types else (32,)


_SPECS: dict[Primitive, Callable[[Matrix, int], Iterator[Spec]]] = {
    Primitive.COPY: _copy,
    Primitive.FILL: _fill,
    Primitive.SLICE: _slice,
    Primitive.GATHER: _gather,
    Primitive.GATHER_ALONG: _gather,
    Primitive.GATHER_CAST: _gather,
    Primitive.SCATTER: _scatter,
    Primitive.SCATTER_ADD: _scatter_add,
    Primitive.SCATTER_ALONG: _scatter,
    Primitive.REGIONS: _fill,
    Primitive.SEGMENTS: _segments,
}
