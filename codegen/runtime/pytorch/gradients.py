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
    """For eager code, where Python knows whether forward mode is on."""
    return _needs_backward(value) or (
        forward_ad._current_level >= 0 and _tangent(value) is not None
    )


def differentiate(operator: Any, names: Sequence[str], *arguments: Any) -> Any:
    named = dict(zip(names, arguments, strict=True))
    dual = [name for name in names if _tangent(named[name]) is not None]
    moving = dual or [name for name in names if _needs_backward(named[name])]
    if not moving:
        return _below_autograd(operator, arguments)
    _check_has_rule(named, moving[0])
    if (
        named.get("reduce") == "set"
        and not named["deterministic"]
        and ("updates" in dual or _needs_backward(named["updates"]))
    ):
        named["updates"] = pullbacks.last_update_for_all(
            *(named[name] for name in ("x", "indices", "updates", "bounds", "backend"))
        )
    if dual:
        return _push_forward(operator, named)
    with enable_single_level_autograd_function():
        modes = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()
        return _Recorded.apply(*named.values(), (operator, named.get("indices"), modes))


def refuse_gradients(operator: Any, names: Sequence[str], *arguments: Any) -> Any:
    """For writes. torch.compile gets here while Python still knows of forward mode."""
    for name, value in zip(names, arguments, strict=True):
        if is_differentiated(value):
            raise NotImplementedError(
                f"{name} requires a gradient, and a write to out or dst has none;"
                " use a call that returns a new tensor, or detach it"
            )
    return _below_autograd(operator, arguments)


def _needs_backward(value: Any) -> bool:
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


def _check_has_rule(named: dict[str, Any], moving: str) -> None:
    if named.get("reduce") in ("mul", "min", "max"):
        what = f"reduce={named['reduce']!r}"
    elif named.get("dtype") is not None and not _is_inexact(named["dtype"]):
        what = f"a cast to {named['dtype']}"
    elif "updates" in named and not _is_inexact(named["x"].dtype):
        what = f"a scatter into {named['x'].dtype}"
    else:
        return
    raise NotImplementedError(
        f"{moving} requires a gradient, and {what} has none; detach it"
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
