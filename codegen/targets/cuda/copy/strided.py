"""The general copy: any two layouts, in aligned words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.matrix import Matrix
from codegen.ir.program import Program
from codegen.ir.spec import WORD_SIZES, points_of_word
from codegen.ir.struct import Field, Struct
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import UNIT_AXIS, Axis, Pairing, count, merge_axes
from codegen.targets.case_layouts import flipped, padded, small_extents, stepped
from codegen.targets.cuda import structs
from codegen.targets.cuda.copy import base


@dataclass(frozen=True, kw_only=True)
class StridedSpec(base.CopySpec):
    strategy = "strided"
    template = "cuda/copy_strided.j2"

    tiling_key: int = 1

    @property
    def per_thread(self) -> int:
        """Enough words to keep DRAM busy; more only lengthens the last wave."""
        return 2 if self.source.itemsize * self.vec_size >= 8 else 4

    @property
    def headers(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("axes.h", "convert.h") if self.casts else ("axes.h",)

    @property
    def items(self) -> str:
        return (
            f"{super().items}_v{self.vec_size}" if self.casts else f"w{self.word_bytes}"
        )

    @property
    def group(self) -> str:
        return f"copy_strided_{super().items if self.casts else self.items}"

    @property
    def points(self) -> Mapping[DType, int]:
        return super().points if self.casts else points_of_word(self.word_bytes)

    @property
    def params(self) -> Struct:
        bits = self.offset_bits
        return self.struct(
            Field("words", structs.count_type(bits)),
            Field("copies", structs.count_type(bits), comment="stores of each word"),
            Field("copy_stride", structs.offset_type(bits)),
            Field(
                "splits_sectors", structs.U32, comment="whether most are half written"
            ),
            Field("axes", structs.axis_struct(bits), self.rank, "innermost first"),
        )

    def case_target(self, target: Target) -> Target:
        return replace(super().case_target(target), tuned_from_bytes=MAX_BYTES)

    def cases(self) -> Iterator[Case]:
        # Without a cast, bytes reach every word size.
        dst, src = (self.dtype, self.source) if self.casts else (dtypes.UINT8,) * 2
        vec = self.vec_size if self.casts else self.word_bytes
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


def plan(program: Program, pairing: Pairing) -> None:
    vec_size, _ = pairing.vec_size()
    copies, axes = _split_copies(program, pairing.axes_in_words(vec_size))
    spec = StridedSpec(
        rank=max(len(axes), 1),
        offset_bits=base.choose_bits(program, pairing),
        vec_size=vec_size if pairing.casts else 1,
        **base.item_types(pairing, vec_size * pairing.dst.dtype.itemsize),
    )
    program.launch(
        spec,
        ceil_div(count(axes), spec.threads * spec.per_thread),
        *pairing.pointers,
        words=count(axes),
        axes=structs.axis_values(axes, spec.offset_bits),
        copies=copies.extent,
        copy_stride=copies.dst,
        splits_sectors=pairing.splits_sectors and _is_short(pairing),
    )


def _is_short(pairing: Pairing) -> bool:
    """Whether the destination's contiguous pieces are under two sectors long."""
    extent, _, step = pairing.axes[0]
    return step != pairing.dst.dtype.itemsize or extent * step < 64


def _split_copies(
    program: Program, axes: tuple[Axis, ...]
) -> tuple[Axis, tuple[Axis, ...]]:
    """A broadcast axis for threads to loop over, if any, and the axes left to the grid.

    The loop pays only where the source would leave the cache between its repeats.
    """
    read_bytes = abs(axes[0].src)
    for number, axis in enumerate(axes):
        if axis.src == 0 and read_bytes > program.target.cached_bytes:
            return axis, merge_axes(axes[:number] + axes[number + 1 :])
        read_bytes *= axis.extent if axis.src else 1
    return UNIT_AXIS, axes
