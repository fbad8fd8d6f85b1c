"""The general cast: any two dtypes and any factors, all chosen at run time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType, Kind
from codegen.ir.matrix import Matrix
from codegen.ir.scaling import Scaling
from codegen.ir.target import Target
from codegen.ir.view import MAX_BYTES, View
from codegen.ir.wire import Count
from codegen.layout.arithmetic import ceil_div
from codegen.layout.axes import UNIT_AXIS, Pairing, count
from codegen.layout.factors import factors_of
from codegen.targets.case_layouts import dense, flipped, padded, small_extents, stepped
from codegen.targets.cuda.any_type import AnyItem, any_item
from codegen.targets.cuda.copy import base
from codegen.targets.cuda.copy.scaled import FactorGrid, factor_grid
from codegen.targets.cuda.launch import Axes, CudaProgram, axis_fields, launch
from codegen.targets.cuda.target import adjusted

# Up to this many blocks on each multiprocessor, a thread takes just one item.
RESIDENT_BLOCKS = 4


class AnyCastParams(NamedTuple):
    items: Count
    dst: AnyItem
    src: AnyItem
    axes: Annotated[Axes, "innermost first"]
    factors: FactorGrid


@dataclass(frozen=True, kw_only=True)
class AnyCastSpec(base.CopySpec):
    strategy = "any_cast"
    template = "cuda/copy_any_cast.j2"
    record = AnyCastParams
    headers = ("scaling.h",)
    per_thread = 4
    min_blocks = RESIDENT_BLOCKS
    stretches = 1

    tiling_key: int = 30
    dtype: DType = dtypes.UINT8

    @property
    def name(self) -> str:
        return f"copy_any_cast_{self.shape_suffix}"

    @property
    def points(self) -> Mapping[DType, int]:
        return dict.fromkeys(dtypes.ALL, 1)

    def case_target(self, target: Target) -> Target:
        return adjusted(
            super().case_target(target),
            typed_cast_from_bytes=MAX_BYTES,
            typed_scaling_from_bytes=MAX_BYTES,
            multiprocessors=1,
        )

    def cases(self) -> Iterator[Case]:
        half, single, double = dtypes.FLOAT16, dtypes.FLOAT32, dtypes.FLOAT64
        yield base.copy_case(
            "several items a thread", dense([4500], half), stepped([4500], single, -2)
        )
        shape = (*small_extents(self.rank - 1), 3)
        into, source = padded(shape, dtypes.COMPLEX128), padded(shape, single, 2)
        yield base.copy_case("every axis", flipped(into, 0), flipped(source, -1))
        shape = (5, 7, 9)[-self.rank :]
        row, column = dense(shape[-1:], half), dense((*shape[:-1], 1), single)
        yield _scaled_case("rows and columns", shape, single, single, row[::-1], column)
        yield _scaled_case("in float64", shape, double, single, 1 / 3, row)
        yield _scaled_case("from float64", shape, half, double, None, 0.1)
        if self.offset_bits == 32:  # the dtypes have nothing to do with the offsets
            yield from _cases_of_each_dtype()


def _cases_of_each_dtype() -> Iterator[Case]:
    """Each dtype to and from one of every kind, and as a factor and a scaled result."""
    hubs = dtypes.INT16, dtypes.INT64, dtypes.UINT64, dtypes.FLOAT32, dtypes.FLOAT64
    pairs = {pair for d in dtypes.ALL for hub in hubs for pair in ((d, hub), (hub, d))}
    pairs |= {
        (dtypes.COMPLEX64, dtypes.COMPLEX128),
        (dtypes.COMPLEX128, dtypes.COMPLEX64),
    }
    for dst, src in sorted(pairs, key=str):
        if dst != src and dtypes.can_cast(src, dst):
            rounds = src.kind == Kind.FLOAT and dst.kind in (Kind.FLOAT, Kind.FLOAT8)
            items = 3000 if rounds else 300
            into, source = dense([items], dst), dense([items], src)
            yield base.copy_case(f"{src} to {dst}", into, source)
    for dtype in dtypes.ALL:
        if dtype.kind != Kind.COMPLEX:
            dst = dtypes.FLOAT32 if dtypes.is_only_moved(dtype) else dtype
            scale = dense([300], dtype)
            yield _scaled_case(f"by {dtype}", (300,), dst, dtypes.FLOAT16, scale, None)


def _scaled_case(
    label: str,
    shape: tuple[int, ...],
    dst: DType,
    src: DType,
    scale: View | float | None,
    bias: View | float | None,
) -> Case:
    case = base.copy_case(label, dense(shape, dst), dense(shape, src))
    return replace(case, inputs=(*case.inputs, scale, bias))


def specs(matrix: Matrix) -> Iterator[AnyCastSpec]:
    for rank in matrix.top_ranks:
        for bits in (32, 64):
            yield AnyCastSpec(rank=rank, offset_bits=bits)


def plan_any_cast(program: CudaProgram, pairing: Pairing) -> bool:
    program.notes.append("one item an access: the dtypes are chosen at run time")
    bits = base.copy_width(program, pairing)
    spec = AnyCastSpec(rank=len(pairing.axes), offset_bits=bits)
    factors = pairing.factors or factors_of(Scaling(None, None))
    params = AnyCastParams(
        items=count(pairing.axes),
        dst=any_item(pairing.dst_type),
        src=any_item(pairing.src_type),
        axes=axis_fields(pairing.axes),
        factors=factor_grid(factors, [UNIT_AXIS], pairing.axes),
    )
    most = ceil_div(params.items, spec.threads)
    resident = program.target.resident_blocks(RESIDENT_BLOCKS)
    blocks = max(ceil_div(most, spec.per_thread), min(most, resident))
    return launch(program, spec, blocks, [pairing.dst, pairing.src], params)
