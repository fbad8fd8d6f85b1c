"""A call for the verifier."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from codegen.ir.target import Target
from codegen.ir.view import View


@dataclass(frozen=True)
class Case:
    """One call for the verifier, which lays each view over guarded random memory."""

    label: str
    op: str  # its name
    inputs: tuple[Any, ...]  # a View for each; for a list of arrays, a tuple of them
    options: Mapping[str, Any] = field(default_factory=dict)
    out: View | None = None  # None for a new result; inputs[0] itself for in place
    values: Mapping[int, NDArray[Any]] = field(default_factory=dict)  # by array number
    bad_index: bool = False  # whether the kernel must report one
    target: Target | None = None  # None for the spec's `case_target`, or the backend's
