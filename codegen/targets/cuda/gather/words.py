"""The general gather: slices of any layout, in aligned words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
from codegen.ir.view import MAX_BYTES
from codegen.ir.wire import Count, Divisor, Flag
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import (
    DRAM_GRANULE,
    LINE_BYTES,
    count,
)
from codegen.layout.lookup import Lookup
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.gather.base import GatherJob, GatherSpec
from codegen.targets.cuda.indexed import (
    LookupFields,
    SliceFields,
    kernel_shape,
    lookup_fields,
    shapes_to_build,
    slice_fields,
)
from codegen.targets.cuda.launch import (
    CudaProgram,
    Streams,
    launch,
)
from codegen.targets.cuda.picks import Picks
from codegen.targets.cuda.target import CudaTarget, adjusted, overruled


class BandKind(NamedTuple):
    nbytes: int
    room: int  # that it needs in L2 for each row, beside the writes
    toll: int  # for each piece, in the units of picks.py


WIDE_BAND = BandKind(nbytes=512, room=512, toll=16)
NARROW_BAND = BandKind(nbytes=LINE_BYTES, room=2 * LINE_BYTES, toll=40)


class GatherWordsParams(NamedTuple):
    may_be_plain: Annotated[Flag, "one index a row, and no bands"]
    words: Annotated[Count, "in all slices"]
    band_words: Divisor
    rows: Divisor
    streams: Streams
    slice: SliceFields
    lookup: LookupFields


@dataclass(frozen=True, kw_only=True)
class WordsSpec(GatherSpec):
    strategy = "words"
    template = "cuda/gather_words.j2"
    stretches = 1
    record = GatherWordsParams

    tiling_key: int = 11

    @property
    def per_thread(self) -> int:
        """Enough words to keep DRAM busy; more leaves small calls too few blocks."""
        return 2 if self.word_bytes >= 8 else 4

    @property
    def points(self) -> Mapping[DType, int]:
        return points_of_word(self.word_bytes)

    def case_target(self, target: Target) -> Target:
        own = super().case_target(target)
        general = adjusted(own, tuned_from_bytes=MAX_BYTES, l2_bytes=4096)
        return overruled(general, bands=True)

    def cases(self) -> Iterator[Case]:
        u8, word = dtypes.UINT8, self.word_bytes
        yield self.case("rows, with a tail", dense((50, 3 * word), u8, word), [400])
        yield self.case("wide rows, in bands", padded((9, 1536), u8, word), [7])
        for bounds in ("defer", "drop", "clip"):
            x = flipped(padded((5, 7), self.dtype), 0)
            yield self.case(f"points, {bounds}", x, [40], depth=2, bounds=bounds)
        yield self.case("one row, clip", dense((1, word), u8, word), [9], bounds="clip")
        if self.rank == 1:
            return
        x = flipped(padded((3, 6, 4, 3 * word), u8, word), 0, 2)
        yield self.case("batched planes", x, [3, 5], batch_dims=1, bounds="defer")
        x, out = stepped((9, 5), self.dtype, -2), stepped((4, 3, 5), self.dtype, 3)
        yield self.case("stepped", x, [4, 3], bounds="drop", out=flipped(out, 1, 2))


def specs(matrix: Matrix) -> Iterator[WordsSpec]:
    for shape in shapes_to_build(matrix, has_flat=True):
        for word in WORD_SIZES:
            yield WordsSpec(dtype=dtypes.OF_SIZE[word], **shape)
    # The messages of a large graph pass 2 GB.
    for index_type in () if matrix.ranks else matrix.each_index_type:
        wide = dtypes.OF_SIZE[16]
        yield WordsSpec(dtype=wide, rank=1, offset_bits=64, index_type=index_type)


def plan_words(program: CudaProgram, job: GatherJob) -> bool:
    """With the widest word for which there is a kernel."""
    vec_size = job.vec_size
    while vec_size:
        if _launch_words(program, job, vec_size):
            return True
        vec_size //= 2
    return False


def _launch_words(program: CudaProgram, job: GatherJob, vec_size: int) -> bool:
    lookup, axes = job.lookup, job.pairing.axes_in_words(vec_size)
    shape = kernel_shape(program, lookup, axes)
    spec = WordsSpec(
        rank=shape.rank,
        dtype=dtypes.OF_SIZE[vec_size * job.pairing.dst_size],
        index_type=lookup.indices.dtype,
        offset_bits=shape.offset_bits,
    )
    band_words = _words_in_band(program, lookup, count(axes), spec.word_bytes)
    params = GatherWordsParams(
        may_be_plain=lookup.depth == 1 and band_words == count(axes),
        words=lookup.rows * count(axes),
        band_words=band_words,
        rows=lookup.rows,
        streams=job.streams(program.target),
        slice=slice_fields(axes),
        lookup=lookup_fields(lookup, job.bounds),
    )
    blocks = ceil_div(params.words, spec.threads * spec.per_thread)
    usual_rank = (
        1 if shape.rank == 1 and spec.word_bytes == 16 else shape.flat_or_standard
    )
    return launch(program, spec, blocks, job.pointers, params, usual_rank)


def _words_in_band(program: CudaProgram, lookup: Lookup, words: int, word: int) -> int:
    """Of a wide slice, where L2 can hold a band of x but not all of it."""
    if words * word <= LINE_BYTES or lookup.table.nbytes <= program.target.kept_bytes:
        return words
    target, picks = program.target, Picks.of(lookup, lookup.table.size)
    wide, narrow = _cost_in_bands(target, picks, WIDE_BAND), _cost_in_bands(
        target, picks, NARROW_BAND
    )
    is_wide = wide <= narrow and words * word > WIDE_BAND.nbytes
    band = _whole_band(
        words, word, (WIDE_BAND if is_wide else NARROW_BAND).nbytes // word
    )
    # It must save twice as much, since sorted and skewed indices only pay the toll.
    pays = 2 * (wide if is_wide else narrow) < picks.fetched_again(target)
    return band if band < words and target.prefers("bands", pays) else words


def _cost_in_bands(target: CudaTarget, picks: Picks, kind: BandKind) -> int:
    again = picks.band(kind.room).fetched_again(target) * kind.nbytes // kind.room
    return ceil_div(picks.row_bytes, kind.nbytes) * (again + picks.rows * kind.toll)


def _whole_band(words: int, word: int, usual: int) -> int:
    """Near the usual width. Bands that shared what DRAM moves would be far slower."""
    step = max(DRAM_GRANULE // word, 1)
    for steps in range(usual // step + 1):
        distance = steps * step
        if 2 * distance <= usual and words % (usual - distance) == 0:
            return usual - distance
        if words % (usual + distance) == 0:
            return usual + distance
    return words
