"""Where the native path puts its entry, so that callers need not import it."""

from collections.abc import Callable
from typing import Any

# It takes an op, its inputs, `out` and its options. It returns the result; None if it
# declines; or NotImplemented if the call is on plain tensors and needs a gradient.
call: Callable[[Any, Any, Any, Any], Any] | None = None
# `run_on_zeros` of a gradient's context, in one call. It returns None if it declines.
on_zeros: Callable[..., Any] | None = None
# For a call that needs a gradient. It is set before the native path reads any tensor.
with_gradient: Callable[..., Any]
