"""Importing this registers the operators of `torch.ops.stridegen`."""

import functools
from typing import Any

import torch

from codegen.ir.dtypes import as_dtype
from codegen.ir.slicing import Masks, Subscript, resolve_slice
from codegen.ops import copy, fill
from codegen.ops.registry import find_op
from codegen.runtime import scalars
from codegen.runtime.pytorch import batching, shapes
from codegen.runtime.pytorch.gradients import differentiate, refuse_gradients
from codegen.runtime.pytorch.memory import run_on_memory, write_slice

OPS = torch.ops.stridegen

_CAST = "ScalarType? dtype, str order"
_SLICE = "SymInt[] begin, SymInt[] end, SymInt[] strides, int[] masks"
_SCATTER = "Tensor indices, Tensor updates, str reduce, str bounds, bool deterministic"

_library = torch.library.Library("stridegen", "DEF")


def _run(op: str, *arguments: Any, in_place: bool = False) -> Any:
    """An operator takes its op's inputs, then the options, then the backend."""
    *given, backend = arguments
    arrays, options = [], []
    for name, value in zip(_argument_names(op), given, strict=False):
        if isinstance(value, torch.Tensor):
            arrays.append(value)
        else:
            options.append((name, tuple(value) if isinstance(value, list) else value))
    if op == "strided_slice":
        options = [("subscript", tuple(value for _, value in options))]
    out = arrays[0] if in_place else None
    return run_on_memory(find_op(op), arrays, out, backend, tuple(options))


@functools.cache
def _argument_names(op: str) -> list[str]:
    return [argument.name for argument in getattr(OPS, op).default._schema.arguments]


def _scatter_in_place(*arguments: Any) -> None:
    _run("scatter_nd", *arguments, in_place=True)


def _copy(dst: Any, src: Any, backend: Any) -> None:
    run_on_memory(copy.OP, (src,), dst, backend, ())


def _fill(dst: Any, src: Any, backend: Any) -> None:
    item = scalars.as_item("src", src, as_dtype(dst.dtype, "dtype of dst"))
    run_on_memory(fill.OP, (), dst, backend, (("value", item),))


def _unslice(
    values: Any,
    shape: Any,
    begin: Any,
    end: Any,
    strides: Any,
    masks: Any,
    backend: Any,
) -> Any:
    """Zeros, but for `values` at the slice: the gradient of strided_slice."""
    result = values.new_empty(shape)
    _fill(result, 0, backend)
    slicing = resolve_slice(shape, Subscript(begin, end, strides, Masks(*masks)))
    write_slice(result, slicing, values, backend)
    return result


def _define(name: str, arguments: str, kernel: Any = None) -> None:
    returns = "()" if name.endswith("_") else "Tensor"
    schema = f"{name}({arguments}, str? backend) -> {returns}"
    _library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    operator = getattr(OPS, name).default
    kernel = kernel or functools.partial(_run, name)
    _library.impl(name, kernel, "CompositeExplicitAutograd")
    autograd = differentiate if returns == "Tensor" else refuse_gradients
    names = _argument_names(name)
    _library.impl(name, functools.partial(autograd, operator, names), "Autograd")
    torch.library.register_fake(operator, getattr(shapes, name), lib=_library)
    if returns == "Tensor":
        rule = functools.partial(batching.apply, getattr(batching, name))
        torch.library.register_vmap(operator, rule, lib=_library)
    # The kernels resolve lazy views: PyTorch's fallback needs every op to return one.
    for key in ("Conjugate", "Negative"):
        _library.impl(name, torch.library.fallthrough_kernel, key)


_define("contiguous", f"Tensor x, {_CAST}")
_define("tile", f"Tensor x, SymInt[] reps, {_CAST}")
_define("strided_slice", f"Tensor x, {_SLICE}")
_define("unslice", f"Tensor values, SymInt[] shape, {_SLICE}", _unslice)
_define("gather_nd", "Tensor x, Tensor indices, int batch_dims, str bounds")
_define("scatter_nd", f"Tensor x, {_SCATTER}")
_define("scatter_nd_", f"Tensor(a!) x, {_SCATTER}", _scatter_in_place)
_define("copy_", "Tensor(a!) dst, Tensor src", _copy)
_define("fill_", "Tensor(a!) dst, Scalar src", _fill)
