"""Importing this registers `torch.ops.stridegen`, from what the ops declare.

An op that returns new memory has an operator of its name. One that writes in place has
`name_`, and `name_functional`, which writes to a copy and returns it. Each has the
overload `extended` too, if the op has gained arguments since its release.
"""

import itertools
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from codegen.frameworks.pytorch import autograd_kernels, batching, shapes
from codegen.frameworks.pytorch.inputs import tensors_in
from codegen.frameworks.pytorch.memory import run_on_memory
from codegen.frameworks.pytorch.routing import NAMES, OPS, write_by_copy
from codegen.frameworks.pytorch.schemas import from_arguments, parameters_of
from codegen.frameworks.pytorch.tensors import check_storage
from codegen.ir.dtypes import as_dtype
from codegen.ir.op import Op
from codegen.ops.registry import BUILT_IN, find_op
from codegen.runtime.scalars import item_of

__all__ = ["OPS", "define_own", "why_none"]

_library = torch.library.Library("stridegen", "DEF")
_defining = threading.Lock()

Kernel = Callable[..., Any]


def why_none(op: Op, backend: Any) -> str | None:
    """Why no operator can take the call."""
    if backend is not None and not isinstance(backend, str):
        return "backend is not a name"
    if op.options is None:
        return f"{op.name} is not a PyTorch operator"
    if not define_own(op.name, id(op)):
        return f"{op.name} has been registered again since"
    return None


def define_own(name: str, op_id: int) -> bool:
    """A user's op gets its operators when they are first needed."""
    with _defining:
        if op_id not in NAMES and id(op := find_op(name)) == op_id:
            # No operator can be replaced, but an op can.
            names = (f"own_{name}_{n}" for n in itertools.count(1))
            _define_all(op, next(n for n in names if n not in NAMES.values()))
        return op_id in NAMES


def _run(op: Op, *arguments: Any) -> Any:
    inputs, options, backend = from_arguments(op, arguments)
    return run_on_memory(op, inputs, None, backend, options)


def _write(op: Op, *arguments: Any) -> None:
    inputs, options, backend = from_arguments(op, arguments[op.needs_destination :])
    run_on_memory(op, inputs, arguments[0] if op.has_result else None, backend, options)


def _write_number(op: Op, dst: Any, number: Any, backend: Any = None) -> None:
    assert op.for_number
    item = item_of(number, as_dtype(dst.dtype, f"dtype of {op.destination}"))
    run_on_memory(op.for_number, (), dst, backend, op.for_number.with_item(item))


def _write_to_copy(write: Kernel, op: Op, dst: Any, *arguments: Any) -> Any:
    for tensor in tensors_in([dst]):
        check_storage(op.destination, tensor)
    result = shapes.empty_like_each(dst)
    write(op, result.copy_(dst) if op.in_place else result, *arguments)
    return result


def _define(
    op: Op,
    name: str,
    schema: str,
    kernels: tuple[Kernel, Kernel, Kernel],
    on_lazy_views: Kernel = torch.library.fallthrough_kernel,
) -> Any:
    """`kernels` are the real, autograd and fake one. Each takes the op first."""
    _library.define(name + schema, tags=(torch.Tag.pt2_compliant_tag,))
    stem, _, overload = name.partition(".")
    operator = getattr(getattr(OPS, stem), overload or "default")
    real, autograd, fake = kernels
    _library.impl(name, partial(real, op), "CompositeExplicitAutograd")
    _library.impl(name, partial(autograd, op, operator), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, partial(fake, op), lib=_library)
    # The kernels resolve lazy views: PyTorch's fallback needs every op to return one.
    for key in ("Conjugate", "Negative"):
        _library.impl(name, on_lazy_views, key)
    return operator


def _define_new(op: Op, name: str, parameters: str) -> None:
    kernels = _run, autograd_kernels.differentiate, shapes.fake_result
    operator = _define(op, name, f"({parameters}) -> Tensor", kernels)
    torch.library.register_vmap(operator, partial(batching.run_batch, op), lib=_library)


def _define_writes(
    op: Op, name: str, parameters: str, write: Kernel, overload: str = ""
) -> None:
    refuse = autograd_kernels.refuse_gradients
    kernels = partial(_write_to_copy, write), refuse, shapes.fake_write_to_copy
    copies = "Tensor" if op.has_result else "Tensor[]"
    _define(op, f"{name}_functional{overload}", f"({parameters}) -> {copies}", kernels)
    schema = f"({parameters.replace('Tensor', 'Tensor(a!)', 1)}) -> ()"
    on_lazy_views = partial(write_by_copy, name)
    _define(
        op,
        f"{name}_{overload}",
        schema,
        (write, refuse, shapes.fake_write),
        on_lazy_views,
    )


def _define_all(op: Op, name: str) -> None:
    only_writes = op.needs_destination or not op.has_result
    for overload in ("", ".extended") if op.added_later else ("",):
        parameters = parameters_of(op, extended=bool(overload))
        if not only_writes:
            _define_new(op, name + overload, parameters)
        if only_writes or op.in_place:
            _define_writes(op, name, parameters, _write, overload)
    if op.for_number and id(op.for_number) not in NAMES:
        parameters = parameters_of(op, number=True)
        _define_writes(op, op.for_number.name, parameters, _write_number)
        NAMES[id(op.for_number)] = op.for_number.name
    NAMES[id(op)] = name


for _op in BUILT_IN:
    if all(other.for_number is not _op for other in BUILT_IN):
        _define_all(_op, _op.name)
