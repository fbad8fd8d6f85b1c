"""The gather kernels, and the choice between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES, Spec, points_of_word
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES, View
from codegen.layout.arithmetic import ceil_div, divisor
from codegen.layout.axes import Pairing, count, slots_in_run
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import plan_copy, plan_fill
from codegen.targets.cuda.index import base, check, gather_sweep
from codegen.targets.cuda.index.cases import draw_indices


@dataclass(frozen=True, kw_only=True)
class GatherSpec(base.IndexSpec):
    buffers = ("out", "x", "indices", "fault")

    op: str = "gather_nd"

    @property
    def name(self) -> str:
        return f"gather_{self.strategy}_w{self.word_bytes}_{self.suffix}"

    @property
    def group(self) -> str:
        return f"gather_{self.strategy}"

    def case(
        self,
        label: str,
        x: View,
        rows: Sequence[int],
        depth: int = 1,
        batch_dims: int = 0,
        bounds: str = "raise",
        out: View | None = None,
    ) -> Case:
        bad = bounds != "raise"
        extents = x.shape[batch_dims : batch_dims + depth]
        indices = flipped(padded((*rows, depth), self.index_type, skew=1), 0)
        return Case(
            label,
            "gather_nd",
            (x, indices),
            {"batch_dims": batch_dims, "bounds": bounds},
            out,
            values={1: draw_indices(rows, extents, self.index_type, bad)},
            bad_index=bounds == "defer",
        )


@dataclass(frozen=True, kw_only=True)
class WordsSpec(GatherSpec):
    strategy = "words"
    template = "cuda/gather_words.j2"
    per_thread = 4

    tiling_key: int = 11

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    @property
    def params(self) -> Struct:
        return self.struct(
            "GatherWords",
            Field(
                "words", structs.count_type(self.offset_bits), comment="in all slices"
            ),
            Field("band_words", structs.divisor_struct(self.offset_bits)),
            Field("rows", structs.divisor_struct(self.offset_bits)),
            base.slice_field(self.rank, self.offset_bits),
        )

    def case_target(self, target: Target) -> Target:
        return replace(
            super().case_target(target), tuned_from_bytes=MAX_BYTES, l2_bytes=4096
        )

    def cases(self) -> Iterator[Case]:
        u8, word = dtypes.UINT8, self.word_bytes
        yield self.case("rows, with a tail", dense((50, 3 * word), u8, word), [400])
        yield self.case("wide rows, in bands", padded((9, 1536), u8, word), [7])
        for bounds in ("defer", "drop", "clip"):
            x = flipped(padded((5, 7), self.dtype), 0)
            yield self.case(f"points, {bounds}", x, [40], depth=2, bounds=bounds)
        if self.rank == 1:
            return
        x = flipped(padded((3, 6, 4, 3 * word), u8, word), 0, 2)
        yield self.case("batched planes", x, [3, 5], batch_dims=1, bounds="defer")
        x, out = stepped((9, 5), self.dtype, -2), stepped((4, 3, 5), self.dtype, 3)
        yield self.case("stepped", x, [4, 3], bounds="drop", out=flipped(out, 1, 2))


@dataclass(frozen=True, kw_only=True)
class RowsSpec(GatherSpec):
    strategy = "rows"
    template = "cuda/gather_rows.j2"
    headers = ("lookup.h", "unaligned.h")  # type: ignore[assignment]
    per_thread = 1

    tiling_key: int = 12
    dtype: DType = dtypes.UINT8
    vec_size: int = 16

    @property
    def points(self) -> Mapping[DType, int]:
        return {d: 16 // d.itemsize for d in dtypes.ALL if d.itemsize <= 4}

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            "GatherRows",
            Field("out_bytes", structs.offset_type(bits)),
            Field("row_bytes", structs.divisor_struct(bits)),
            structs.span_field(bits, "x"),
        )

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


def specs(matrix: Matrix) -> Iterator[Spec]:
    yield from check.specs(matrix)
    yield from gather_sweep.specs(matrix)
    for shape in base.shapes_to_build(matrix, has_flat=True):
        yield RowsSpec(**shape)
        for word in WORD_SIZES:
            yield WordsSpec(dtype=dtypes.OF_SIZE[word], **shape)


def plan_gather(
    program: Program, out: View, x: View, indices: View, batch_dims: int, bounds: str
) -> None:
    lookup = Lookup(x, indices, out, batch_dims)
    bounds = check.check_ahead(program, lookup, bounds)
    if not out.size:
        return
    if not x.size:
        return plan_fill(program, out, bytes(out.dtype.itemsize))
    if not lookup.depth:
        repeats = (0,) * (out.rank - x.rank)
        strides = x.strides[:batch_dims] + repeats + x.strides[batch_dims:]
        return plan_copy(program, out, replace(x, shape=out.shape, strides=strides))

    pairing, vec_size, reason = lookup.pair_slices(into_table=False)
    program.notes.append(reason)
    word = vec_size * x.dtype.itemsize
    row_bytes = lookup.dense_row_bytes(pairing)
    is_large = out.nbytes >= program.target.tuned_from_bytes
    if is_large and gather_sweep.suits(program, lookup, row_bytes):
        gather_sweep.plan(program, lookup, pairing, word, bounds)
    elif is_large and word < 8 and row_bytes >= 16:
        _plan_rows(program, lookup, pairing, bounds)
    else:
        _plan_words(program, lookup, pairing, vec_size, bounds)
    if bounds == "raise":
        check.await_bounds(program, lookup)


def _band_words(program: Program, lookup: Lookup, words: int, word_bytes: int) -> int:
    """About 512 bytes of a wide slice, where L2 can hold such a band but not x."""
    room = 4 * program.target.cached_bytes
    sizes = range(256 // word_bytes, 1024 // word_bytes + 1)
    bands = [n for n in sizes if words % n == 0]
    if not bands or not lookup.rows * 512 <= room < lookup.table.nbytes:
        return words
    return min(bands, key=lambda n: abs(n * word_bytes - 512))


def _plan_words(
    program: Program, lookup: Lookup, pairing: Pairing, vec_size: int, bounds: str
) -> None:
    axes = pairing.axes_in_words(vec_size)
    word = dtypes.OF_SIZE[vec_size * lookup.table.dtype.itemsize]
    spec = WordsSpec(dtype=word, **base.shape_of_kernel(program, lookup, axes, True))
    words = lookup.rows * count(axes)
    band_words = _band_words(program, lookup, count(axes), spec.word_bytes)
    program.launch(
        spec,
        ceil_div(words, spec.threads * spec.per_thread),
        *pairing.pointers,
        lookup.indices.pointer,
        FAULT_RECORD,
        words=words,
        band_words=divisor(band_words, spec.offset_bits),
        rows=divisor(lookup.rows, spec.offset_bits),
        slice=base.slice_values(axes, spec.offset_bits),
        lookup=base.lookup_values(lookup, bounds, spec.offset_bits),
    )


def _plan_rows(program: Program, lookup: Lookup, pairing: Pairing, bounds: str) -> None:
    spec = RowsSpec(**base.shape_of_kernel(program, lookup, has_flat=True))
    slots = slots_in_run(lookup.slices.nbytes, 16, pairing.dst_start, ())
    program.notes.append("16-byte words all the same, shifted into place")
    program.launch(
        spec,
        ceil_div(slots, spec.threads * spec.per_thread),
        *pairing.pointers,
        lookup.indices.pointer,
        FAULT_RECORD,
        out_bytes=lookup.slices.nbytes,
        row_bytes=divisor(pairing.dst.nbytes, spec.offset_bits),
        span=base.span_values(lookup, pairing.src_start),
        lookup=base.lookup_values(lookup, bounds, spec.offset_bits),
    )
