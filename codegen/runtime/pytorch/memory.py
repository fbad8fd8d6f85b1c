"""Runs the kernels on the memory of tensors, below autograd."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from codegen.frameworks.library import Layout
from codegen.frameworks.pytorch.tensors import torch_library
from codegen.ir.op import Op
from codegen.ir.slicing import Slicing
from codegen.ir.view import ALIGNMENT
from codegen.ops import copy
from codegen.runtime.direct import run_direct
from codegen.runtime.options import Options
from codegen.runtime.readers import memory_reader


def run_on_memory(
    op: Op, arrays: Sequence[Any], out: Any, backend: Any, options: Options
) -> Any:
    """The memory of a lazily conjugated or negated view does not hold its values."""
    target = _resolved(out)
    inputs = op.map_arrays(
        lambda _, __, x: target if x is out else _resolved(x), arrays
    )
    result = run_direct(op, inputs, target, backend, options, memory_reader)
    return result if target is out else out.copy_(target)


def write_slice(dst: Any, slicing: Slicing, src: Any, backend: Any) -> None:
    """`dst[slicing] = src` for a new `dst`. No tensor can describe negative steps."""
    library = torch_library()
    start, layout = library.read_memory(dst)
    view = slicing.apply(replace(library.describe(layout, "dst").view, offset=0))
    address = start + view.offset
    steps = tuple(stride // view.dtype.itemsize for stride in view.strides)
    sliced = library, view.shape, steps, dst.dtype, address % ALIGNMENT, dst.device

    def read(tensor: Any) -> tuple[int, Layout]:
        return (address, sliced) if tensor is dst else library.read_memory(tensor)

    run_direct(copy.OP, (_resolved(src),), dst, backend, (), lambda _: read)


def _resolved(array: Any) -> Any:
    if isinstance(array, torch.Tensor) and (array.is_conj() or array.is_neg()):
        return array.resolve_conj().resolve_neg()
    return array
