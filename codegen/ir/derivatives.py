"""What an op tells PyTorch of itself: its derivatives, and how it takes a batch.

These rules get tensors, but no op imports PyTorch. They use the methods of tensors,
and what their `Context` offers.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn, Protocol

Tensor = Any


class Context(Protocol):
    """The call that a rule is asked about."""

    torch: Any  # the module
    result: Tensor  # in `tangent`, and in `gradient` if it was kept

    def needs(self, name: str) -> bool:
        """Whether that input is differentiated."""

    def keep(self, *names: str) -> None:
        """Add to `gradient_reads`, for this call. It is for `before_gradient`."""

    def refuse(self, what: str) -> NoReturn:
        """Raise the error that says that `what` has no gradient."""

    def run(self, op: "Derivatives | str", *inputs: Tensor, **options: Any) -> Tensor:
        """Call an op, or a built-in one by its name, on the backend of this call."""

    def run_on_zeros(
        self,
        op: "Derivatives | str",
        shape: Sequence[int],
        dtype: Any,
        *inputs: Tensor,
        **options: Any,
    ) -> Tensor:
        """`run` with zeros as the first input, in place where nothing records it."""


class Derivatives:
    """The optional part of an op. Each rule takes the options by name, as `plan` does.

    gradient(context, grad, *inputs, **options)
        From the result's gradient to the input's, or to a tuple with one for each
        input. One that is not needed may be None. Each is then summed over the axes
        along which its input was broadcast, and cast to its dtype. An input that is
        not in `gradient_reads` has only `shape`, `ndim` and `dtype`.
    before_gradient(context, *inputs, **options)
        The inputs that a differentiated call is to run on. It may refuse the call.
    tangent(context, tangents, *inputs, **options)
        The result's tangent. `tangents` has one for each input: zeros for a tensor
        that has none; indices and numbers as they are. A linear op needs no such rule.
    batched(context, *inputs, **options)
        One call for a batch, which is axis 0 of every input and of the result.
    traced_shape(*inputs, **options)
        The result's shape when sizes are symbols; it is then dense, in the dtype of
        the first input. Only an op whose `result` chooses its shape by comparing sizes
        needs it, as each choice would cost a new graph.
    """

    # The inputs whose values `gradient` reads, and "result" if it reads that. Nothing
    # else is kept alive for it, or checked for later writes.
    gradient_reads: ClassVar[tuple[str, ...]] = ()
    # Pairs of an optional input, and another that is kept while that is differentiated.
    reads_for: ClassVar[tuple[tuple[str, str], ...]] = ()
    # In all its tensors together, indices aside.
    is_linear: ClassVar[bool] = False
    # Inputs and options that came after its operator was released. They end the schema
    # of a second overload, in this order, so that the released one stays as it is.
    added_later: ClassVar[tuple[str, ...]] = ()

    gradient: Callable[..., Any] | None = None
    before_gradient: Callable[..., Sequence[Any]] | None = None
    tangent: Callable[..., Tensor] | None = None
    batched: Callable[..., Tensor] | None = None
    traced_shape: Callable[..., Sequence[int]] | None = None
