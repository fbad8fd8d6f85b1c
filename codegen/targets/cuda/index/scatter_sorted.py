"""The deterministic scatter: sort the rows by target, then reduce each segment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES, Spec
from codegen.ir.steps import FAULT_RECORD, SortKeys
from codegen.ir.struct import Field, Struct
from codegen.ir.view import View
from codegen.layout.arithmetic import ceil_div, offset_bits
from codegen.layout.axes import Axis, count, merge_axes, numbered_axes
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import plan_copy
from codegen.targets.cuda.copy.base import choose_rank
from codegen.targets.cuda.index import base
from codegen.targets.cuda.index.cases import draw_indices
from codegen.targets.cuda.index.gather import plan_gather
from codegen.targets.cuda.index.reduction import ReducingSpec, op_of, scatter_case

FAN_IN_BITS = 3  # as in segments.h


@dataclass(frozen=True, kw_only=True)
class KeysSpec(base.IndexSpec):
    strategy = "keys"
    template = "cuda/scatter_keys.j2"
    buffers = ("keys", "indices", "fault")

    op: str = "scatter_nd"
    tiling_key: int = 22
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"scatter_keys_{self.suffix}"

    @property
    def group(self) -> str:
        return "scatter_sorted"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    @property
    def params(self) -> Struct:
        return self.struct("Keys", *_key_fields(self.offset_bits))

    def cases(self) -> Iterator[Case]:
        u8 = dtypes.UINT8
        for extents, bounds in (([9], "defer"), ([5, 7], "clip"), ([70000], "drop")):
            tuples = draw_indices([300], extents, self.index_type, bad=True)
            x, updates = dense(extents, u8), dense([300], u8)
            label = f"into {extents}, {bounds}"
            yield scatter_case(
                label, "set", x, tuples, updates, bounds, bounds == "defer", True
            )


@dataclass(frozen=True, kw_only=True)
class SortedSpec(ReducingSpec):
    """A kernel that works on sorted keys."""

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("segments.h",) if self.reduce == "set" else ("reduce.h", "segments.h")

    @property
    def name(self) -> str:
        return f"scatter_{self.strategy}_{self.items}_r{self.rank}_o{self.offset_bits}"

    @property
    def group(self) -> str:
        return "scatter_sorted"

    @property
    def params(self) -> Struct:
        rank, bits = self.rank, self.offset_bits
        counts = structs.count_type(bits)
        fields = (
            Field("rows", counts, comment="of the updates"),
            *_key_fields(bits),
            Field("level", structs.U32, comment="of the tree, when building one"),
            Field("first_node", counts, comment="where that level is stored"),
            Field("first_child", counts, comment="and the level below"),
            *structs.axes_fields("key_", rank, bits, "from a key to x"),
            *structs.axes_fields(
                "row_", rank, bits, "from a row's number to the updates"
            ),
            base.slice_field(rank, bits),
        )
        return Struct(f"SortedParams_r{rank}_o{bits}", fields)

    def cases(self) -> Iterator[Case]:
        reduce, dtype, vec = self.reduce, self.dtype, self.vec_size
        # Segments of about 1 to 600 rows reach three levels of the tree.
        tuples = draw_indices([1200], [40], dtypes.INT32)
        tuples[1::2], tuples[2::6], tuples[4::36] = 7, 39, 0
        x, updates = dense((40, 3 * vec), dtype, vec), dense(
            (1200, 3 * vec), dtype, vec
        )
        yield scatter_case(
            "long segments", reduce, x, tuples, updates, deterministic=True
        )
        tuples = draw_indices([8, 16], [2, 2], dtypes.INT32, bad=True)
        x = flipped(padded((2, 2, 2, vec), dtype, vec), 0, 2)
        updates = flipped(padded((8, 16, 2, vec), dtype, 3 * vec), 1)
        yield scatter_case(
            "planes, bad indices",
            reduce,
            x,
            tuples,
            updates,
            "drop",
            deterministic=True,
        )
        if self.word_bytes <= 4:
            tuples = draw_indices([40], [70000], dtypes.INT32)
            tuples[:20:2], tuples[1:20:2] = 5, 5 + 2**16
            x, updates = dense([70000], dtype), dense([40], dtype)
            yield scatter_case(
                "4-byte keys", reduce, x, tuples, updates, deterministic=True
            )


@dataclass(frozen=True, kw_only=True)
class PartialsSpec(SortedSpec):
    strategy = "partials"
    template = "cuda/scatter_partials.j2"
    buffers = ("partials", "updates", "keys", "order")

    tiling_key: int = 23


@dataclass(frozen=True, kw_only=True)
class SegmentsSpec(SortedSpec):
    strategy = "segments"
    template = "cuda/scatter_segments.j2"
    buffers = ("x", "updates", "keys", "order", "partials")

    tiling_key: int = 24


@dataclass(frozen=True, kw_only=True)
class LastSpec(SortedSpec):
    strategy = "last"
    template = "cuda/scatter_last.j2"
    buffers = ("x", "updates", "keys", "order")

    tiling_key: int = 25


def _key_fields(bits: int) -> tuple[Field, Field]:
    return (
        Field("key_bytes", structs.U32, comment="2, 4 or 8"),
        Field("bad_key", structs.count_type(bits), comment="marks a row to skip"),
    )


def _sum_type(dtype: DType) -> DType:
    return dtypes.FLOAT32 if dtype.itemsize == 2 else dtype


def specs(matrix: Matrix) -> Iterator[Spec]:
    """Sums and "set" with 32-bit offsets. The rest is emitted on demand."""
    for rank in matrix.top_ranks:
        for index_type in matrix.each_index_type:
            yield KeysSpec(rank=rank, index_type=index_type)
        for word in WORD_SIZES:
            yield LastSpec(
                op=op_of("set"), reduce="set", dtype=dtypes.OF_SIZE[word], rank=rank
            )
        for dtype in dtypes.FLOATS:
            for vec in (1, 16 // _sum_type(dtype).itemsize):
                for kind in (PartialsSpec, SegmentsSpec):
                    yield kind(
                        op=op_of("add"),
                        reduce="add",
                        dtype=dtype,
                        vec_size=vec,
                        rank=rank,
                    )


def is_needed(dtype: DType, reduce: str) -> bool:
    """Whether the order of the updates can change the result."""
    rounds = dtype.kind in ("float", "complex") and reduce in ("add", "mul")
    return rounds or reduce == "set"


def plan(program: Program, lookup: Lookup, reduce: str, bounds: str) -> None:
    dtype = lookup.table.dtype
    if lookup.slices.dtype != dtype:
        cast = program.scratch(lookup.slices.shape, dtype)
        plan_copy(program, cast, lookup.slices)
        lookup = replace(lookup, slices=cast)
    keys, order = _sort(program, lookup, bounds)
    pairing, vec_size, reason = lookup.pair_slices(into_table=True)
    if reduce != "set":
        widest = 16 // _sum_type(dtype).itemsize
        vec_size = widest if vec_size >= widest else 1
    program.notes += [
        reason,
        "rows are sorted by target, so every run gives the same bits",
    ]

    axes, indexed = pairing.axes_in_words(vec_size), lookup.indexed
    key_axes = numbered_axes(indexed)
    row_axes = merge_axes(Axis(axis[0], axis[2], 0) for axis in lookup.row_axes)
    threads = lookup.rows * count(axes)
    bits, _ = offset_bits(program.target, (lookup.table, lookup.slices), threads)
    common: dict[str, Any] = {
        "op": op_of(reduce),
        "reduce": reduce,
        "rank": choose_rank(program, axes, key_axes, row_axes),
        "offset_bits": bits,
    }
    fields = {
        "rows": lookup.rows,
        "key_bytes": keys.dtype.itemsize,
        "bad_key": indexed.size,
        "level": 0,
        "first_node": 0,
        "first_child": 0,
        "slice": base.slice_values(axes, bits),
        **structs.axes_values("key_", key_axes, bits),
        **structs.axes_values("row_", row_axes, bits),
    }
    x, updates = pairing.pointers
    inputs = updates, keys.pointer, order.pointer
    blocks = ceil_div(threads, Spec.threads)
    if reduce == "set":
        word = dtypes.OF_SIZE[vec_size * dtype.itemsize]
        return program.launch(
            LastSpec(dtype=word, **common), blocks, x, *inputs, **fields
        )

    common |= {"dtype": dtype, "vec_size": vec_size}
    heights = range(FAN_IN_BITS, lookup.rows.bit_length(), FAN_IN_BITS)
    levels = [lookup.rows >> height for height in heights]
    partials = program.scratch(
        (sum(levels), pairing.dst.size), _sum_type(dtype)
    ).pointer
    for below, nodes in enumerate(levels):
        level = {
            "level": below + 1,
            "first_node": sum(levels[:below]),
            "first_child": sum(levels[: max(below - 1, 0)]),
        }
        level_blocks = ceil_div(nodes * count(axes), Spec.threads)
        program.launch(
            PartialsSpec(**common), level_blocks, partials, *inputs, **fields | level
        )
    program.launch(SegmentsSpec(**common), blocks, x, *inputs, partials, **fields)


def _sort(program: Program, lookup: Lookup, bounds: str) -> tuple[View, View]:
    """The sorted keys, and the row of the updates that each came from."""
    targets = lookup.indexed.size
    key_type = dtypes.OF_SIZE[next(n for n in (2, 4, 8) if targets < 256**n)]
    keys, in_order = (program.scratch([lookup.rows], key_type) for _ in range(2))
    order = program.scratch([lookup.rows], dtypes.INT64)
    numbered = replace(
        lookup.without_data(), table=View.dense(lookup.indexed.shape, dtypes.UINT8)
    )
    spec = KeysSpec(**base.shape_of_kernel(program, numbered))
    program.launch(
        spec,
        ceil_div(lookup.rows, spec.threads),
        keys.pointer,
        lookup.indices.pointer,
        FAULT_RECORD,
        key_bytes=key_type.itemsize,
        bad_key=targets,
        lookup=base.lookup_values(numbered, bounds, spec.offset_bits),
    )
    program.steps.append(SortKeys(keys, order))
    plan_gather(program, in_order, keys, order.split_items(dtypes.INT64), 0, "drop")
    return in_order, order
