"""What a plan knows of a GPU."""

from dataclasses import dataclass, replace
from typing import Self

from codegen.ir.target import Target


@dataclass(frozen=True, kw_only=True)
class CudaTarget(Target):
    """Read from the device where there is one. The defaults are an H100's."""

    name = "cuda"

    arch: int = 90
    multiprocessors: int = 132
    l2_bytes: int = 50 << 20
    shared_bytes: int = 228 << 10  # of a multiprocessor
    tuned_from_bytes: int = 32 << 10  # less is all launch time: not worth a compile
    # A copy of less takes the kernel whose dtypes are chosen at run time. Factors come
    # in so many forms that small calls would mostly wait for the compiler.
    typed_cast_from_bytes: int = 0
    typed_scaling_from_bytes: int = 32 << 10

    @property
    def cached_bytes(self) -> int:
        """What surely stays in L2 while other data streams by: an eighth or more."""
        return (1 << self.l2_bytes.bit_length()) // 8

    def for_small_arrays(self) -> Self:
        return replace(self, l2_bytes=0, tuned_from_bytes=0, typed_scaling_from_bytes=0)


def adjusted(target: Target, **figures: int) -> CudaTarget:
    """For a spec's `case_target`."""
    assert isinstance(target, CudaTarget)
    return replace(target, **figures)
