"""What the rules of codegen/ir/derivatives.py are given."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch
from torch.compiler import is_compiling

from codegen.frameworks.pytorch import private
from codegen.frameworks.pytorch.inputs import tensors_in
from codegen.frameworks.pytorch.tensors import torch_library
from codegen.ir.op import Op
from codegen.ops.registry import BUILT_IN
from codegen.runtime import shortcut
from codegen.runtime.options import Options

# `dispatch`, or `call_operator` where PyTorch has to see every call.
Runner = Callable[[Op, Sequence[Any], Any, Any, Options], Any]

_BY_NAME = {op.name: op for op in BUILT_IN}


class RuleContext:
    torch = torch
    result: Any = None
    kept: tuple[str, ...] = ()

    def __init__(self, runner: Runner, backend: Any, needed: Sequence[str] = ()):
        self._runner, self._backend, self._needed = runner, backend, needed

    def needs(self, name: str) -> bool:
        return name in self._needed

    def keep(self, *names: str) -> None:
        self.kept += names

    def refuse(self, what: str) -> NoReturn:
        refuse_gradient(self._needed[0], what)

    def run(self, op: Any, *inputs: Any, **options: Any) -> Any:
        op, given, pairs = _spelled_out(op, inputs, options)
        return self._runner(op, given, None, self._backend, pairs)

    def run_on_zeros(
        self, op: Any, shape: Sequence[int], dtype: Any, *inputs: Any, **options: Any
    ) -> Any:
        op, others, pairs = _spelled_out(op, inputs, options, first=1)
        if shortcut.on_zeros and self._backend is None and not is_compiling():
            sums = shortcut.on_zeros(op, shape, dtype, others, pairs)
            if sums is not None:
                return sums
        is_differentiated = torch.is_grad_enabled() or private.forward_ad_active()
        tensors = tensors_in(others)
        if not is_differentiated and all(map(torch_library().is_plain, tensors)):
            zeros = inputs[0].new_zeros(shape, dtype=dtype)
            return self._runner(op, (zeros, *others), zeros, self._backend, pairs)
        zeros = inputs[0].new_zeros((), dtype=dtype).expand(shape)
        return self._runner(op, (zeros, *others), None, self._backend, pairs)


def _spelled_out(
    op: Any, inputs: tuple[Any, ...], given: dict[str, Any], first: int = 0
) -> tuple[Op, tuple[Any, ...], Options]:
    """In the order, and with the defaults, that the op's function would give.

    `inputs` starts with the op's input of the number `first`.
    """
    op = _BY_NAME[op] if isinstance(op, str) else op
    for name in op.input_names[first + len(inputs) :]:
        inputs += (given.pop(name, None),)
    return op, inputs, tuple((op.default_options | given).items())


class ShapeOnly:
    """Stands for an input that was not kept for the gradient."""

    __slots__ = ("dtype", "shape")
    shape: Sequence[int]  # its maker sets both, which spares each call a function
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{self!r} has no `{name}`")

    def __repr__(self) -> str:
        return "an input that is not in the op's gradient_reads"


def refuse_gradient(name: str, what: str) -> NoReturn:
    raise NotImplementedError(
        f"{name} requires a gradient, and {what} has none; detach it"
    )


def refuse_unrecorded(reason: str) -> NoReturn:
    raise NotImplementedError(
        f"{reason}, so this call has no gradient and cannot be traced; pass plain"
        " tensors from .detach(), outside any transform"
    )


def refuse_write(name: str) -> NoReturn:
    raise NotImplementedError(
        f"{name} requires a gradient, and a write to out or dst has none;"
        " use a call that returns a new tensor, or detach it"
    )
