"""What the gather strategies share."""

from collections.abc import Sequence
from dataclasses import dataclass

from codegen.ir.case import Case
from codegen.ir.indexing import Bounds
from codegen.ir.steps import FAULT_RECORD
from codegen.ir.target import Primitive
from codegen.ir.view import Pointer, Span, View
from codegen.layout.axes import (
    Pairing,
)
from codegen.layout.lookup import Lookup
from codegen.targets.case_indices import draw_indices
from codegen.targets.case_layouts import flipped, padded
from codegen.targets.cuda.indexed import (
    IndexSpec,
)
from codegen.targets.cuda.ranking import Ranking
from codegen.targets.cuda.target import CudaTarget


@dataclass(frozen=True, kw_only=True)
class GatherSpec(IndexSpec):
    primitive = Primitive.GATHER
    buffers = ("out", "x", "indices", "fault")

    @property
    def name(self) -> str:
        return f"gather_{self.strategy}_w{self.word_bytes}_{self.suffix}"

    @property
    def group(self) -> str:
        return f"gather_{self.strategy}"

    def case(
        self,
        label: str,
        x: View,
        rows: Sequence[int],
        depth: int = 1,
        batch_dims: int = 0,
        bounds: str = "raise",
        out: View | None = None,
    ) -> Case:
        bad = bounds != "raise"
        extents = x.shape[batch_dims : batch_dims + depth]
        indices = flipped(padded((*rows, depth), self.index_type, skew=1), 0)
        return Case(
            label,
            "gather_nd",
            (x, indices),
            {"batch_dims": batch_dims, "bounds": bounds},
            out,
            values={1: draw_indices(rows, extents, self.index_type, bad)},
            bad_index=bounds == "defer",
        )

    def along(
        self,
        label: str,
        op: str,
        x: View,
        rows: Sequence[int],
        axis: int = 0,
        bounds: str = "raise",
        out: View | None = None,
    ) -> Case:
        """A take, or a take_along_axis. With "clip", negative indices are padding."""
        drawn = draw_indices(rows, [x.shape[axis]], self.index_type, bounds != "raise")
        negative = "skip" if bounds == "clip" else "wrap"
        return Case(
            label,
            op,
            (x, flipped(padded(rows, self.index_type, skew=1), 0)),
            {"axis": axis, "bounds": bounds, "negative": negative},
            out,
            values={1: drawn[..., 0]},
            bad_index=bounds == "defer",
        )


@dataclass(frozen=True)
class GatherJob:
    lookup: Lookup
    pairing: Pairing  # of one slice
    vec_size: int  # that all slices allow
    bounds: Bounds

    @property
    def word(self) -> int:
        return self.vec_size * self.pairing.dst_size

    @property
    def row_bytes(self) -> int:
        """0 unless slices are contiguous and the result is dense."""
        return self.lookup.dense_row_bytes(self.pairing)

    @property
    def pointers(self) -> list[Pointer]:
        indices = self.lookup.indices.pointer
        return [self.pairing.dst, self.pairing.src, indices, FAULT_RECORD]

    @property
    def table_span(self) -> Span:
        return self.lookup.table.span.counted_from(self.pairing.src.offset)

    def streams(self, target: CudaTarget) -> bool:
        return self.lookup.slices.nbytes > target.l2_bytes


GATHERS: Ranking[GatherJob, bool] = Ranking(__package__)
