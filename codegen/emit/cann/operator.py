"""What describes an operator. Its project is derived from this."""

import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from codegen.emit.cann.arguments import Tensor, Values
from codegen.ir import dtypes
from codegen.ir.dtypes import DType
from codegen.targets.ascend.spec import AscendSpec

MOVED_TYPES = (dtypes.BOOL, *dtypes.INTEGERS, *dtypes.FLOATS, dtypes.COMPLEX64)
INDEX_TYPES = (dtypes.INT32, dtypes.INT64)

# A kernel's call spells its spec's types. An operator has one spec for all dtypes, with
# these in it, and its entry has the names that follow from DTYPE_X in their place.
ANY_WORD, ANY_INDEX = dtypes.UINT16, dtypes.INT8
_RESPELLED = {f"{ANY_WORD}_t": "Word", f"{ANY_INDEX}_t": "DTYPE_INDICES"}


@dataclass(frozen=True, kw_only=True)
class Operator:
    op: str
    summary: str  # for its README
    limits: tuple[str, ...]
    # A named tuple of its inputs, each a Tensor or Values, and then its attributes.
    arguments: Any
    shape_rule: Callable[..., Any]  # from the arguments
    # From the arguments, x's dtype and the platform to a key, blocks and fields.
    tiling_rule: Callable[..., Any]
    kernels: Mapping[Any, AscendSpec]  # by key
    example: Mapping[str, Any]  # the arguments of its test program
    expected: Any  # and the result
    types: tuple[DType, ...] = MOVED_TYPES  # of x
    in_place: bool = False
    renames: Mapping[str, str] = field(default_factory=dict)  # in the kernels' calls
    # Names for DTYPE_X in kernels that leave out some integer types.
    partial_types: Mapping[str, tuple[DType, ...]] = field(default_factory=dict)
    simt_ub_bytes: Mapping[Any, int] = field(default_factory=dict)  # by key

    @property
    def name(self) -> str:
        """With a prefix, since CANN has a built-in operator of each op's name."""
        return f"sg_{self.op}"

    @property
    def type_name(self) -> str:
        return self.name.title().replace("_", "")

    @property
    def output(self) -> str:
        return "x" if self.in_place else "y"

    @property
    def inputs(self) -> list[str]:
        return self._named(Tensor, Values)

    @property
    def value_inputs(self) -> list[str]:
        return self._named(Values)

    @property
    def attributes(self) -> dict[str, int]:
        """With their defaults."""
        return {name: self.arguments._field_defaults[name] for name in self._named(int)}

    @property
    def spellings(self) -> dict[str, str]:
        return _RESPELLED | dict(self.renames)

    def types_of(self, name: str) -> list[DType]:
        """Of an input or the output, in each combination that is supported."""
        indices = INDEX_TYPES if "indices" in self.inputs else INDEX_TYPES[:1]
        pairs = list(product(indices, self.types))
        if name in self.value_inputs:
            return [dtypes.INT64] * len(pairs)
        return [index if name == "indices" else data for index, data in pairs]

    def _named(self, *kinds: type) -> list[str]:
        hints = typing.get_type_hints(self.arguments)
        return [name for name, kind in hints.items() if kind in kinds]
