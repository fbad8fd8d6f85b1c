"""The path of every call. A repeated one reads its arrays, looks up its plan and launches."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from codegen.runtime.libraries import READERS, Layout

MAX_PLANS = 2048

_plans: dict[tuple[Any, ...], Callable[[Any, Any, list[int]], Any]] = {}
_changing_plans = threading.Lock()


def call(op: str, arrays: Sequence[Any], out: Any, backend: Any, **options: Any) -> Any:
    """Run an op on arrays of any kind. `options` must be hashable."""
    addresses: list[int] = []
    layouts: list[Layout | None] = []
    if out is None:
        addresses.append(0)
        layouts.append(None)
    for array in arrays if out is None else (out, *arrays):
        reader = READERS.get(type(array))
        found = reader and reader(array)
        if not found:
            from codegen.runtime.convert import call_converted

            return call_converted(op, arrays, out, backend, options)
        addresses.append(found[0])
        layouts.append(found[1])

    key = (op, backend, *layouts, *options.items())
    try:
        run = _plans[key]
    except KeyError:
        run = None
    except TypeError:
        raise TypeError(_unhashable({"backend": backend, **options})) from None
    if run is None:
        from codegen.runtime.prepare import PreparedCall

        run = PreparedCall(op, layouts, backend, options).run
        with _changing_plans:
            if len(_plans) >= MAX_PLANS:
                del _plans[next(iter(_plans))]
            _plans[key] = run
    return run(arrays, out, addresses)


def forget_plans() -> None:
    """For when an op is replaced."""
    with _changing_plans:
        _plans.clear()


def _unhashable(options: dict[str, Any]) -> str:
    for name, value in options.items():
        try:
            hash(value)
        except TypeError:
            return f"{name} is {value!r}; pass a string, a number or a tuple"
    return "an option cannot be hashed"
