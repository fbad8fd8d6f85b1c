"""gather_nd, and the rules for indices that scatter_nd shares."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.matrix import Matrix
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.targets import ascend
from codegen.targets.cuda.index import gather

BOUNDS = ("raise", "defer", "drop", "clip")


def slices_shape(
    x: View, indices: View, batch_dims: int, bounds: str
) -> tuple[int, ...]:
    """Validate the indices, and return the shape of all the slices that they select."""
    if bounds not in BOUNDS:
        raise ValueError(unknown_choice("bounds", bounds, BOUNDS))
    if not indices.dtype.is_integer:
        raise TypeError(
            f"indices has dtype {indices.dtype}; convert it to an integer dtype"
        )
    if not indices.rank:
        raise ValueError(
            "indices has rank 0; add a last axis that holds each index tuple"
        )
    if not 0 <= batch_dims < indices.rank or batch_dims > x.rank:
        most = min(indices.rank - 1, x.rank)
        raise ValueError(
            f"batch_dims is {batch_dims}; with x of shape {x.shape} and indices of"
            f" shape {indices.shape}, use 0 to {most}"
        )
    if x.shape[:batch_dims] != indices.shape[:batch_dims]:
        raise ValueError(
            f"x has shape {x.shape} and indices {indices.shape}; their first"
            f" batch_dims={batch_dims} axes must be equal"
        )
    depth = indices.shape[-1]
    if batch_dims + depth > x.rank:
        raise ValueError(
            f"indices has shape {indices.shape}, so tuples of length {depth}, but x has"
            f" shape {x.shape}; the last axis of indices may be at most"
            f" {x.rank - batch_dims}"
        )
    return indices.shape[:-1] + x.shape[batch_dims + depth :]


def resolve_tuples(
    indices: NDArray[Any], extents: Sequence[int], bounds: str
) -> tuple[NDArray[Any], NDArray[Any]]:
    """For references: the tuples counted from 0, and which of them select a slice."""
    exact = indices.astype(object)  # Python integers cannot overflow
    lengths = np.array(extents, dtype=object)
    wrapped = np.where(exact < 0, exact + lengths, exact)
    clipped = np.maximum(np.minimum(wrapped, lengths - 1), 0)
    found = ((clipped == wrapped) | (bounds == "clip")) & (lengths > 0)
    return clipped.astype(np.int64), np.asarray(found.all(axis=-1))


class GatherNd(Op):
    name = "gather_nd"
    inputs = ("x", "indices")

    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from gather.specs(matrix)
        yield from ascend.specs(self.name, matrix)

    def result(self, x: View, indices: View, batch_dims: int, bounds: str) -> View:
        return View.dense(slices_shape(x, indices, batch_dims, bounds), x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        batch_dims: int,
        bounds: str,
    ) -> None:
        planner = ascend if program.target.name == "ascend" else gather
        planner.plan_gather(program, out, x, indices, batch_dims, bounds)

    def reference(
        self, x: NDArray[Any], indices: NDArray[Any], batch_dims: int, bounds: str
    ) -> NDArray[Any]:
        end = batch_dims + indices.shape[-1]
        tuples, found = resolve_tuples(indices, x.shape[batch_dims:end], bounds)
        rows = indices.shape[:-1]
        result = np.zeros(rows + x.shape[end:], x.dtype)
        if found.any():
            batches = np.indices(rows)[:batch_dims]
            result[found] = x[
                tuple(c[found] for c in (*batches, *np.moveaxis(tuples, -1, 0)))
            ]
        return result


GATHER_ND = GatherNd()
