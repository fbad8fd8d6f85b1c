"""A call's run-time scalars, as parameters of its exported host function."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from codegen.explainer.cuda_text import parameter_name, plain_type
from codegen.explainer.planning import Planned, TracedScalar
from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.ir.struct import Field, Struct
from codegen.ops.shared import open_program
from codegen.ops.shared.items import as_item
from codegen.targets.cuda import params


class Parameter(NamedTuple):
    scalar: str
    dtype: DType
    is_item: bool  # passed by address, since C++ has no type for most dtypes
    name: str

    @property
    def declaration(self) -> str:
        return (
            f"{'const void*' if self.is_item else plain_type(self.dtype)} {self.name}"
        )


class Repeat(NamedTuple):
    """A field that is filled with some bytes of an item, over and over."""

    field: str
    item: str
    start: int
    length: int


class ScalarParameters:
    """Collects the parameters while it fills in the fields of each launch."""

    def __init__(self, call: Planned) -> None:
        self._call = call
        self._found: dict[tuple[str, DType, bool], Parameter] = {}
        self.baked: dict[str, Any] = {}  # the numbers that could not be left open

    @property
    def parameters(self) -> list[Parameter]:
        """In the op's order. A scalar has one for each type that kernels take it in."""
        order = self._call.scalars
        return sorted(self._found.values(), key=lambda it: order.index(it.scalar))

    def resolve(
        self, struct: Struct, fields: Mapping[str, Any]
    ) -> tuple[dict[str, Any], list[Repeat]]:
        """The fields with numbers or C++ for their scalars, and those to fill after."""
        values, repeats = dict(fields), []
        for field in struct.fields:
            if _is_fill_pattern(fields.get(field.name)):
                repeats.append(self._repeat(struct, field, fields[field.name]))
                values[field.name] = 0 if field.count is None else ()
        # Packing refuses a value that its field would cut short.
        struct.pack(self._value(struct, values, spelled=False))
        return self._value(struct, values, spelled=True), repeats

    def _value(self, kind: DType | Struct, value: Any, spelled: bool) -> Any:
        if isinstance(value, TracedScalar):
            if value.functions or isinstance(kind, Struct):
                return self._bake(value)
            return self._parameter(value.name, kind, is_item=False) if spelled else 0
        if isinstance(value, Mapping) and isinstance(kind, Struct):
            types = {field.name: field.type for field in kind.fields}
            return {
                name: self._value(types.get(name, kind), part, spelled)
                for name, part in value.items()
            }
        if isinstance(value, tuple | list):
            return [self._value(kind, part, spelled) for part in value]
        return value

    def _bake(self, scalar: TracedScalar) -> Any:
        if scalar.name not in self._call.numbers:
            raise ValueError(
                f"the plan maps {scalar.name} through Python, which a standalone file"
                " cannot; give it a value to bake in"
            )
        self.baked[scalar.name] = self._call.numbers[scalar.name]
        return scalar.convert(self.baked[scalar.name])

    def _repeat(self, struct: Struct, field: Field, scalar: TracedScalar) -> Repeat:
        # A fill casts the number to an item, and after that only moves its bytes.
        one = scalar.functions[0](1)
        places = struct.pack_field(field, scalar.after(bytes(range(len(one))), first=1))
        likely = [view.dtype for view in self._call.arrays.values()]
        dtype = next(d for d in (*likely, *dtypes.ALL) if as_item("1", 1, d) == one)
        item = self._parameter(scalar.name, dtype, is_item=True)
        return Repeat(field.name, item, places[0], len(set(places)))

    def _parameter(self, scalar: str, dtype: DType, is_item: bool) -> str:
        key = scalar, dtype, is_item
        if key not in self._found:
            earlier = sum(it.scalar == scalar for it in self._found.values())
            name = f"{scalar}_{earlier + 1}" if earlier else parameter_name(scalar)
            self._found[key] = Parameter(*key, name)
        return self._found[key].name


def _is_fill_pattern(value: Any) -> bool:
    """Whether it went straight to `program.fill`, through no function of the op's."""
    functions = value.functions if isinstance(value, TracedScalar) else ()
    modules = {getattr(function, "__module__", None) for function in functions}
    return modules - {params.__name__} == {open_program.__name__}
