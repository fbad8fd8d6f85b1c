"""The derivatives of segment_reduce. Nothing here waits for the GPU."""

from typing import Any

from codegen.ir.derivatives import Context, Tensor
from codegen.ir.indexing import Bounds, Negative, Reduction
from codegen.ops.shared.tensors import as_int64, quiet, real_dtype

_OP = "segment_reduce"


class Entries:
    """The segment and the row of each entry of a call.

    One that is left out has the segment and the row after the last, which gather zeros.
    """

    def __init__(
        self,
        context: Context,
        x: Tensor,
        offsets: Tensor,
        indices: Tensor | None,
        bounds: Bounds,
        negative: Negative,
    ) -> None:
        self._context, self._bounds = context, bounds
        self._x, self._offsets = x, offsets
        self._torch = torch = context.torch
        self._has_indices = indices is not None
        self._real = real_dtype(context, x.dtype)
        rows, segments = x.shape[0], offsets.shape[0] - 1
        if indices is None:
            row = self._range(rows)
        else:
            given = as_int64(context, indices)
            row = torch.where(given < 0, given + rows, given)
            row = row.clamp(max=rows - 1).clamp(min=0) if bounds == "clip" else row
            row = torch.where(given < 0, -1, row) if negative == "skip" else row
        segment, owners = self._owners(row.shape[0])
        self._counts = (row >= 0) & (row < rows) & (owners > 0)
        self._row = torch.where(self._counts, row, rows)
        self._segment = torch.where(owners == 1, segment, 0).where(
            self._counts, segments
        )
        # Offsets that decrease can give an entry to several segments. That has no rule.
        self._ones = torch.where(owners > 1, torch.nan, 1.0).to(self._real)

    def x_gradient(
        self, grad: Tensor, weights: Tensor | None, reduce: Reduction
    ) -> Tensor:
        if reduce in (Reduction.MIN, Reduction.MAX):
            wide = self._of_segments(grad.to(self._real))
            shares = self._among_ties(wide)
            return self._sum_into_rows(shares, self._range(shares.shape[0]), self._ones)
        factors = self._ones if weights is None else self._ones * weights
        if reduce == Reduction.MEAN:
            sizes = self._of_segments(self._segment_sums(self._counts.long()))
            factors = factors / sizes.clamp(min=1)
        return self._sum_into_rows(grad, self._segment, factors)

    def weights_gradient(self, grad: Tensor) -> Tensor:
        wide = self._torch.promote_types(grad.dtype, self._real)
        products = self._of_segments(grad).to(wide) * self._of_rows(self._x).conj()
        reals = self._torch.real(products)[..., None]
        return reals.flatten(1).sum(1) * self._ones

    def extreme_tangent(self, x_tangent: Tensor) -> Tensor:
        shares = self._among_ties(self._of_rows(x_tangent).to(self._real))
        return self._segment_sums(shares, weights=self._ones).to(x_tangent.dtype)

    def _among_ties(self, values: Tensor) -> Tensor:
        """For each entry's items: an even share where it is the result, or else 0."""
        items = self._of_rows(self._x.detach())
        is_best = items == self._of_segments(self._context.result.detach())
        counts = self._counts.reshape(self._counts.shape + (1,) * (items.ndim - 1))
        ties = (is_best | items.isnan()) & counts
        sizes = self._of_segments(self._segment_sums(ties.int()))
        return (values / sizes.clamp(min=1)).where(ties, 0)

    def _sum_into_rows(self, source: Tensor, picks: Tensor, factors: Tensor) -> Tensor:
        """The transposed reduction: each row of x has a segment of its entries."""
        offsets = self._range(self._x.shape[0] + 1)
        picks = picks.where(self._counts, source.shape[0])
        if self._has_indices:
            rows, order = self._row.sort(stable=True)
            offsets = self._torch.searchsorted(rows, offsets)
            picks, factors = picks[order], factors[order]
        return self._context.run(
            _OP, source, offsets, indices=picks, weights=factors, bounds="drop"
        )

    def _segment_sums(self, values: Tensor, **more: Any) -> Tensor:
        bounds = quiet(self._bounds)
        return self._context.run(_OP, values, self._offsets, bounds=bounds, **more)

    def _of_segments(self, values: Tensor) -> Tensor:
        return self._gathered(values, self._segment)

    def _of_rows(self, values: Tensor) -> Tensor:
        return self._gathered(values, self._row)

    def _gathered(self, values: Tensor, at: Tensor) -> Tensor:
        return self._context.run("gather_nd", values, at[:, None], bounds="drop")

    def _owners(self, entries: int) -> tuple[Tensor, Tensor]:
        """For each entry, the sum of the segments that hold it, and their count."""
        given = as_int64(self._context, self._offsets)
        clipped = given.clamp(min=0).clamp(max=entries)
        is_kept = clipped[:-1] <= clipped[1:]
        if self._bounds != "clip":
            is_kept = is_kept & (given == clipped)[:-1] & (given == clipped)[1:]
        marks = self._torch.stack(
            [self._range(is_kept.shape[0]) * is_kept, is_kept.long()]
        )
        changes = marks.new_zeros(2, entries + 1).index_add(1, clipped[:-1], marks)
        changes = changes.index_add(1, clipped[1:], -marks)
        # Each apart, as PyTorch scans one long axis fastest.
        return changes[0, :-1].cumsum(0), changes[1, :-1].cumsum(0)

    def _range(self, count: int) -> Tensor:
        return self._torch.arange(count, device=self._offsets.device)
