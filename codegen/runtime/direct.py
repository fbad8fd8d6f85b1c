"""The short path. A repeated call reads its arrays, finds its plan and runs.

It never calls back into a framework's integration, so those may all call it.
"""

import contextlib
import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

from codegen.backends.locks import importing
from codegen.frameworks.library import Layout, Reader
from codegen.ir.op import Op
from codegen.ir.scalar import Numbers
from codegen.runtime.options import Options, Particulars, check_hashable, take_apart
from codegen.runtime.readers import READERS
from codegen.runtime.scalars import item_of

MAX_PLANS = 2048

Plan = Callable[[Any, Any, list[int], Numbers], Any]
_NO_NUMBERS: Numbers = {}

_plans: OrderedDict[tuple[Any, ...], Plan] = OrderedDict()


def run_direct(
    op: Op,
    arrays: Sequence[Any],
    out: Any,
    backend: Any,
    options: Options,
    reader_for: Callable[[type], Reader | None] = READERS.get,
) -> Any:
    """The result, or NotImplemented if an array is more than its memory, or unknown.

    Every line here is paid for on each launch.
    """
    particulars: Options | Particulars = options
    numbers = _NO_NUMBERS
    inputs = arrays
    if not op.is_plain:
        arrays, particulars, numbers = take_apart(op, arrays, options)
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
            is_number = type(array) in (bool, int, float) and op.serves_number(inputs)
            if not (is_number and layouts and op.for_number):
                return NotImplemented
            op = op.for_number
            particulars = op.with_item(item_of(array, _dtype_in(layouts[0])))
            break
        addresses.append(found[0])
        layouts.append(found[1])

    # An op need not be hashable. Its plans keep it alive, so its id stays its own.
    key = id(op), backend, particulars, tuple(layouts)
    try:
        run = _plans.get(key)
    except TypeError:
        check_hashable((("backend", backend), *options))
        raise
    return (run or _add_plan(op, key))(arrays, out, addresses, numbers)


def forget_plans() -> None:
    """For when an op is replaced."""
    _plans.clear()


@functools.lru_cache(MAX_PLANS)
def _dtype_in(layout: Layout) -> Any:
    return layout[0].describe(layout, "dst").view.dtype


def _add_plan(op: Op, key: tuple[Any, ...]) -> Plan:
    with importing:
        from codegen.runtime.prepare import PreparedCall

    _, backend, particulars, layouts = key
    call = PreparedCall(op, layouts, backend, particulars)
    run: Plan = call.run if op.has_result else call.write
    # No lock, which a forked child could find taken. Each step here is atomic.
    with contextlib.suppress(KeyError):  # another thread has emptied it
        while len(_plans) >= MAX_PLANS:
            _plans.popitem(last=False)
    _plans[key] = run
    return run
