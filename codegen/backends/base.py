"""What the runtime and the verifier need from a backend."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from codegen.ir.spec import Spec
from codegen.ir.steps import Launch
from codegen.ir.target import Target


class MissingToolError(RuntimeError):
    """A compiler, library or GPU is absent. The message says how to get it."""


class CompileError(RuntimeError):
    """A compiler refused a source. The message holds its log."""


class KernelTrap(RuntimeError):
    """A kernel running on the CPU broke a rule of the hardware."""


class Region(NamedTuple):
    """Addresses that a kernel may touch: from a view's first byte to its last."""

    begin: int
    end: int
    writable: bool


class Backend(ABC):
    """Compiles and runs the kernels of one target."""

    ran_on: str  # as reports spell it
    compiled_with: str
    # Where calls with bounds="defer" report. On the host, 0 is the process's record.
    deferred_record: int = 0

    @property
    @abstractmethod
    def target(self) -> Target:
        """What calls on this backend are planned for."""

    @abstractmethod
    def load(self, specs: Sequence[Spec]) -> None:
        """Compile these kernels as one unit. Any other is compiled when first run."""


class HostBackend(Backend):
    """A backend whose kernels work on host memory, and finish before they return."""

    compiled_with = "c++"

    @abstractmethod
    def launch(
        self, launch: Launch, addresses: Sequence[int], memory: Sequence[Region]
    ) -> None:
        """Run with one address for each of the spec's buffers, or raise KernelTrap."""
