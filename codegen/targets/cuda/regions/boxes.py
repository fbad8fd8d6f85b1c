"""Many pairs of any layouts, in aligned words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.many import Many
from codegen.ir.matrix import Matrix
from codegen.ir.view import Address
from codegen.ir.wire import U32
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import Pairing, count
from codegen.targets.case_layouts import dense, flipped, padded, stepped
from codegen.targets.cuda.launch import AxisFields, CudaProgram, axis_fields, launch
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.regions.base import TableSpec, unit_fields

# Together they fill the 4,096 bytes that parameters hold before CUDA 12.1.
MOST_BOXES = 56
MOST_BOX_AXES = 114


class Box(NamedTuple):
    dst: Address
    src: Address
    first: Annotated[U32, "of its blocks"]
    words: U32
    innermost: Annotated[U32, "of its axes"]
    outermost: U32


class BoxesParams(NamedTuple):
    box_count: U32
    boxes: Annotated[Many[Box], Room(MOST_BOXES, by_rank=False, counted=False)]
    axes: Annotated[Many[AxisFields], Room(MOST_BOX_AXES, by_rank=False, counted=False)]


@dataclass(frozen=True, kw_only=True)
class BoxesSpec(TableSpec):
    strategy = "boxes"
    template = "cuda/regions_boxes.j2"
    record = BoxesParams
    per_thread = 4

    tiling_key: int = 41

    def cases(self) -> Iterator[Case]:
        dst, src, vec = self.case_types
        # The gaps in each destination keep the parts from being joined.
        row = (7, 3 * vec)
        parts = [
            padded((3, *row), src, vec, vec),
            flipped(padded((101, *row), src, 3 * vec), 0),
            dense((1, *row), src),
            dense(row, src).broadcast_to((2, *row)),
        ]
        out = flipped(padded((107, *row), dst, vec, vec), 1)
        yield Case("of several ranks", "concat", (parts,), {"dtype": dst}, out)
        if self.vec_size == 1:
            parts = [stepped([5], self.source, -3), dense([5], self.source)]
            out, options = stepped((2, 5), self.dtype, 2), {"dtype": self.dtype}
            yield Case("stepped", "stack", (parts,), options, out)


def specs(matrix: Matrix) -> Iterator[BoxesSpec]:
    return (BoxesSpec(**fields) for fields in unit_fields(matrix))


def plan_boxes(program: CudaProgram, pairings: Many[Pairing], group: Many[int]) -> bool:
    """For pairs with words of one size that all cast alike, or not at all."""
    head = pairings[group[0]]
    word = head.vec_size() * head.dst_size
    spec = BoxesSpec(
        rank=1,
        dtype=head.dst_type if head.casts else dtypes.OF_SIZE[word],
        vec_size=head.vec_size() if head.casts else 1,
        cast_from=head.src_type if head.casts else None,
    )
    program.notes.append(f"{len(group)} regions of {word}-byte words share launches")
    done = 0
    while done < len(group):
        boxes: Many[Box] = []
        axes: Many[AxisFields] = []
        blocks = 0
        for number in group[done : done + MOST_BOXES]:
            pairing = pairings[number]
            own = pairing.axes_in_words(word // pairing.dst_size)
            first, stop = len(axes), len(axes) + len(own)
            if stop > MOST_BOX_AXES:
                break
            words = count(own)
            boxes.append(Box(pairing.dst, pairing.src, blocks, words, first, stop - 1))
            for axis in axis_fields(own):
                axes.append(axis)
            blocks += ceil_div(words, spec.threads * spec.per_thread)
        params = BoxesParams(len(boxes), boxes, axes)
        if not launch(program, spec, blocks, [boxes[0].dst], params):
            return False
        done += len(boxes)
    return True
