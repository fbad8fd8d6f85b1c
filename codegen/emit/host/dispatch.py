"""The dispatcher's switches: which fields tell a strategy's kernels apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from codegen.emit.host.spelling import literal
from codegen.ir import dtypes
from codegen.ir.spec import Spec
from codegen.ir.struct import Struct
from codegen.ops.registry import Kernel
from codegen.targets.cuda.copy import (
    channels,
    fill,
    pack,
    repeat,
    rows,
    staged,
    strided,
)
from codegen.targets.cuda.copy.transpose import TransposeSpec
from codegen.targets.cuda.index import check, gather, gather_sweep
from codegen.targets.cuda.index.scatter_atomic import AtomicSpec
from codegen.targets.cuda.index.scatter_private import PrivateSpec

# By spec class: its name in C++, its Family, and its key besides rank and offset width.
_STRATEGIES: Mapping[type[Spec], tuple[str, str, str]] = {
    strided.StridedSpec: ("Strided", "copy", "source dtype vec_size"),
    rows.RowsSpec: ("Rows", "copy", ""),
    fill.FillSpec: ("Fill", "fill", "word_bytes"),
    fill.SplatSpec: ("Splat", "copy", "item_size"),
    pack.PackSpec: ("Pack", "copy", "source dtype"),
    repeat.RepeatSpec: ("Repeat", "copy", "source dtype"),
    channels.ChannelsSpec: (
        "Channels",
        "copy",
        "source dtype form channels pixel_step channel_step",
    ),
    TransposeSpec: ("Transpose", "copy", "item_size tile_a tile_b aligned"),
    staged.StagedSpec: ("Staged", "copy", "source dtype period"),
    check.CheckSpec: ("Check", "gather", "index_type"),
    gather.WordsSpec: ("GatherWords", "gather", "word_bytes index_type"),
    gather.RowsSpec: ("GatherRows", "gather", "index_type"),
    gather_sweep.SweepSpec: (
        "GatherSweep",
        "gather",
        "row_bytes word_bytes index_type",
    ),
    AtomicSpec: ("ScatterAtomic", "scatter", "reduce dtype vec_size index_type"),
    PrivateSpec: ("ScatterPrivate", "scatter", "reduce dtype index_type"),
}
_ENUMS = {
    "source": "DType",
    "dtype": "DType",
    "index_type": "DType",
    "form": "Form",
    "aligned": "Aligned",
    "reduce": "Reduction",
}


class SwitchCase(NamedTuple):
    spec: Spec
    key: str
    per_thread: int


@dataclass(frozen=True)
class Switch:
    """The kernels of one strategy."""

    name: str
    fields: tuple[str, ...]
    specs: tuple[Spec, ...]

    @property
    def signature(self) -> str:
        return ", ".join(f"{_ENUMS.get(name, 'Int')} {name}" for name in self.fields)

    @property
    def arguments(self) -> str:
        return ", ".join(self.fields)

    @property
    def cases(self) -> list[SwitchCase]:
        return [
            SwitchCase(
                spec,
                ", ".join(_key_field(spec, name) for name in self.fields),
                getattr(spec, "per_thread", 1),
            )
            for spec in self.specs
        ]

    @property
    def params(self) -> dict[tuple[int, int], Struct]:
        return {(spec.rank, spec.offset_bits): spec.params for spec in self.specs}


def is_dispatched(spec: Spec) -> bool:
    """C++ has no planner for Ascend, for the sorting scatter, or for a user's op."""
    return type(spec) in _STRATEGIES


def switches(specs: Sequence[Spec]) -> list[Switch]:
    """One for every strategy, with or without kernels: the planners name them all."""
    return [
        Switch(
            name,
            (*fields.split(), "rank", "offset_bits"),
            tuple(spec for spec in specs if type(spec) is kind),
        )
        for kind, (name, _, fields) in _STRATEGIES.items()
    ]


def built_dtypes(kernels: Sequence[Kernel]) -> list[tuple[str, str]]:
    """Each Family, with each dtype that the filters kept for it."""
    kept = {(_STRATEGIES[type(k.spec)][1], d) for k in kernels for d in k.points}
    return [
        (literal("Family", family), literal("DType", dtype))
        for family in sorted({family for family, _ in kept})
        for dtype in dtypes.ALL
        if (family, dtype) in kept
    ]


def _key_field(spec: Spec, name: str) -> str:
    value = spec.dtype.itemsize if name == "item_size" else getattr(spec, name)
    return literal(_ENUMS.get(name, "Int"), value)
