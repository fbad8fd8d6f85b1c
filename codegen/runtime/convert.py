"""The slow path of a call: arguments that are not plain arrays of a known library."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.backends.locks import importing
from codegen.frameworks import foreign, streams
from codegen.frameworks.cupy_arrays import cupy_library
from codegen.frameworks.library import Operand
from codegen.frameworks.pytorch.tensors import is_tensor, lists_tensors, torch_library
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ir.view import View
from codegen.ops import fill
from codegen.runtime import scalars
from codegen.runtime.direct import run_direct
from codegen.runtime.options import Options
from codegen.runtime.readers import READERS, memory_reader, reader_of

READERS[foreign.Borrowed] = foreign.read


def call_converted(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Callable[..., Any],
) -> Any:
    op.check_input_count(arrays)
    given = [x for x in arrays if x is not None]
    if given and is_tensor(arrays[0]) and torch_library().needs_only_gradient(given):
        with importing:
            from codegen.frameworks.pytorch.reverse_mode import call_with_gradient

        return call_with_gradient(op, arrays, out, backend, options, dispatch)
    target = None if out is None else as_array(op.destination, out)
    inputs = op.map_arrays(_as_array_or_values, arrays)
    named = op.named_arrays(inputs)
    borrowed = [a for a in (target, *named.values()) if isinstance(a, foreign.Borrowed)]
    try:
        result = _run(op, inputs, target, backend, options, dispatch)
    finally:
        foreign.release(borrowed)
    if out is not None or not op.has_result:
        return out
    first = next(iter(named.values()))
    if isinstance(first, foreign.Borrowed):
        return foreign.hand_back(result, first)
    return result


def _as_array_or_values(name: str, declared: Input, value: Any) -> Any:
    if declared.or_number and isinstance(value, str | numbers.Number):
        declared.as_number(value)  # for its error: those that we take do not get here
    are_values = isinstance(value, scalars.PYTHON_VALUES) and not declared.written
    return value if are_values else as_array(name, value)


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
    op: Op,
    inputs: list[Any],
    out: Any,
    backend: Any,
    options: Options,
    dispatch: Callable[..., Any],
) -> Any:
    named = {op.destination: out, **op.named_arrays(inputs)}
    if any(map(lists_tensors, named.values())):
        with importing:
            from codegen.frameworks.pytorch.eager import with_lists_stacked

        inputs = with_lists_stacked(op, inputs, out)
        named |= op.named_arrays(inputs)
    tensors = {name: array for name, array in named.items() if is_tensor(array)}
    if tensors:
        with importing:
            from codegen.frameworks.pytorch import eager

        if eager.is_recorded(tensors):
            return eager.call_recorded(op, inputs, out, backend, options, dispatch)

    dst = _describe(op.destination, out).view.dtype if op.for_number else None
    into = dst if op.serves_number(inputs) else None
    if op.for_number and into and isinstance(inputs[0], scalars.NUMBERS):
        item = scalars.item_of(inputs[0], into)
        op, inputs = op.for_number, []
        options = op.with_item(item)
    anchor = next(((name, x) for name, x in named.items() if reader_of(x)), None)

    def placed(name: str, declared: Input, value: Any) -> Any:
        if isinstance(value, scalars.PYTHON_VALUES):
            model = declared.typed_like
            like = _describe(model, named[model]).view.dtype if model else None
            like = like or scalars.dtype_of_scaled(op, value, dst)
            values = scalars.as_operand(replace(declared, name=name), value, like, into)
            named[name] = _beside(*anchor, name, values) if anchor else values
        return named[name]

    arrays = op.map_arrays(placed, inputs)
    if tensors:
        with importing:
            from codegen.frameworks.pytorch.memory import run_on_memory

        return run_on_memory(op, arrays, out, backend, options)
    return run_direct(op, arrays, out, backend, options, memory_reader)


def _describe(name: str, array: Any) -> Operand:
    reader = reader_of(array)
    found = reader and reader(array)
    assert found, "as_array lets only known arrays through"
    operand: Operand = found[1][0].describe(found[1], name)
    return operand


def _beside(first_name: str, first: Any, name: str, values: NDArray[Any]) -> Any:
    """Lists and numbers go to the device of the first array among the arguments."""
    anchor = _describe(first_name, first)
    if anchor.device is None:
        return values
    library = torch_library() if is_tensor(first) else cupy_library()
    if values.ndim:
        streams.refuse_in_capture(
            library.stream_getter(anchor.device)(),
            f"{name} is a list, whose upload",
            "make it an array on the GPU before the capture",
        )
        return library.upload(anchor.device, values)
    # Unlike an upload, a fill does not wait, and a CUDA graph can capture it.
    item = values.tobytes()
    holder = library.holder_of(item, View.dense((), as_dtype(values.dtype)), anchor)
    return run_direct(fill.OP, (), holder, None, fill.OP.with_item(item), memory_reader)
