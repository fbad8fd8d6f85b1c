"""Which part of the kernel space to build."""

from collections.abc import Mapping
from dataclasses import dataclass

from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.spec import STANDARD_RANK, Spec


@dataclass(frozen=True)
class Matrix:
    """Filters over kernels. An empty one means the standard values.

    Ranks, index types and casts can also widen the matrix, so ops read those when they
    list their specs. Everything else is applied to that list by `points`.
    """

    ops: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    ranks: tuple[int, ...] = ()
    vec_sizes: tuple[int, ...] = ()
    dtypes: tuple[DType, ...] = ()
    index_types: tuple[DType, ...] = ()
    tiling_keys: tuple[int | str, ...] = ()  # by number or by strategy
    casts: tuple[tuple[DType, DType], ...] = ()

    @property
    def each_rank(self) -> tuple[int, ...]:
        """The ranks of kernels that unroll their axes."""
        return self.ranks or tuple(range(1, STANDARD_RANK + 1))

    @property
    def top_ranks(self) -> tuple[int, ...]:
        """The ranks of kernels that count their axes at run time."""
        return self.ranks or (STANDARD_RANK,)

    @property
    def each_index_type(self) -> tuple[DType, ...]:
        return self.index_types or (dtypes.INT32, dtypes.INT64)

    def points(self, spec: Spec) -> Mapping[DType, int]:
        """The spec's points that pass the filters; none if the spec is left out."""
        keys = self.tiling_keys
        if (
            (self.targets and spec.target not in self.targets)
            or (self.ranks and spec.rank not in self.ranks)
            or (keys and spec.tiling_key not in keys and spec.strategy not in keys)
            or spec.index_type not in (None, *self.each_index_type)
        ):
            return {}
        return {
            dtype: vec_size
            for dtype, vec_size in spec.points.items()
            if (not self.dtypes or dtype in self.dtypes)
            and (not self.vec_sizes or vec_size in self.vec_sizes)
        }
