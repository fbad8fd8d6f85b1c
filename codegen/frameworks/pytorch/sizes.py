"""A size that PyTorch traces, as an op's `result` computes with it.

Rules compare sizes to refuse a call, and to keep 0 out of strides. The call is checked
again when it runs. So no comparison with a limit narrows the sizes that a graph takes,
and a size that depends on data counts as an ordinary one: above 1, and equal to what it
has to match. Whatever else is asked of such a size, PyTorch refuses to guess.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

_LIMITS_FROM = 1 << 56


def wrapped(size: Any) -> Any:
    return Size(size) if isinstance(size, torch.SymInt) else size


def unwrapped(size: Any) -> Any:
    return size.symbol if isinstance(size, Size) else size


def _arithmetic(combine: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return (
        lambda self, other: wrapped(combine(self.symbol, unwrapped(other))),
        lambda self, other: wrapped(combine(other, self.symbol)),
    )


def _comparison(compare: Callable[[Any, Any], Any]) -> Any:
    def method(self: "Size", other: Any) -> bool:
        other = unwrapped(other)
        if type(other) is int and other >= _LIMITS_FROM:
            return bool(compare(2, other))
        holds = compare(self.symbol, other)
        if symbolic_shapes.free_unbacked_symbols(holds) and not (
            symbolic_shapes.statically_known_true(holds)
            or symbolic_shapes.statically_known_true(torch.sym_not(holds))
        ):
            if type(other) is int and other <= 1:
                return bool(compare(2, other))
            if compare in (operator.eq, operator.ne):
                return compare is operator.eq
        return bool(holds)

    return method


class Size:
    def __init__(self, symbol: Any) -> None:
        self.symbol = symbol

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv)
    __mod__, __rmod__ = _arithmetic(operator.mod)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __neg__(self) -> Any:
        return wrapped(-self.symbol)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        return int(self.symbol)

    def __hash__(self) -> int:
        return hash(int(self.symbol))

    def __repr__(self) -> str:
        return str(self.symbol)
