"""What a reduction of segments may be asked."""

from typing import NamedTuple

from codegen.ir.indexing import Bounds, Negative, Reduction
from codegen.ir.view import View


class Segments(NamedTuple):
    """Row s of the result reduces weights[j] * x[indices[j]] over a range of j."""

    offsets: View  # that range is from offsets[s] to before offsets[s + 1]
    reduce: Reduction
    indices: View | None
    weights: View | None
    bounds: Bounds
    negative: Negative
