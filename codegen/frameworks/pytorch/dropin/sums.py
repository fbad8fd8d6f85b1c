"""The options of a scatter that is as accurate and as repeatable as PyTorch's."""

import torch

from codegen.frameworks.pytorch.dropin.kernels import Kernels, Tensor, require
from codegen.frameworks.pytorch.dropin.kinds import HALVES
from codegen.ops.shared.gather_gradient import WIDE_ROW_ITEMS
from codegen.runtime.options import Options


def reducing(
    kernels: Kernels,
    x: Tensor,
    reduce: str,
    row_items: int,
    include_self: bool = True,
    is_sorted: bool = False,
) -> Options:
    """`row_items` share one index. `is_sorted` if PyTorch's own kernel always sorts."""
    deterministic = is_sorted or torch.are_deterministic_algorithms_enabled()
    if reduce == "mul":
        require(not deterministic, "deterministic mode")  # PyTorch raises or warns
    elif reduce in ("min", "max"):
        deterministic = False  # no order changes them
    elif reduce != "set" and x.dtype in HALVES and not deterministic:
        # Sorted sums are held in float32, but sorting pays only for wide rows.
        require(row_items >= WIDE_ROW_ITEMS or kernels.serves_all, "narrow rows")
        deterministic = True
    return (
        ("reduce", reduce),
        ("include_self", include_self),
        ("deterministic", deterministic),
    )
