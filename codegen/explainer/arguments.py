"""From a function's arguments to its plan. Nothing is compiled, allocated or run."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

from codegen.explainer.planning import Planned, plan_views
from codegen.frameworks.library import Layout
from codegen.ir.dtypes import DType
from codegen.ir.op import Op
from codegen.ir.options import Input
from codegen.ir.view import View
from codegen.ops.registry import find_op
from codegen.ops.shared.operands import sharing_among, sharing_of
from codegen.runtime import scalars
from codegen.runtime.call import dispatch
from codegen.runtime.convert import as_array
from codegen.runtime.functions import function_of
from codegen.runtime.options import Options, check_hashable
from codegen.runtime.prepare import choose_backend, describe
from codegen.runtime.readers import reader_of


class _Array(NamedTuple):
    owner: Any  # keeps a converted list alive, so that no other gets its address
    address: int
    layout: Layout | None  # None for a list, which goes wherever the arrays are
    view: View


def plan_arguments(
    function: Callable[..., Any] | str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Planned:
    """The plan of `function(*args, **kwargs)`."""
    op = _op_of(function)
    planner = _planner_of(op)
    try:
        inspect.signature(planner).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{op.name}: {error}") from None
    return planner(*args, **kwargs)


def _op_of(function: Any) -> Op:
    if isinstance(op := getattr(function, "op", None), Op):
        return op
    name = getattr(function, "__name__", function)
    if not isinstance(name, str):
        raise TypeError(
            f"function is a {type(function).__name__}; pass an op such as codegen.tile,"
            " and then its arguments"
        )
    return find_op(name)


def _planner_of(op: Op) -> Callable[..., Planned]:
    """The op's own function, but that it calls `_plan` where it would `dispatch`."""
    function: Any = function_of(op, __name__)
    code, names = function.__code__, function.__globals__
    (sender,) = (name for name in code.co_names if names.get(name) is dispatch)
    planner = FunctionType(
        code,
        names | {sender: _plan},
        op.name,
        function.__defaults__,
        function.__closure__,
    )
    planner.__kwdefaults__ = function.__kwdefaults__
    return planner


def _plan(
    op: Op, inputs: Sequence[Any], out: Any, backend: Any, options: Options
) -> Planned:
    check_hashable(options)
    dst = None if out is None else _read(op.destination, out)
    dtype = dst.view.dtype if dst else None
    is_number = op.serves_number(inputs) and isinstance(inputs[0], scalars.NUMBERS)
    if op.for_number and dtype and is_number:
        item = scalars.item_of(inputs[0], dtype)
        return _plan(op.for_number, (), out, backend, op.for_number.with_item(item))
    arrays = _read_inputs(op, inputs, dtype)
    if not (dst or arrays):
        raise ValueError(f"{op.name} got no array; pass at least one")

    layouts = [dst.layout if dst else None, *(x.layout for x in arrays.values())]
    destination, operands = describe(op, layouts, arrays)
    device = next((x.device for x in (destination, *operands) if x), None)
    target = choose_backend(backend, device).target
    views = op.with_arrays(inputs, (x.view for x in arrays.values()))
    if not op.has_result:
        placed = [replace(x.view, offset=x.address) for x in arrays.values()]
        among = sharing_among(op.input_names[0], placed, len(inputs[0]))
        return plan_views(op, views, dict(options), target, None, among)
    if not dst:
        return plan_views(op, views, dict(options), target)
    sharing = [
        sharing_of(x.view, dst.view, x.address - dst.address) for x in arrays.values()
    ]
    return plan_views(op, views, dict(options), target, dst.view, sharing)


def _read_inputs(op: Op, inputs: Sequence[Any], dst: DType | None) -> dict[str, _Array]:
    into = dst if op.serves_number(inputs) else None
    arrays: dict[str, _Array] = {}

    def read(name: str, declared: Input, value: Any) -> None:
        if isinstance(value, scalars.PYTHON_VALUES):
            like = (
                arrays[declared.typed_like].view.dtype if declared.typed_like else None
            )
            like = like or scalars.dtype_of_scaled(op, value, dst)
            values = scalars.as_operand(replace(declared, name=name), value, like, into)
            arrays[name] = _read(name, values)._replace(layout=None)
        else:
            arrays[name] = _read(name, value)

    op.map_arrays(read, inputs)
    return arrays


def _read(name: str, value: Any) -> _Array:
    array = as_array(name, value)
    reader = reader_of(array)
    try:
        found = reader and reader(array)
    except RuntimeError:  # how PyTorch refuses a sparse or traced tensor
        found = None
    if not found:
        raise TypeError(f"{name} has no strided memory; pass a dense array")
    address, layout = found
    return _Array(array, address, layout, layout[0].describe(layout, name).view)
