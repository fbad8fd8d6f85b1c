"""The path of every call. A repeated one reads its arrays, finds its plan and runs."""

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

from codegen.runtime.libraries import READERS, Layout, Reader
from codegen.runtime.options import Options, check_hashable

MAX_PLANS = 2048

Plan = Callable[[Any, Any, list[int]], Any]

_plans: dict[tuple[Any, ...], Plan] = {}
_changing_plans = threading.Lock()


def call(op: str, arrays: Sequence[Any], out: Any, backend: Any, **options: Any) -> Any:
    """Run an op on arrays of any kind. `options` must be hashable."""
    return dispatch(op, arrays, out, backend, tuple(options.items()))


def dispatch(
    op: str,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    reader_for: Callable[[type], Reader | None] = READERS.get,
) -> Any:
    """`call`, with the options as pairs. Every line here is paid for on each launch."""
    if (
        "torch._dynamo" in sys.modules
        and sys.modules["torch"].compiler.is_dynamo_compiling()
    ):
        from codegen.runtime.pytorch.compiling import call_compiled

        return call_compiled(op, arrays, out, backend, options)

    addresses: list[int]
    layouts: list[Layout | None]
    if out is None:
        addresses, layouts, operands = [0], [None], arrays
    else:
        addresses, layouts, operands = [], [], (out, *arrays)
    previous = found = None
    for array in operands:
        if array is not previous:  # in place, x follows itself as out
            reader = reader_for(type(array))
            found, previous = reader and reader(array), array
        if not found:
            if op == "copy" and type(array) in (bool, int, float) and layouts:
                zero = None if array else str(array)  # -0.0 equals 0.0 as a key
                op, options = "fill", _fill_options(layouts[0], array, zero)
                break
            from codegen.runtime.convert import call_converted

            return call_converted(op, arrays, out, backend, options)
        addresses.append(found[0])
        layouts.append(found[1])

    try:
        run = _plans.get((op, backend, options, tuple(layouts)))
    except TypeError:
        check_hashable((("backend", backend), *options))
        raise
    return (run or _add_plan(op, backend, options, layouts))(arrays, out, addresses)


def forget_plans() -> None:
    """For when an op is replaced."""
    with _changing_plans:
        _plans.clear()


@functools.lru_cache(MAX_PLANS, typed=True)
def _fill_options(dst: Layout, number: float, _zero: str | None) -> Options:
    from codegen.runtime.scalars import as_item

    return (("value", as_item("src", number, dst[0].describe(dst, "dst").view.dtype)),)


def _add_plan(
    op: str, backend: Any, options: Options, layouts: list[Layout | None]
) -> Plan:
    from codegen.runtime.prepare import PreparedCall

    run = PreparedCall(op, layouts, backend, dict(options)).run
    with _changing_plans:
        if len(_plans) >= MAX_PLANS:
            del _plans[next(iter(_plans))]
        _plans[op, backend, options, tuple(layouts)] = run
    return run
