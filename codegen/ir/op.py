"""The protocol that every op follows, built in or not."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from codegen.ir.case import Case
from codegen.ir.derivatives import Derivatives
from codegen.ir.indexing import IndexForm, Negative
from codegen.ir.matrix import Matrix
from codegen.ir.options import REQUIRED, Input, Option, OptionKind
from codegen.ir.scalar import as_number
from codegen.ir.spec import Spec
from codegen.ir.target import Primitive
from codegen.ir.view import View


class Indexing(NamedTuple):
    """`indices` into `x`, from its `first_axis` on, which may be negative."""

    x: NDArray[Any]
    indices: NDArray[Any]
    first_axis: int = 0
    form: IndexForm = IndexForm.TUPLES
    negative: Negative = Negative.WRAP


class Op(Derivatives):
    """A function from arrays and hashable options to one array.

    A subclass defines three methods. Each takes the inputs in order, then the options
    by name:

    result(*inputs, **options)
        Validate the call and return the dense View of a new result.
    plan(program, out, *inputs, **options)
        Add the steps that fill `out`, which may have any strides.
    reference(*inputs, **options)
        The same result from NumPy arrays, sharing no code with `plan`.

    Its Python function, C++ entry point, PyTorch operator and command-line options are
    derived from what it declares.
    """

    name: ClassVar[str]
    inputs: ClassVar[tuple[str | Input, ...]] = ("x",)
    # None lets any hashable options through, by name.
    options: ClassVar[tuple[Option, ...] | None] = None
    # The primitives that `plan` lowers to. Their kernels are built for the op.
    primitives: ClassVar[tuple[Primitive, ...]] = ()
    # "dst" must be given, and comes first. Its shape and dtype are then options.
    destination: ClassVar[str] = "out"
    # Whether `plan` copes when `out` is its first input. Any other overlap is copied
    # away first, as are items that are not aligned to their size.
    in_place: ClassVar[bool] = False
    # The op that serves instead when the only input is a number, as its ITEM option.
    for_number: ClassVar["Op | None"] = None

    # For `explain` and `export`: its other names, and the flag that selects it when no
    # op is named, such as "reps". Every call has a "shape", so that one comes last.
    aliases: ClassVar[tuple[str, ...]] = ()
    implied_by: ClassVar[str] = ""

    # Of a built-in op: whether users call it by its own name, and from where.
    has_function: ClassVar[bool] = True
    reserves_name: ClassVar[bool] = False  # no user's op may take it
    cxx_summary: ClassVar[str] = ""  # its comment in stridegen.h; none leaves it out
    cxx_options: ClassVar[str] = ""  # the struct of its bounds, integers and flags

    result: Callable[..., View]
    plan: Callable[..., None]
    reference: Callable[..., NDArray[Any]]

    def specs(self, matrix: Matrix) -> Iterable[Spec]:
        """Kernels of its own to build ahead of time. `plan` may use others too."""
        return ()

    def cases(self) -> Iterable[Case]:
        """Calls that `build` compares with `reference`, whichever kernels they use."""
        return ()

    def indexing(self, *inputs: Any, **options: Any) -> Indexing | None:
        """From what `reference` takes; `build` checks a bad index's report by it."""
        return None

    @cached_property
    def declared_inputs(self) -> tuple[Input, ...]:
        return tuple(Input(x) if isinstance(x, str) else x for x in self.inputs)

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        return tuple(declared.name for declared in self.declared_inputs)

    @cached_property
    def required_inputs(self) -> int:
        """How many come before the optional ones at the end."""
        required = (n for n, x in enumerate(self.declared_inputs, 1) if not x.optional)
        return max(required, default=0)

    @cached_property
    def has_result(self) -> bool:
        """If not, it writes to the arrays of its first input."""
        return not any(declared.written for declared in self.declared_inputs)

    @cached_property
    def default_options(self) -> dict[str, Any]:
        return {option.name: option.default for option in self.options or ()}

    @cached_property
    def item_names(self) -> tuple[str, ...]:
        """Of the options that become an item of a new result, at each call."""
        options = () if self.needs_destination else self.options or ()
        return tuple(o.name for o in options if o.kind is OptionKind.ITEM)

    @cached_property
    def scalar_names(self) -> tuple[str, ...]:
        """Of the options that are run-time scalars."""
        names = (o.name for o in self.options or () if o.kind is OptionKind.SCALAR)
        return (*names, *self.item_names)

    @cached_property
    def has_exact_options(self) -> bool:
        """Whether equal options mean the same call, as 0.0 and -0.0 do not."""
        return not (self.options is None or self.scalar_names) and all(
            option.kind is not OptionKind.FLOAT for option in self.options or ()
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether each input is one array, and its options are exact."""
        return self.has_exact_options and not any(
            x.many or x.optional or x.or_number for x in self.declared_inputs
        )

    def completed(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        """With None for the optional inputs that were left out at the end."""
        return (*inputs, *(None,) * (len(self.inputs) - len(inputs)))

    def serves_number(self, inputs: Sequence[Any]) -> bool:
        """Whether `for_number` may serve a call whose first input is a number."""
        return self.for_number is not None and all(x is None for x in inputs[1:])

    def map_arrays(
        self, change: Callable[[str, Input, Any], Any], inputs: Sequence[Any]
    ) -> list[Any]:
        """The inputs with `change(name, declared, array)` in place of each array.

        The arrays of a list are named as in "arrays[2]".
        """
        changed = []
        for declared, value in zip(self.declared_inputs, inputs, strict=True):
            name = declared.name
            if declared.has_no_array(value):
                changed.append(value)
            elif declared.many:
                parts = enumerate(declared.as_list(value))
                changed.append(
                    tuple(change(f"{name}[{n}]", declared, x) for n, x in parts)
                )
            else:
                changed.append(change(name, declared, value))
        return changed

    def named_arrays(self, inputs: Sequence[Any]) -> dict[str, Any]:
        """Every array among the inputs, in the order of their slots."""
        named: dict[str, Any] = {}
        self.map_arrays(lambda name, _, array: named.setdefault(name, array), inputs)
        return named

    def with_arrays(self, inputs: Sequence[Any], arrays: Iterable[Any]) -> list[Any]:
        """The inputs with other arrays, which come in the order of their slots."""
        remaining = iter(arrays)
        return self.map_arrays(lambda *_: next(remaining), inputs)

    @property
    def needs_destination(self) -> bool:
        return self.destination == "dst"

    def with_item(self, item: bytes) -> tuple[tuple[str, bytes]]:
        """The options of an op that serves as another's `for_number`."""
        (option,) = self.options or ()
        return ((option.name, item),)

    def checked_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options as the three methods take them, with their defaults."""
        checked = dict(given)
        for option in self.options or ():
            value = given.get(option.name, option.default)
            if value is REQUIRED:
                raise TypeError(f"{self.name} got no {option.name}; pass one")
            is_item = option.name in self.item_names
            checked[option.name] = (
                as_number(option.name, value) if is_item else option.checked(value)
            )
        return checked

    def check_input_count(self, arrays: Sequence[Any]) -> None:
        if len(arrays) != len(self.inputs):
            names = ", ".join(self.input_names) or "none"
            raise TypeError(
                f"{self.name} got {len(arrays)} positional arguments; pass"
                f" {names} by position and options by name"
            )
