"""Which of PyTorch's kernels are overridden, and from what size each is served."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from typing import NamedTuple

from codegen.frameworks.pytorch.dropin import along_axis, moves, subscripts
from codegen.frameworks.pytorch.dropin.kernels import Tensor

MB = 1 << 20

# A served call takes more host time than PyTorch's, so it has to save some on the GPU.
# These are estimates, which nobody has tuned on a GPU.
MIN_BYTES = {
    # Below this, a kernel of PyTorch's takes about as long as its launch.
    "copy": 2 * MB,
    "shuffle": 2 * MB,
    "gather": 2 * MB,
    # PyTorch joins dense parts well, and each part costs us host time.
    "cat": 8 * MB,
    # Atomics take longer for each byte than moves do.
    "scatter": 1 * MB,
    # PyTorch sorts too, in many launches.
    "embedding": 1 * MB,
}


class Measure(IntEnum):
    """Where a signature says how many bytes a call moves. As in screen.h."""

    FIRST = 0
    COPY = 1
    SLICES = 2
    ITEMS = 3
    SUBSCRIPT = 4


class Override(NamedTuple):
    schema: str  # in the namespace aten
    translate: Callable[..., Tensor]  # it takes Kernels, then the schema's arguments
    measure: Measure
    family: str  # in MIN_BYTES

    @property
    def name(self) -> str:
        """In reports and errors."""
        name = self.schema.partition(".")[0]
        return "index_put_" if name == "_index_put_impl_" else name


def _border_pads() -> Iterator[Override]:
    for name, mode in (("reflection", "reflect"), ("replication", "edge")):
        for axes in (1, 2, 3):
            translate = partial(moves.border_pad, mode, axes)
            yield Override(f"{name}_pad{axes}d", translate, Measure.FIRST, "shuffle")


def _scatters() -> Iterator[Override]:
    """On CUDA neither form of these goes through the other, nor through `out=`."""
    translations: list[tuple[str, Callable[..., Tensor], Measure]] = [
        ("index_add{}", along_axis.index_add, Measure.SLICES),
        ("index_copy{}", along_axis.index_copy, Measure.SLICES),
        ("scatter{}.src", along_axis.scatter, Measure.ITEMS),
        ("scatter{}.value", along_axis.scatter_value, Measure.ITEMS),
        ("scatter_add{}", along_axis.scatter_add, Measure.ITEMS),
        ("scatter_reduce{}.two", along_axis.scatter_reduce, Measure.ITEMS),
    ]
    for schema, translate, measure in translations:
        for in_place in (False, True):
            spelled = schema.format("_" * in_place)
            yield Override(spelled, partial(translate, in_place), measure, "scatter")


# PyTorch builds other ops from these: contiguous, clone, to, reshape, repeat and
# circular pads from copy_, stack from cat, embedding from index_select, and index_put
# with and without its underscore from _index_put_impl_.
OVERRIDES = (
    Override("copy_", moves.copy_, Measure.COPY, "copy"),
    Override("cat", moves.cat, Measure.FIRST, "cat"),
    Override("roll", moves.roll, Measure.FIRST, "shuffle"),
    Override("flip", moves.flip, Measure.FIRST, "shuffle"),
    Override("constant_pad_nd", moves.constant_pad, Measure.FIRST, "shuffle"),
    Override("index_select", along_axis.index_select, Measure.SLICES, "gather"),
    Override("gather", along_axis.gather, Measure.ITEMS, "gather"),
    Override("index.Tensor", subscripts.index, Measure.SUBSCRIPT, "gather"),
    Override("_index_put_impl_", subscripts.index_put_, Measure.SUBSCRIPT, "scatter"),
    Override(
        "embedding_dense_backward",
        along_axis.embedding_gradient,
        Measure.FIRST,
        "embedding",
    ),
    *_scatters(),
    *_border_pads(),
)
