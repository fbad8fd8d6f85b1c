"""The slow path of a call: arguments that are not plain arrays of a known library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.frameworks import foreign
from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.library import Operand
from codegen.frameworks.pytorch.tensors import is_tensor, torch_library
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.ir.view import View
from codegen.ops import fill
from codegen.runtime import scalars
from codegen.runtime.direct import run_direct
from codegen.runtime.options import Options
from codegen.runtime.readers import READERS, memory_reader, reader_of

READERS[foreign.Borrowed] = foreign.read


def call_converted(
    op: Op, arrays: Sequence[Any], out: Any, backend: Any, options: Options
) -> Any:
    op.check_input_count(arrays)
    target = None if out is None else as_array(op.destination, out)
    inputs = {
        name: (
            value if isinstance(value, scalars.PYTHON_VALUES) else as_array(name, value)
        )
        for name, value in zip(op.input_names, arrays, strict=True)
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
    op: Op, inputs: dict[str, Any], out: Any, backend: Any, options: Options
) -> Any:
    named = {op.destination: out, **inputs}
    tensors = {name: array for name, array in named.items() if is_tensor(array)}
    if tensors:
        from codegen.runtime.pytorch import eager

        if eager.need_dispatcher(tensors):
            return eager.call_dispatcher(op, inputs, out, backend, options)

    first = next(iter(inputs.values()), None)
    if op.for_number and isinstance(first, scalars.NUMBERS):
        item = scalars.item_of(first, _describe(op.destination, out).view.dtype)
        op, inputs, options = op.for_number, {}, op.for_number.with_item(item)
    arrays: list[Any] = []
    for declared, value in zip(op.declared_inputs, inputs.values(), strict=True):
        if isinstance(value, scalars.PYTHON_VALUES):
            model = declared.typed_like
            like = _describe(model, named[model]).view.dtype if model else None
            value = _beside(named, scalars.as_operand(declared, value, like))
            named[declared.name] = value
        arrays.append(value)
    if tensors:
        from codegen.runtime.pytorch.memory import run_on_memory

        return run_on_memory(op, arrays, out, backend, options)
    return run_direct(op, arrays, out, backend, options, memory_reader)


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
    options = fill.OP.with_item(values.tobytes())
    return run_direct(fill.OP, (), item, None, options, memory_reader)
