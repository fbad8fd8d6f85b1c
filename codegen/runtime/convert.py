"""The slow path of a call: arguments that are not plain arrays of a known library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.ir.dtypes import as_dtype
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.runtime import foreign, scalars
from codegen.runtime.call import dispatch
from codegen.runtime.libraries import (
    Operand,
    cupy_library,
    is_tensor,
    memory_reader,
    reader_of,
    torch_library,
)
from codegen.runtime.options import Options


def call_converted(
    op: str, arrays: Sequence[Any], out: Any, backend: Any, options: Options
) -> Any:
    definition = find_op(op)
    definition.check_input_count(arrays)
    target = None if out is None else as_array(definition.destination, out)
    inputs = {
        name: (
            value if isinstance(value, scalars.PYTHON_VALUES) else as_array(name, value)
        )
        for name, value in zip(definition.input_names, arrays, strict=True)
    }
    borrowed = [
        a for a in (target, *inputs.values()) if isinstance(a, foreign.Borrowed)
    ]
    try:
        result = _run(op, inputs, target, backend, options)
    finally:
        foreign.release(borrowed)
    if out is not None:
        return out
    first = next(iter(inputs.values()))
    if isinstance(first, foreign.Borrowed):
        return foreign.hand_back(result, first)
    return result


def as_array(name: str, value: Any) -> Any:
    """The same memory, as an array that `reader_of` knows."""
    if isinstance(value, np.ndarray):
        if hasattr(value, "mask"):
            raise TypeError(
                f"{name} is a masked array, whose mask would be lost; pass its .data"
            )
        return np.asarray(value)
    return value if reader_of(value) else foreign.borrow(name, value)


def _run(
    op: str, inputs: dict[str, Any], out: Any, backend: Any, options: Options
) -> Any:
    named = {find_op(op).destination: out, **inputs}
    tensors = {name: array for name, array in named.items() if is_tensor(array)}
    if tensors:
        from codegen.runtime.pytorch import eager

        if eager.need_dispatcher(tensors):
            return eager.call_dispatcher(op, inputs, out, backend, options)

    if op == "copy" and isinstance(inputs["src"], scalars.NUMBERS):
        item = scalars.as_item("src", inputs["src"], _describe("dst", out).view.dtype)
        op, inputs, options = "fill", {}, (("value", item),)
    arrays: list[Any] = []
    for name, value in inputs.items():
        if isinstance(value, scalars.PYTHON_VALUES):
            is_updates = op.startswith("scatter_nd") and name == "updates"
            like = _describe("x", arrays[0]).view.dtype if is_updates else None
            value = _beside(named, scalars.as_operand(name, value, like))
        arrays.append(value)
    if tensors:
        from codegen.runtime.pytorch.memory import run_on_memory

        return run_on_memory(op, arrays, out, backend, options)
    return dispatch(op, arrays, out, backend, options, memory_reader)


def _describe(name: str, array: Any) -> Operand:
    reader = reader_of(array)
    found = reader and reader(array)
    assert found, "as_array lets only known arrays through"
    operand: Operand = found[1][0].describe(found[1], name)
    return operand


def _beside(arguments: dict[str, Any], values: NDArray[Any]) -> Any:
    """Lists and numbers go to the device of the first array among the arguments."""
    name = next((name for name, value in arguments.items() if reader_of(value)), None)
    if name is None:
        return values
    anchor = _describe(name, arguments[name])
    if anchor.device is None:
        return values
    library = torch_library() if is_tensor(arguments[name]) else cupy_library()
    if values.ndim:
        return library.upload(anchor.device, values)
    # Unlike an upload, a fill does not wait, and a CUDA graph can capture it.
    view = View.dense((), as_dtype(values.dtype))
    item, _ = library.allocator(view, anchor)(None)
    options = (("value", values.tobytes()),)
    return dispatch("fill", (), item, None, options, memory_reader)
