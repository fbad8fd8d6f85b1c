"""The derivatives and batching of an op whose result is `moved(x) * scale + bias`.

A cast, even one that saturates, passes derivatives on unchanged, as PyTorch's does.
"""

from collections.abc import Sequence
from typing import Any

from codegen.ir.derivatives import Context, Derivatives, Tensor
from codegen.ops.shared.tensors import batch_with_rank, real_dtype


def is_tensor(context: Context, factor: Any) -> bool:
    return isinstance(factor, context.torch.Tensor)


def factor_gradients(
    op: Derivatives, context: Context, grad: Tensor, x: Tensor, **options: Any
) -> tuple[Tensor, Tensor]:
    """Of the scale and the bias, in the result's shape. `options` move x."""
    wide = real_dtype(context, grad.dtype, x.dtype)
    of_scale = of_bias = None
    if context.needs("scale"):
        of_scale = context.run(op, x, scale=grad, dtype=wide, **options)
    if context.needs("bias"):
        of_bias = grad.to(wide)
    return of_scale, of_bias


def scaled_tangent(
    op: Derivatives,
    context: Context,
    tangents: Sequence[Tensor],
    x: Tensor,
    scale: Any,
    **options: Any,
) -> Tensor:
    """Each term is the bias of the next. A bias that has no tangent drops out."""
    of_x, of_scale, of_bias = tangents
    terms = of_bias if context.needs("bias") else None
    if context.needs("scale"):
        wide = options | {"dtype": real_dtype(context, context.result.dtype, x.dtype)}
        terms = context.run(op, x, scale=of_scale, bias=terms, **wide)
    return context.run(op, of_x, scale=scale, bias=terms, **options)


def batched_factors(
    context: Context, x: Tensor, scale: Any, bias: Any
) -> dict[str, Any]:
    """With the rank of x, so that their batch axis meets its own."""
    return {
        name: batch_with_rank(factor, x.ndim) if is_tensor(context, factor) else factor
        for name, factor in (("scale", scale), ("bias", bias))
    }
