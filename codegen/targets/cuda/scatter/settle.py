"""The last step of a scatter that was reduced apart from x."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.indexing import Reduction
from codegen.ir.matrix import Matrix
from codegen.ir.spec import points_of_word
from codegen.ir.target import Primitive, Target
from codegen.ir.view import MAX_BYTES, View
from codegen.ir.wire import U32, Count, Flag
from codegen.layout.arithmetic import alignment, ceil_div
from codegen.layout.axes import Pairing, count
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import dense, flipped, padded
from codegen.targets.cuda.launch import (
    Axes,
    CudaProgram,
    axis_fields,
    launch,
    offset_width,
)
from codegen.targets.cuda.scatter.base import cell_type, shared_form
from codegen.targets.cuda.spec import CudaSpec
from codegen.targets.cuda.target import adjusted


class SettleParams(NamedTuple):
    words: Count
    is_in_place: Flag
    include_self: Flag
    count_bytes: Annotated[U32, "4 or 8"]
    axes: Annotated[Axes, "from x to the result, innermost first"]
    count_axes: Annotated[Axes, "from a word's number to its count"]


@dataclass(frozen=True, kw_only=True)
class SettleSpec(CudaSpec):
    """It takes a mean of `dtype`, or else moves words."""

    strategy = "settle"
    template = "cuda/scatter_settle.j2"
    primitive = Primitive.SCATTER
    record = SettleParams
    buffers = ("out", "x", "totals", "counts")
    may_alias = ("out", "x")
    headers = ("axes.h", "convert.h")
    per_thread = 4

    op: str = "scatter_nd"
    tiling_key: int = 51
    reduce: Reduction  # "mean", or "set" for all the others

    @property
    def divides(self) -> bool:
        return self.reduce == Reduction.MEAN

    @property
    def total(self) -> DType:
        return cell_type(self.dtype) if self.divides else self.dtype

    @property
    def name(self) -> str:
        mean = f"mean_{self.dtype.ctype}_v{self.vec_size}"
        items = mean if self.divides else f"w{self.word_bytes}"
        return f"scatter_settle_{items}_r{self.rank}_o{self.offset_bits}"

    @property
    def group(self) -> str:
        return "scatter_settle"

    @property
    def points(self) -> Mapping[DType, int]:
        if not self.divides:
            return points_of_word(self.word_bytes)
        return {
            dtype: max(1, self.word_bytes // dtype.itemsize)
            for dtype in dtypes.NUMERIC
            if shared_form(self.reduce, dtype).dtype == self.dtype
        }

    def case_target(self, target: Target) -> Target:
        return adjusted(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    def cases(self) -> Iterator[Case]:
        dtype = self.dtype if self.divides else dtypes.UINT8
        vec = self.word_bytes // dtype.itemsize
        row = 17 * vec
        shape = (67, row) if self.rank > 1 else (1100,)
        layouts = {"rows": (dense(shape, dtype, vec), dense(shape, dtype))}
        if self.rank > 2:
            planes = flipped(padded((5, 2, row), dtype, vec), 0)
            layouts["planes"] = planes, padded(planes.shape, dtype, 3 * vec)
        for label, (x, out) in layouts.items():
            tuples = draw_indices([3 * x.shape[0]], x.shape[:1], dtypes.INT32, bad=True)
            tuples[np.isin(tuples, (2, 2 - x.shape[0]))] = 1  # so slice 2 gets none
            updates = dense((len(tuples), *x.shape[1:]), dtype)
            inputs = x, dense(tuples.shape, dtypes.INT32), updates
            for include_self in (False, True) if self.divides else (False,):
                options = {
                    "reduce": "mean" if self.divides else "max",
                    "bounds": "drop",
                    "include_self": include_self,
                }
                for place, result in (("in place", x), ("out of place", out)):
                    name = f"{label}, {place}, include_self={include_self}"
                    values = {1: tuples}
                    if self.divides:  # small, so that the sums are exact
                        random = np.random.default_rng(x.shape)
                        values[0] = random.integers(-99, 100, x.shape)
                        values[2] = random.integers(-99, 100, updates.shape)
                    yield Case(name, "scatter_nd", inputs, options, result, values)


def specs(matrix: Matrix) -> Iterator[SettleSpec]:
    """A kernel for any mean, and the widest words."""
    mean = Reduction.MEAN
    for rank in matrix.top_ranks:
        for dtype in dtypes.FLOATS:
            yield SettleSpec(reduce=mean, dtype=dtype, rank=rank, offset_bits=64)
        if rank > 1:  # the words of a slice share a count, which takes an axis
            yield SettleSpec(reduce=mean, dtype=dtypes.FLOAT32, vec_size=4, rank=rank)
            yield SettleSpec(reduce=Reduction.SET, dtype=dtypes.OF_SIZE[16], rank=rank)


class Settling(NamedTuple):
    """Views of one shape, with their axes in the order in which `totals` is dense."""

    out: View
    x: View
    totals: View
    counts: View
    divides: bool
    include_self: bool


def try_settle(program: CudaProgram, settling: Settling) -> bool:
    """With the widest word that the layout allows, or else an item at a time."""
    out, counts = settling.out, settling.counts
    pairing = Pairing.in_order(out, settling.x)
    to_counts = Pairing.in_order(counts, counts).axes
    widest = min(
        pairing.vec_size(),
        16 // settling.totals.dtype.itemsize,
        alignment([to_counts[0].extent]) if to_counts[0].dst == 0 else 1,
    )
    if _launch_settle(program, settling, pairing, widest):
        return True
    return widest > 1 and _launch_settle(program, settling, pairing, 1)


def _launch_settle(
    program: CudaProgram, settling: Settling, pairing: Pairing, vec_size: int
) -> bool:
    out, x, counts = settling.out, settling.x, settling.counts
    axes = pairing.axes_in_words(vec_size)
    count_axes = Pairing.in_order(counts, counts).axes_in_words(vec_size)
    spans = [view.span.nbytes for view in [out, x, settling.totals, counts]]
    # Only a kernel of 64 bits reads counts that are as wide.
    bits = max(offset_width(program, max(spans)), 8 * counts.dtype.itemsize)
    word = dtypes.OF_SIZE[vec_size * out.dtype.itemsize]
    spec = SettleSpec(
        rank=max(len(axes), len(count_axes)),
        dtype=out.dtype if settling.divides else word,
        vec_size=vec_size if settling.divides else 1,
        offset_bits=bits,
        reduce=Reduction.MEAN if settling.divides else Reduction.SET,
    )
    params = SettleParams(
        words=count(axes),
        is_in_place=x.is_same_as(out),
        include_self=settling.include_self,
        count_bytes=counts.dtype.itemsize,
        axes=axis_fields(axes),
        count_axes=axis_fields(count_axes),
    )
    blocks = ceil_div(params.words, spec.threads * spec.per_thread)
    pointers = [out.pointer, x.pointer, settling.totals.pointer, counts.pointer]
    return launch(program, spec, blocks, pointers, params)
