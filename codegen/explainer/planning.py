"""From a function's arguments to its plan. Nothing is compiled, allocated or run."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from codegen.frameworks.library import Layout
from codegen.ir.op import Op
from codegen.ir.options import Input, as_integer, as_integers
from codegen.ir.program import Program
from codegen.ir.slicing import Masks
from codegen.ir.target import Target
from codegen.ir.view import View
from codegen.ops.registry import find_op, is_built_in
from codegen.ops.shared.call import plan_call
from codegen.ops.shared.operands import Sharing, sharing_of
from codegen.runtime import api, scalars
from codegen.runtime.convert import as_array
from codegen.runtime.prepare import choose_backend, describe
from codegen.runtime.readers import reader_of


@dataclass(frozen=True)
class Planned:
    op: Op
    inputs: tuple[View, ...]
    options: Mapping[str, Any]
    result: View
    program: Program

    @property
    def arrays(self) -> dict[str, View]:
        """By name, in the order of their slots."""
        names = self.op.destination, *self.op.input_names
        return dict(zip(names, (self.result, *self.inputs), strict=True))


class _Array(NamedTuple):
    owner: Any  # keeps a converted list alive, so that no other gets its address
    address: int
    layout: Layout
    view: View


def plan_views(
    op: Op,
    inputs: Sequence[View],
    options: Mapping[str, Any],
    target: Target,
    out: View | None = None,
    sharing: Sequence[Sharing] = (),
) -> Planned:
    result, program = plan_call(op, inputs, options, target, out, sharing)
    if any(launch.spec.target != target.name for launch in program.launches):
        raise NotImplementedError(f"{op.name} has no kernel for {target.name}")
    return Planned(op, tuple(inputs), options, result, program)


def plan_arrays(
    function: Callable[..., Any] | str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Planned:
    """The plan of `function(*args, **kwargs)`."""
    name = getattr(function, "__name__", function)
    if not isinstance(name, str):
        raise TypeError(
            f"function is a {type(function).__name__}; pass an op such as codegen.tile,"
            " and then its arguments"
        )
    op = find_op(name)
    arguments = _by_name(op, args, kwargs)
    backend, out = arguments.pop("backend", None), arguments.pop(op.destination, None)
    arrays = {name: arguments.pop(name) for name in op.input_names}
    options = _options_of(op, arguments)
    if op.destination == "dst" and out is None:
        raise TypeError("dst is None; pass the array to write into")
    dst = None if out is None else _read(op.destination, out, {})
    if dst and op.name == "copy" and isinstance(arrays["src"], scalars.NUMBERS):
        value = scalars.as_item("src", arrays.pop("src"), dst.view.dtype)
        op, options = find_op("fill"), {"value": value}

    inputs = [_read(name, array, arrays) for name, array in arrays.items()]
    # Lists and numbers go where the arrays are, so they have no say in the device.
    placed = [
        None if isinstance(array, scalars.PYTHON_VALUES) else found.layout
        for found, array in zip(inputs, arrays.values(), strict=True)
    ]
    destination, operands = describe(op, [dst.layout if dst else None, *placed])
    device = next((x.device for x in (destination, *operands) if x), None)
    target = choose_backend(backend, device).target
    views = [found.view for found in inputs]
    if not dst:
        return plan_views(op, views, options, target)
    sharing = [sharing_of(x.view, dst.view, x.address - dst.address) for x in inputs]
    return plan_views(op, views, options, target, dst.view, sharing)


def _by_name(op: Op, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A built-in op takes what its function takes; any other, inputs and options."""
    if is_built_in(op) and (function := getattr(api, op.name, None)):
        try:
            bound = inspect.signature(function).bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{op.name}: {error}") from None
        bound.apply_defaults()
        return dict(bound.arguments)
    op.check_input_count(args)
    return dict(zip(op.input_names, args, strict=True)) | dict(kwargs)


def _options_of(op: Op, given: dict[str, Any]) -> dict[str, Any]:
    """The options that the op's function would pass on."""
    if op.name == "strided_slice":
        begin, end = (as_integers(name, given[name]) for name in ("begin", "end"))
        steps = (1,) * len(begin) if given["strides"] is None else given["strides"]
        masks = [as_integer(f"{n}_mask", given[f"{n}_mask"]) for n in Masks._fields]
        strides = as_integers("strides", steps)
        given = {"subscript": (begin, end, strides, masks)}
    elif op.name == "tile":
        reps = given["reps"]
        given["reps"] = as_integers("reps", reps if np.ndim(reps) else (reps,))
    elif op.name == "gather_nd":
        given["batch_dims"] = as_integer("batch_dims", given["batch_dims"])
    return op.checked_options(given)


def _read(name: str, value: Any, others: Mapping[str, Any]) -> _Array:
    if isinstance(value, scalars.PYTHON_VALUES):
        updates_x = name == "updates" and "x" in others
        dtype = _read("x", others["x"], {}).view.dtype if updates_x else None
        declared = Input(name, holds_indices=name == "indices")
        value = scalars.as_operand(declared, value, dtype)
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
