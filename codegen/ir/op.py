"""The protocol that every op follows, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numpy.typing import NDArray

from codegen.ir.matrix import Matrix
from codegen.ir.program import Target
from codegen.ir.spec import Spec
from codegen.ir.view import View


class Op(ABC):
    """A function from arrays and hashable options to one array.

    Besides `specs`, a subclass defines three methods. Each takes the inputs in order,
    then the options by name:

    result(*inputs, **options)
        Validate the call and return the dense View of a new result.
    plan(program, out, *inputs, **options)
        Add the launches that fill `out`, which may have any strides.
    reference(*inputs, **options)
        The same result from NumPy arrays, sharing no code with `plan`.
    """

    name: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]] = ("x",)  # their names, for error messages
    destination: ClassVar[str] = "out"
    # Whether `plan` copes when `out` is its first input. Any other overlap is copied
    # away first, as are items that are not aligned to their size.
    in_place: ClassVar[bool] = False

    result: Callable[..., View]
    plan: Callable[..., None]
    reference: Callable[..., NDArray[Any]]

    @abstractmethod
    def specs(self, matrix: Matrix) -> Iterable[Spec]:
        """The kernels to build ahead of time. `plan` may use others on demand."""

    def check_input_count(self, arrays: Sequence[Any]) -> None:
        if len(arrays) != len(self.inputs):
            raise TypeError(
                f"{self.name} got {len(arrays)} positional arguments; pass"
                f" {', '.join(self.inputs) or 'none'} by position and options by name"
            )


@dataclass(frozen=True)
class Case:
    """One call for the verifier, which lays each view over guarded random memory."""

    label: str
    op: str  # its name
    inputs: tuple[View, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    out: View | None = None  # None for a new result; inputs[0] itself for in place
    values: Mapping[int, NDArray[Any]] = field(default_factory=dict)  # by input number
    bad_index: bool = False  # whether the kernel must report one
    target: Target | None = None  # None for the spec's `case_target`
