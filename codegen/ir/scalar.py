"""Numbers that a plan leaves open, so that a new value costs no new plan."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

# The values of one call, by the name of their option or input.
Numbers = Mapping[str, Any]
NUMBERS = (bool, int, float, complex, np.generic)


class Scalar:
    """Stands for a number in `result` and `plan`. A launch takes it as a field."""

    def __init__(self, name: str, convert: Callable[[Any], Any] = lambda n: n) -> None:
        self.name = name
        self.convert = convert

    def map(self, function: Callable[[Any], Any]) -> "Scalar":
        """Stands for `function(number)`, which is computed at each call."""
        return Scalar(self.name, lambda number: function(self.convert(number)))

    def __repr__(self) -> str:
        return f"Scalar({self.name!r})"

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"{self.name} is a run-time scalar, so it has no value while planning;"
            f" pass it on as it is or as {self.name}.map(function), or declare it as"
            " an INTEGER or FLOAT option"
        )

    __bool__ = __index__ = __float__ = __neg__ = __abs__ = _refuse
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _refuse


def as_number(what: str, value: Any) -> Any:
    """A Python number. A Scalar, or one that PyTorch is tracing, stays as it is."""
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, bool | int | float | complex | Scalar):
        return value
    if type(value).__name__ in ("SymInt", "SymFloat", "SymBool"):
        return value
    remedy = ", such as its .item()" if getattr(value, "ndim", None) == 0 else ""
    raise TypeError(f"{what} is {value!r:.80}; pass a number{remedy}")


def holds_scalar(value: Any) -> bool:
    """For the value of a field, which may be an array or a struct."""
    if isinstance(value, dict):
        return any(map(holds_scalar, value.values()))
    if isinstance(value, tuple | list):
        return any(map(holds_scalar, value))
    return isinstance(value, Scalar)


def with_numbers(value: Any, numbers: Numbers) -> Any:
    """The value of a field, with a number in place of each Scalar."""
    return with_each(Scalar, lambda it: it.convert(numbers[it.name]), value)


def with_each(kind: type, change: Callable[[Any], Any], value: Any) -> Any:
    """The value of a field, with each part of that type changed."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {name: with_each(kind, change, part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return [with_each(kind, change, part) for part in value]
    return value
