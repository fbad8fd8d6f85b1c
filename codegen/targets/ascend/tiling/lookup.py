"""A gather or scatter as rows: one for each index tuple, holding its slice."""

import math
from dataclasses import dataclass, replace
from typing import Self

from codegen.ir.view import View
from codegen.targets.ascend.tiling.copy_axes import WIDEST_WORD, single_step


@dataclass(frozen=True)
class Lookup:
    """Columns and steps count words of `word` bytes."""

    word: int
    rows: int
    batch_rows: int
    batch_step: int
    extents: tuple[int, ...]  # of the indexed axes
    steps: tuple[int, ...]
    columns: int
    column_step: int

    @property
    def is_contiguous(self) -> bool:
        return self.column_step == 1

    @property
    def row_bytes(self) -> int:
        return self.columns * self.word

    @property
    def largest_count(self) -> int:
        """A bound on every count and offset that a kernel forms."""
        extents = (self.rows // self.batch_rows, *self.extents, self.columns)
        steps = (self.batch_step, *self.steps, self.column_step)
        reach = sum((n - 1) * abs(s) for n, s in zip(extents, steps, strict=True))
        per_row = max(self.columns, len(self.extents))
        return max(reach, self.rows * per_row, *extents)

    def widest_word(self, *offsets: int) -> int:
        """The widest word that moves these rows, for arrays at these byte offsets."""
        if not self.is_contiguous:
            return self.word
        counts = (self.columns, self.batch_step, *self.steps)
        return math.gcd(WIDEST_WORD, self.word * math.gcd(*counts), *offsets)

    def in_words(self, word: int) -> Self:
        """The same rows in other words. Only contiguous rows can change their word."""
        return replace(
            self,
            word=word,
            batch_step=self.batch_step * self.word // word,
            steps=tuple(step * self.word // word for step in self.steps),
            columns=self.row_bytes // word,
        )


def find_lookup(table: View, indices: View, batch_dims: int = 0) -> Lookup | None:
    """None if the batch axes or the slice axes of `table` need more than one stride."""
    word, first = table.dtype.itemsize, batch_dims + indices.shape[-1]
    shape, strides = table.shape, table.strides
    batch_step = single_step(shape[:batch_dims], strides[:batch_dims])
    column_step = single_step(shape[first:], strides[first:])
    if batch_step is None or column_step is None:
        return None
    columns = math.prod(shape[first:])
    indexed = range(batch_dims, first)
    return Lookup(
        word=word,
        rows=math.prod(indices.shape[:-1]),
        batch_rows=math.prod(indices.shape[batch_dims:-1]),
        batch_step=batch_step // word,
        extents=shape[batch_dims:first],
        steps=tuple(strides[a] // word if shape[a] > 1 else 0 for a in indexed),
        columns=columns,
        column_step=column_step // word if columns > 1 else 1,
    )
