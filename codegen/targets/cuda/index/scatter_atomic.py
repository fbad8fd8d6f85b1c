"""The general scatter: a store or an atomic for each word."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import count
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda import structs
from codegen.targets.cuda.index import base
from codegen.targets.cuda.index.cases import distinct_indices, draw_indices, edge_floats
from codegen.targets.cuda.index.reduction import (
    REDUCTIONS,
    ReducingSpec,
    forms,
    op_of,
    scatter_case,
)


@dataclass(frozen=True, kw_only=True)
class AtomicSpec(base.IndexSpec, ReducingSpec):
    strategy = "atomic"
    template = "cuda/scatter_atomic.j2"
    buffers = ("x", "updates", "indices", "fault")
    headers = ("atomics.h", "lookup.h")  # type: ignore[assignment]

    tiling_key: int = 20

    @property
    def name(self) -> str:
        return f"scatter_{self.items}_{self.suffix}"

    @property
    def group(self) -> str:
        kind = "float" if self.dtype.kind in ("float", "complex") else "int"
        return f"scatter_{self.reduce}" + ("" if self.reduce == "set" else f"_{kind}")

    @property
    def per_thread(self) -> int:
        """Rows. A compare-and-swap waits for each, so it gains little from more."""
        if self.reduce == "add" and self.dtype.itemsize >= 2:
            return 8 if self.word_bytes == 16 else 4
        return 4 if self.reduce == "set" else 2

    @property
    def adds_in_pairs(self) -> bool:
        return (
            self.reduce == "add" and self.dtype.kind == "float" and self.word_bytes == 2
        )

    @property
    def params(self) -> Struct:
        return self.struct(
            "Scatter",
            structs.span_field(self.offset_bits, "x"),
            Field(
                "slice_is_dense",
                structs.U32,
                comment="whether it is one contiguous row of x",
            ),
            base.slice_field(self.rank, self.offset_bits),
        )

    def case_target(self, target: Target) -> Target:
        return replace(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    def cases(self) -> Iterator[Case]:
        reduce, index, vec = self.reduce, self.index_type, self.vec_size
        dst, src = self.dtype, self.source

        rows = 87 * self.per_thread + 1
        if reduce == "set":
            tuples = (
                distinct_indices(rows, [100, 4], index)
                if self.rank > 1
                else distinct_indices(99, [100], index)
            )
            x = padded((100, 4, 3 * vec)[:: 1 if self.rank > 1 else 2], dst, vec, vec)
        else:
            tuples, x = draw_indices([rows], [101], index), dense(
                (101, 3 * vec), dst, vec
            )
            tuples[: rows // 2] = np.sort(tuples[: rows // 2], axis=0)
        updates = dense((len(tuples), 3 * vec), src, vec)
        yield scatter_case("rows, half sorted", reduce, x, tuples, updates)

        # With "set", repeats agree because every row of the updates is the same.
        x = flipped(padded((3, 2, vec), dst, vec, vec), 0)
        updates = flipped(padded((1 if reduce == "set" else 41, vec), src, vec), 0)
        for bounds in ("defer", "clip"):
            tuples = draw_indices([41], [3, 2], index, bad=True)
            yield scatter_case(
                f"bad indices, {bounds}",
                reduce,
                x,
                tuples,
                updates,
                bounds,
                bounds == "defer",
            )

        if self.rank > 1:
            x = flipped(padded((12, 2, 3 * vec), dst, vec), 1)
            tuples = distinct_indices(6, [12], index).reshape(2, 3, 1)
            yield scatter_case(
                "planes", reduce, x, tuples, padded((2, 3, 2, 3 * vec), src, 3 * vec)
            )

        if dst.kind == "float" and reduce != "set" and not self.casts:
            # Each pair meets in an item of its own, so the order cannot matter.
            # NumPy does not say which zero is the lesser.
            edges = edge_floats(dst, signed_zeros=reduce in ("add", "mul"))
            shape = (ceil_div(edges.size**2, 3 * vec), 3 * vec)
            old, new = (np.resize(grid, shape) for grid in np.meshgrid(edges, edges))
            tuples = np.arange(shape[0], dtype=index.numpy)[:, np.newaxis]
            x, updates = dense(shape, dst), dense(shape, src, vec)
            case = scatter_case("edge values", reduce, x, tuples, updates)
            yield replace(case, values={0: old, 1: tuples, 2: new})

        for dtype in self.points:
            fits = dtype.itemsize <= self.word_bytes or dst.itemsize == 8
            if dtype != dst and fits and dtype.kind != "float8" and not self.casts:
                items = max(1, self.word_bytes // dtype.itemsize)
                tuples = distinct_indices(5, [7], index)
                yield scatter_case(
                    f"as {dtype}",
                    reduce,
                    dense((7, items), dtype),
                    tuples,
                    dense((5, items), dtype),
                )


def vec_sizes(reduce: str, dtype: DType) -> tuple[int, ...]:
    """How many items one atomic can take, widest first."""
    if reduce == "set":
        return tuple(n for n in reversed(WORD_SIZES) if n * dtype.itemsize <= 16)
    if reduce != "add" or dtype.itemsize > 4:
        return (1,)
    if dtype.kind == "float":
        return (8, 4, 2, 1) if dtype.itemsize == 2 else (4, 2, 1)
    return (4 // dtype.itemsize, 1) if dtype.itemsize < 4 else (1,)


def specs(matrix: Matrix) -> Iterator[AtomicSpec]:
    kinds = [("set", dtypes.OF_SIZE[word], 1) for word in WORD_SIZES]
    for reduce in REDUCTIONS[1:]:
        kinds += [
            (reduce, d, vec) for d in forms(reduce) for vec in vec_sizes(reduce, d)
        ]
    for reduce, dtype, vec_size in kinds:
        for shape in base.shapes_to_build(matrix, _has_flat(reduce, dtype, vec_size)):
            yield AtomicSpec(
                op=op_of(reduce), reduce=reduce, dtype=dtype, vec_size=vec_size, **shape
            )


def _has_flat(reduce: str, dtype: DType, vec_size: int) -> bool:
    """The most used sums of floats: in the widest word, or an item at a time."""
    is_float_sum = reduce == "add" and dtype.kind == "float"
    return is_float_sum and vec_size in (1, 16 // dtype.itemsize)


def plan(program: Program, lookup: Lookup, reduce: str, bounds: str) -> None:
    pairing, widest, reason = lookup.pair_slices(into_table=True)
    dtype = lookup.table.dtype
    vec_size = next(n for n in vec_sizes(reduce, dtype) if n <= widest)
    axes = pairing.axes_in_words(vec_size)
    program.notes.append(
        reason if vec_size == widest else f"an atomic takes {vec_size} of these items"
    )
    if reduce == "set" and not pairing.casts:
        dtype, vec_size = dtypes.OF_SIZE[vec_size * dtype.itemsize], 1
    spec = AtomicSpec(
        op=op_of(reduce),
        reduce=reduce,
        dtype=dtype,
        cast_from=lookup.slices.dtype if pairing.casts else None,
        vec_size=vec_size,
        **base.shape_of_kernel(
            program, lookup, axes, _has_flat(reduce, dtype, vec_size)
        ),
    )
    threads = ceil_div(lookup.rows, spec.per_thread) * count(axes)
    program.launch(
        spec,
        ceil_div(threads, spec.threads),
        *pairing.pointers,
        lookup.indices.pointer,
        FAULT_RECORD,
        span=base.span_values(lookup, pairing.dst_start),
        slice_is_dense=len(axes) == 1 and axes[0].dst == spec.word_bytes,
        slice=base.slice_values(axes, spec.offset_bits),
        lookup=base.lookup_values(lookup, bounds, spec.offset_bits),
    )
