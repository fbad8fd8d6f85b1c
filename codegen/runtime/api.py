"""The public functions. docs/ops.md holds the policies that they share."""

from codegen.ops.registry import BUILT_IN
from codegen.runtime.deferred import take_error
from codegen.runtime.functions import function_of

FUNCTIONS = {op.name: function_of(op, __name__) for op in BUILT_IN if op.has_function}
globals().update(FUNCTIONS)  # where pickle looks for them


def check_bounds() -> None:
    """Wait for all calls so far, and raise the first IndexError that one deferred.

    The error is then cleared.
    """
    if error := take_error():
        raise error
