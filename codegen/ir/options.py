"""The arguments that an op declares. Each front end has a spelling for each kind."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from codegen.ir.dtypes import as_dtype
from codegen.ir.indexing import Bounds, Negative
from codegen.ir.names import unknown_choice
from codegen.ir.scalar import NUMBERS, Scalar, as_number
from codegen.ir.slicing import Masks, Subscript
from codegen.ir.view import Order, View

REQUIRED: Any = object()


@dataclass(frozen=True)
class Input:
    """An array that an op reads."""

    name: str
    _: KW_ONLY
    many: bool = False  # a list of arrays, which the op's methods get as a tuple
    optional: bool = False  # it is passed by name, and is None if left out
    or_number: bool = False  # a number stays one, as a run-time scalar
    is_factor: bool = False  # `result` and `plan` get a Factor for the array or number
    written: bool = False  # it is a destination, and the op has no other result
    # For one that is given as a number or a nested list:
    holds_indices: bool = False  # it becomes int64
    typed_like: str | None = None  # it takes the dtype of that input
    # For `explain` and `export`: its shape, from the inputs before it and the options.
    usual_shape: Callable[[Sequence[View], Mapping[str, Any]], Sequence[int]] | None = (
        None
    )

    def as_list(self, value: Any) -> Sequence[Any]:
        if not isinstance(value, (list, tuple)):
            raise TypeError(
                f"{self.name} is a {type(value).__name__}; pass a list or a tuple of"
                " arrays"
            )
        return value

    def as_number(self, value: Any) -> Any:
        is_known_factor = self.is_factor and not isinstance(value, Scalar)
        return (as_float if is_known_factor else as_number)(self.name, value)

    def has_no_array(self, value: Any) -> bool:
        if value is None:
            return self.optional
        return self.or_number and isinstance(value, (*NUMBERS, Scalar))


class OptionKind(Enum):
    INTEGER = auto()
    FLOAT = auto()
    SCALAR = auto()  # any number, which `result` and `plan` see only as a Scalar
    FLAG = auto()
    SIZES = auto()  # a tuple of integers, or one alone
    PAIRS = auto()  # as numpy.pad's widths; a flat tuple of one pair, or of several
    CHOICE = auto()  # a member of `choices`, by its value
    DTYPE = auto()  # of the result, or None
    SUBSCRIPT = auto()  # begin, end, strides and the five masks
    ITEM = auto()  # a number, as the bytes of one item of the result


@dataclass(frozen=True)
class Option:
    name: str
    kind: OptionKind
    default: Any = REQUIRED
    _: KW_ONLY
    help: str = ""
    choices: type[StrEnum] | None = None
    by_name_only: bool = False  # in the Python function
    takes_none: bool = False  # even though its default is something else

    @property
    def may_be_none(self) -> bool:
        return self.takes_none or self.default is None

    def checked(self, value: Any) -> Any:
        """The value as the op's methods take it."""
        if value is None and self.may_be_none:
            return None
        match self.kind:
            case OptionKind.FLOAT:
                return as_float(self.name, value)
            case OptionKind.SCALAR:
                return as_number(self.name, value)
            case OptionKind.INTEGER:
                return as_integer(self.name, value)
            case OptionKind.FLAG:
                return bool(value)
            case OptionKind.SIZES:
                return as_integers(self.name, value if is_several(value) else (value,))
            case OptionKind.PAIRS:
                is_flat = is_several(value) and not any(map(is_several, value))
                is_done = is_flat and len(value) % 2 == 0
                flat = value if is_done else flat_pairs(self.name, value)
                return as_integers(self.name, flat)
            case OptionKind.CHOICE:
                return as_choice(self.name, value, self.choices or ())
            case OptionKind.DTYPE:
                return None if value is None else as_dtype(value, self.name)
            case OptionKind.SUBSCRIPT:
                begin, end, strides, masks = map(tuple, value)
                return Subscript(begin, end, strides, Masks(*masks))
        return value


CAST = Option("dtype", OptionKind.DTYPE, None, help="The result's dtype.")
ORDER = Option(
    "order", OptionKind.CHOICE, "C", choices=Order, help="The result's layout."
)
BOUNDS = Option(
    "bounds",
    OptionKind.CHOICE,
    "raise",
    choices=Bounds,
    by_name_only=True,
    help="What an index that is out of range does.",
)
NEGATIVE = Option(
    "negative",
    OptionKind.CHOICE,
    "wrap",
    choices=Negative,
    by_name_only=True,
    help="Whether a negative index counts from the end, or is padding.",
)
SCALE = Input("scale", optional=True, or_number=True, is_factor=True)
BIAS = Input("bias", optional=True, or_number=True, is_factor=True)


def as_integer(what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{what} is {value!r}; pass an integer") from None


def as_float(what: str, value: Any) -> float:
    try:
        return float(as_number(what, value))
    except (TypeError, OverflowError):
        raise TypeError(f"{what} is {value!r:.80}; pass a real number") from None


def is_several(value: Any) -> bool:
    if isinstance(value, (int, dict)):  # torch.compile cannot ask a size for __iter__
        return False
    return isinstance(value, (tuple, list)) or (
        hasattr(value, "__iter__") and getattr(value, "ndim", 1) != 0
    )


def as_integers(what: str, values: Iterable[Any]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"{what} is {values!r}; pass a sequence of integers") from None


def flat_pairs(what: str, value: Any) -> tuple[Any, ...]:
    """A number alone stands for both of a pair."""
    rows = list(value) if is_several(value) else [value]
    if not any(is_several(row) for row in rows):
        rows = [rows]
    pairs = [list(row) if is_several(row) else [] for row in rows]
    if any(len(pair) != len(pairs[0]) or not 0 < len(pair) <= 2 for pair in pairs):
        raise ValueError(
            f"{what} is {value!r}; pass a number, one pair, or a pair for each axis"
        )
    return tuple(number for pair in pairs for number in (pair[0], pair[-1]))


def pairs_by_axis(what: str, widths: Mapping[Any, Any], rank: int) -> tuple[Any, ...]:
    """`flat_pairs` of a dict from axes to a number or a pair. Other axes get zeros."""
    pairs = [(0, 0)] * rank
    for axis, width in widths.items():
        pair = flat_pairs(f"{what}[{axis!r}]", width)
        if not -rank <= as_integer(f"an axis in {what}", axis) < rank or len(pair) != 2:
            raise ValueError(
                f"{what} is {widths!r}; with an array of rank {rank}, map axes from"
                f" {-rank} to {rank - 1} to a number or one pair"
            )
        pairs[axis] = pair
    return tuple(number for pair in pairs for number in pair)


def as_choice(what: str, value: Any, choices: Iterable[StrEnum]) -> Any:
    members = {member.value: member for member in choices}
    if isinstance(value, str) and value in members:
        return members[value]
    if len(members) == 2:
        raise ValueError(f"{what} is {value!r}; use {' or '.join(map(repr, members))}")
    raise ValueError(unknown_choice(what, value, members))
