"""The slow path of a call: arguments that are not yet arrays of a known library."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from codegen.ops.registry import find_op
from codegen.runtime import scalars
from codegen.runtime.call import call
from codegen.runtime.libraries import Operand, reader_of

_NUMBERS = (bool, int, float, complex, np.generic)
_PYTHON_VALUES = (*_NUMBERS, list, tuple, range)


def call_converted(
    op: str, arrays: Sequence[Any], out: Any, backend: Any, options: Mapping[str, Any]
) -> Any:
    definition = find_op(op)
    if out is not None:
        out = _as_destination(definition.destination, out)
    if op == "copy" and isinstance(arrays[0], _NUMBERS):
        dtype = _describe("dst", out).view.dtype
        return call(
            "fill", (), out, backend, value=scalars.as_item("src", arrays[0], dtype)
        )

    named = dict(zip(definition.inputs, arrays, strict=True))
    known = {
        n: _as_input(n, a)
        for n, a in named.items()
        if not isinstance(a, _PYTHON_VALUES)
    }
    # Lists and numbers go where the arrays are.
    anchor = next(
        (
            _describe(n, a)
            for n, a in {definition.destination: out, **known}.items()
            if a is not None
        ),
        None,
    )
    for name, value in named.items():
        if name in known:
            continue
        if name == "indices":
            array = scalars.as_indices(value)
        elif name == "updates":
            array = scalars.as_updates(value, _describe("x", known["x"]).view.dtype)
        else:
            array = scalars.from_python(name, value)
        on_device = anchor is not None and anchor.device is not None
        known[name] = anchor.library.upload(anchor.device, array) if on_device else array  # type: ignore[union-attr,arg-type]
    return call(op, [known[name] for name in named], out, backend, **options)


def _describe(name: str, array: Any) -> Operand:
    reader = reader_of(array)
    found = reader and reader(array)
    if not found:
        raise TypeError(
            f"{name} is a {type(array).__name__}; pass a dense NumPy, CuPy or PyTorch array"
        )
    operand: Operand = found[1][0].describe(found[1], name)
    return operand


def _is_tensor(array: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _as_input(name: str, array: Any) -> Any:
    if _is_tensor(array):
        _refuse_gradient(name, array)
        array = array.resolve_conj().resolve_neg()
    elif isinstance(array, np.ndarray) and not hasattr(array, "mask"):
        array = np.asarray(array)
    _describe(name, array)
    return array


def _as_destination(name: str, array: Any) -> Any:
    if _is_tensor(array):
        _refuse_gradient(name, array)
    elif isinstance(array, np.ndarray) and not hasattr(array, "mask"):
        array = np.asarray(array)
    _describe(name, array)
    return array


def _refuse_gradient(name: str, tensor: Any) -> None:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise RuntimeError(
            f"{name} requires a gradient, which this call would lose; detach it"
        )
