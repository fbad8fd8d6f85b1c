"""The operators' autograd kernels: reverse mode, forward mode, or a refusal.

`torch.library.register_autograd` is not used, as it drops forward-mode tangents without
a word and does not work under torch.func.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from codegen.runtime.pytorch import pullbacks

# Forward mode has one level, which a compiled graph enters without telling Python.
_LEVEL = 0


def is_differentiated(value: Any) -> bool:
    return needs_backward(value) or _tangent(value) is not None


def differentiate(operator: Any, *arguments: Any) -> Any:
    names = [argument.name for argument in operator._schema.arguments]
    named = dict(zip(names, arguments, strict=True))
    moving = [name for name in names if is_differentiated(named[name])]
    if not moving:
        return _below_autograd(operator, arguments)
    _check_has_rule(operator, named, moving[0])
    if "updates" in moving and named["reduce"] == "set" and not named["deterministic"]:
        named["updates"] = pullbacks.last_update_for_all(
            *(named[name] for name in ("x", "indices", "updates", "bounds", "backend"))
        )
    if any(_tangent(value) is not None for value in named.values()):
        return _push_forward(operator, named)
    with enable_single_level_autograd_function():
        modes = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()
        return _Recorded.apply(*named.values(), (operator, named.get("indices"), modes))


def needs_backward(value: Any) -> bool:
    is_tensor = isinstance(value, torch.Tensor)
    return bool(is_tensor and value.requires_grad and torch.is_grad_enabled())


def _is_inexact(dtype: Any) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def _tangent(value: Any) -> Any:
    if (
        isinstance(value, torch.Tensor)
        and _is_inexact(value.dtype)
        and not (value.is_inference() or torch.is_inference_mode_enabled())
    ):
        return forward_ad.unpack_dual(value, level=_LEVEL).tangent
    return None


def _below_autograd(operator: Any, arguments: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator(*arguments)


def _check_has_rule(operator: Any, named: dict[str, Any], moving: str) -> None:
    remedy = "detach it"
    if operator._schema.is_mutable:
        what = "a write into an existing tensor"
        remedy = "use a call that returns a new tensor, or detach it"
        moving = "the destination" if moving == "dst" else "an input"
    elif named.get("reduce", "add") not in ("add", "set"):
        what = f"reduce={named['reduce']!r}"
    elif named.get("dtype") is not None and not _is_inexact(named["dtype"]):
        what = f"a cast to {named['dtype']}"
    elif "updates" in named and not _is_inexact(named["x"].dtype):
        what = f"a scatter into {named['x'].dtype}"
    else:
        return
    raise NotImplementedError(
        f"{moving} requires a gradient, and {what} has none; {remedy}"
    )


def _push_forward(operator: Any, named: dict[str, Any]) -> Any:
    """Every op is linear, so the result's tangent is the op of the inputs' tangents."""
    primals, tangents = dict(named), dict(named)
    for name, value in named.items():
        if isinstance(value, torch.Tensor) and name != "indices":
            if (tangent := _tangent(value)) is None:
                tangents[name] = value.new_zeros(()).expand(value.shape)
            else:
                primals[name] = forward_ad.unpack_dual(value, level=_LEVEL).primal
                tangents[name] = tangent
    return forward_ad.make_dual(operator(**primals), operator(**tangents), level=_LEVEL)


class _Recorded(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """One node of the graph. Under torch.func, the kernel runs once for each level."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        *arguments, (operator, indices, (reverse_mode, forward_mode)) = inputs
        ctx.pull = getattr(pullbacks, operator._opname)(*arguments)
        ctx.save_for_backward(indices)
        # PyTorch turns both modes off here, but the outer levels still need them.
        with (
            torch.set_grad_enabled(reverse_mode),
            forward_ad._set_fwd_grad_enabled(forward_mode),
        ):
            return _below_autograd(operator, arguments)

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        needed = ctx.needs_input_grad
        grads = ctx.pull(grad, *ctx.saved_tensors, needed)
        return (*grads, *[None] * (len(needed) - len(grads)))
