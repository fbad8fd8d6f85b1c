"""Runs the kernels on the memory of tensors, below autograd."""

from collections.abc import Sequence
from typing import Any

import torch

from codegen.frameworks.pytorch.inputs import each_tensor
from codegen.frameworks.pytorch.tensors import check_storage
from codegen.ir.op import Op
from codegen.runtime import shortcut
from codegen.runtime.direct import run_direct
from codegen.runtime.options import Options
from codegen.runtime.readers import memory_reader


def run_on_memory(
    op: Op, arrays: Sequence[Any], out: Any, backend: Any, options: Options
) -> Any:
    """The memory of a lazily conjugated or negated view does not hold its values."""
    for name, array in {op.destination: out, **op.named_arrays(arrays)}.items():
        if isinstance(array, torch.Tensor):
            check_storage(name, array)
    target = _resolved(out)
    inputs = each_tensor(lambda x: target if x is out else _resolved(x), arrays)
    result = None
    if shortcut.on_memory and backend is None:
        result = shortcut.on_memory(op, inputs, target, options)
    if result is None:
        result = run_direct(op, inputs, target, backend, options, memory_reader)
    if not op.has_result:
        for given, written in zip(arrays[0], inputs[0], strict=True):
            if given is not written:
                given.copy_(written)
        return None
    return result if target is out else out.copy_(target)


def _resolved(array: Any) -> Any:
    if isinstance(array, torch.Tensor) and (array.is_conj() or array.is_neg()):
        return array.resolve_conj().resolve_neg()
    return array
