"""Many pairs that are contiguous on both sides, at any alignment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.many import Many
from codegen.ir.matrix import Matrix
from codegen.ir.view import ALIGNMENT, Address
from codegen.ir.wire import U32
from codegen.layout.arithmetic import ceil_div, most_items
from codegen.layout.axes import Pairing
from codegen.targets.case_layouts import dense, padded
from codegen.targets.cuda.launch import CudaProgram, launch
from codegen.targets.cuda.params import Room
from codegen.targets.cuda.regions.base import TableSpec

# As many as fit the 4,096 bytes that parameters hold before CUDA 12.1.
MOST_FLAT_REGIONS = 170


class FlatRegion(NamedTuple):
    dst: Address
    src: Address
    first: Annotated[U32, "of its blocks"]
    items: U32


class FlatParams(NamedTuple):
    region_count: U32
    regions: Annotated[
        Many[FlatRegion], Room(MOST_FLAT_REGIONS, by_rank=False, counted=False)
    ]


@dataclass(frozen=True, kw_only=True)
class FlatSpec(TableSpec):
    strategy = "flat"
    template = "cuda/regions_flat.j2"
    record = FlatParams
    per_thread = 3
    line_bytes = 128

    tiling_key: int = 40

    def cases(self) -> Iterator[Case]:
        dst, src, _ = self.case_types
        # One part is long, so that they are not joined.
        lengths = [*range(1, 36, 2), 90_001]
        parts = [dense([length], src, 3 * length % 16) for length in lengths]
        out = dense([sum(lengths)], dst, 1)
        yield Case("any alignments", "concat", (parts,), {"dtype": dst}, out)
        block = self.threads * self.per_thread * self.vec_size
        for length in (7, block - self.vec_size, block):
            parts = [dense([length], src, skew) for skew in range(9)]
            out = padded((9, length), dst, self.vec_size + 1)
            options = {"dtype": dst}
            yield Case(f"rows of {length}", "stack", (parts,), options, out)


def specs(matrix: Matrix) -> Iterator[FlatSpec]:
    for rank in matrix.top_ranks:
        yield _flat_spec(dtypes.UINT8, dtypes.UINT8, rank)
        for src, dst in matrix.casts:
            yield _flat_spec(dst, src, rank)


def _flat_spec(dst: DType, src: DType, rank: int) -> FlatSpec:
    if dst == src:
        return FlatSpec(rank=rank, dtype=dtypes.UINT8, vec_size=ALIGNMENT)
    return FlatSpec(rank=rank, dtype=dst, vec_size=most_items(dst, src), cast_from=src)


def is_flat(pairing: Pairing) -> bool:
    return len(pairing.axes) == 1 and pairing.has_contiguous_rows


def plan_flat(program: CudaProgram, pairings: Many[Pairing], group: Many[int]) -> bool:
    """For pairs that all cast alike, or not at all."""
    head = pairings[group[0]]
    spec = _flat_spec(head.dst_type, head.src_type, 1)
    block_bytes = spec.threads * spec.per_thread * spec.word_bytes
    program.notes.append(f"{len(group)} contiguous regions share launches")
    for batch in range(ceil_div(len(group), MOST_FLAT_REGIONS)):
        regions: Many[FlatRegion] = []
        blocks, first = 0, batch * MOST_FLAT_REGIONS
        for number in group[first : first + MOST_FLAT_REGIONS]:
            pairing = pairings[number]
            items = pairing.dst_bytes // spec.dtype.itemsize
            regions.append(FlatRegion(pairing.dst, pairing.src, blocks, items))
            # A plan knows only a part of the address, so of its place in a line.
            lead = spec.line_bytes - ALIGNMENT + pairing.dst.offset % ALIGNMENT
            blocks += ceil_div(lead + pairing.dst_bytes, block_bytes)
        params = FlatParams(len(regions), regions)
        if not launch(program, spec, blocks, [regions[0].dst], params):
            return False
    return True
