"""What torch.compile traces in place of a call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.experimental import symbolic_shapes

from codegen.frameworks.pytorch import literals, operators, routing
from codegen.frameworks.pytorch.context import Runner
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.runtime.options import Options

_TRACEABLE = (torch.Tensor, np.ndarray, list, tuple, range, bool, int, float, complex)
# Older releases cannot tell, and compile again for each value of a factor.
_is_constant = getattr(symbolic_shapes, "has_static_value", lambda _: True)

# It uses NumPy and the real types of symbols, so the graph holds it as a call, which
# the next stage traces.
torch.compiler.allow_in_graph(literals.as_tensor)
torch.compiler.assume_constant_result(routing.name_of)
torch.compiler.assume_constant_result(operators.define_own)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _outside_graph(dispatch: Runner, *call: Any) -> Any:
    return dispatch(*call)


def call_compiled(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Runner,
) -> Any:
    given = list(op.named_arrays(arrays).values())
    first = given[0] if out is None and given else out
    if (
        not isinstance(first, torch.Tensor)
        or not all(isinstance(array, _TRACEABLE) for array in given)
        or any(isinstance(value, (np.ndarray, torch.Tensor)) for _, value in options)
        or operators.why_none(op, backend)
    ):
        return _outside_graph(dispatch, op, arrays, out, backend, options)

    def from_numpy(name: str, _: Input, value: Any) -> Any:
        # A NumPy scalar is an array too, while it is traced.
        if isinstance(value, np.ndarray):
            return torch.as_tensor(value, device=None if value.ndim else first.device)
        return list(value) if isinstance(value, range) else value

    arrays = [
        _left_open(declared, value, first.device)
        for declared, value in zip(op.declared_inputs, arrays, strict=True)
    ]
    inputs = literals.as_tensors(op, op.map_arrays(from_numpy, arrays), first)
    return routing.call_operator(op, inputs, out, backend, options)


def _left_open(declared: Input, value: Any, device: Any) -> Any:
    """A factor that changes becomes a tensor: a graph fixes the floats it passes on."""
    if declared.is_factor and isinstance(value, float) and not _is_constant(value):
        return literals.as_tensor(declared.name, value, False, None, None, device)
    return value
