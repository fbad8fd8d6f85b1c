"""scatter_nd and scatter_nd_add."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import DType, as_dtype, check_cast
from codegen.ir.matrix import Matrix
from codegen.ir.names import unknown_choice
from codegen.ir.op import Op
from codegen.ir.program import Program
from codegen.ir.spec import Spec
from codegen.ir.view import View
from codegen.ops.gather import resolve_tuples, slices_shape
from codegen.ops.shared.reference import cast
from codegen.targets import ascend
from codegen.targets.cuda.index import scatter
from codegen.targets.cuda.index.reduction import REDUCTIONS

# NumPy's `same_kind` rule allows a cast within a kind, or to a later one.
_KINDS = ("bool", "uint", "int", "float", "complex")
_UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


class ScatterNd(Op):
    name = "scatter_nd"
    inputs = ("x", "indices", "updates")
    in_place = True

    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from scatter.specs(matrix)
        yield from ascend.specs(self.name, matrix)

    def result(
        self,
        x: View,
        indices: View,
        updates: View,
        reduce: str,
        bounds: str,
        deterministic: bool,
    ) -> View:
        _check_reduction(reduce, x.dtype)
        updates.broadcast_to(slices_shape(x, indices, 0, bounds), "updates")
        check_cast(updates.dtype, x.dtype)
        if updates.dtype != x.dtype and _KINDS.index(updates.dtype.kind) > _KINDS.index(
            x.dtype.kind
        ):
            raise TypeError(
                f"updates has dtype {updates.dtype}, which the same_kind rule does not"
                f" cast to {x.dtype}, the dtype of x; cast it first"
            )
        return View.dense(x.shape, x.dtype)

    def plan(
        self,
        program: Program,
        out: View,
        x: View,
        indices: View,
        updates: View,
        reduce: str,
        bounds: str,
        deterministic: bool,
    ) -> None:
        updates = updates.broadcast_to(slices_shape(x, indices, 0, bounds))
        planner = ascend if program.target.name == "ascend" else scatter
        planner.plan_scatter(
            program, out, x, indices, updates, reduce, bounds, deterministic
        )

    def reference(
        self,
        x: NDArray[Any],
        indices: NDArray[Any],
        updates: NDArray[Any],
        reduce: str,
        bounds: str,
        deterministic: bool,
    ) -> NDArray[Any]:
        depth, dtype = indices.shape[-1], as_dtype(x.dtype)
        tuples, found = resolve_tuples(indices, x.shape[:depth], bounds)
        values = np.empty(indices.shape[:-1] + x.shape[depth:], x.dtype)
        values[...] = cast(updates, dtype)
        # A leading axis gives tuples of length 0 something to index.
        result, values = x[np.newaxis].copy(), values[found]
        at = (np.zeros(len(values), int), *tuples[found].T)
        if reduce == "set":
            result[at] = values
        elif dtype.kind == "float" and dtype.itemsize == 2 and reduce in ("add", "mul"):
            wide = result.astype(np.float32)
            touched = np.zeros(result.shape, bool)
            touched[at] = True
            with np.errstate(all="ignore"):
                _UFUNCS[reduce].at(wide, at, values.astype(np.float32))
                result[touched] = wide[touched].astype(x.dtype)
        else:
            with np.errstate(all="ignore"):
                _UFUNCS[reduce].at(result, at, values)
        return result.reshape(x.shape)


class ScatterNdAdd(ScatterNd):
    """The same op under the name that selects only the kernels that add."""

    name = "scatter_nd_add"

    def specs(self, matrix: Matrix) -> Iterator[Spec]:
        yield from (spec for spec in scatter.specs(matrix) if spec.op == self.name)
        yield from ascend.specs(self.name, matrix)


def _check_reduction(reduce: str, dtype: DType) -> None:
    if reduce not in REDUCTIONS:
        raise ValueError(unknown_choice("reduce", reduce, REDUCTIONS))
    if dtype.kind == "float8" and reduce != "set":
        raise TypeError(
            f"x has dtype {dtype}, which is only moved;"
            f" convert it to use reduce={reduce!r}"
        )
    if dtype.kind == "complex" and reduce in ("min", "max"):
        raise TypeError(
            f"x has dtype {dtype}, which has no order for reduce={reduce!r};"
            " scatter its real and imaginary parts apart"
        )


SCATTER_ND, SCATTER_ND_ADD = ScatterNd(), ScatterNdAdd()
