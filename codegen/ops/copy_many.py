"""Many copies in few launches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import check_cast_of_part
from codegen.ir.many import Many
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ir.program import Program
from codegen.ir.regions import Region
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.ops.shared.reference import cast


class CopyMany(Op):
    """`copy(dst, src)` for each pair, as if every source were read first."""

    name = "copy_many"
    inputs = (Input("dsts", many=True, written=True), Input("srcs", many=True))
    options = ()
    primitives = (Primitive.REGIONS, Primitive.COPY)
    cxx_summary = "Broadcasts and casts each source into its destination."

    def result(self, dsts: Many[View], srcs: Many[View]) -> View:
        if len(dsts) != len(srcs):
            raise ValueError(
                f"dsts has {len(dsts)} arrays and srcs has {len(srcs)}; pass one source"
                " for each destination"
            )
        for pair in range(len(dsts)):
            if not srcs[pair].broadcasts_to(dsts[pair].shape):
                raise ValueError(
                    f"srcs[{pair}] has shape {srcs[pair].shape}, which does not"
                    f" broadcast to {dsts[pair].shape}, that of dsts[{pair}]; each axis"
                    " must match, from the last, or be 1"
                )
            check_cast_of_part("srcs", pair, srcs[pair].dtype, dsts[pair].dtype)
        return View.dense([0], dtypes.UINT8)

    def plan(
        self, program: Program, out: View, dsts: Many[View], srcs: Many[View]
    ) -> None:
        regions: Many[Region] = []
        for pair in range(len(dsts)):
            src = srcs[pair].broadcast_to(dsts[pair].shape)
            regions.append(Region(dsts[pair], src))
        program.copy_regions(regions)

    def reference(
        self, dsts: Sequence[NDArray[Any]], srcs: Sequence[NDArray[Any]]
    ) -> Any:
        """What each destination holds afterwards."""
        results = [np.empty_like(dst) for dst in dsts]
        for result, src in zip(results, srcs, strict=True):
            result[...] = cast(src, dtypes.as_dtype(result.dtype))
        return results

    def cases(self) -> Iterator[Case]:
        x, ids = View.dense((6, 40), dtypes.FLOAT32), View.dense([7], dtypes.INT64)
        halves = View.dense((6, 40), dtypes.FLOAT16)
        dsts = x[::-1, 1:], ids, x[:0], halves
        srcs = x[:1, :-1], ids[::-1], x[:0], x
        yield Case("other dtypes, shapes and layouts", self.name, (dsts, srcs))
        rows = [View.dense([3 + n % 5], dtypes.FLOAT32) for n in range(150)]
        yield Case("many pairs", self.name, (rows, rows))


OP = CopyMany()
