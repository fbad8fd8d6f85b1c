"""What a plan knows of a GPU."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Self

from codegen.ir.target import Target

RESERVED_SHARED_BYTES = 1 << 10  # by the driver, for each block
STATIC_SHARED_BYTES = 48 << 10  # that a block can have on any GPU
L1_BYTES = 32 << 10  # of shared memory, left to the loads that are in flight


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

    @property
    def kept_bytes(self) -> int:
        """What L2 is likely to keep of an array that is used again."""
        return self.l2_bytes // 2

    @property
    def resident_threads(self) -> int:
        """Of a multiprocessor, as STRIDEGEN_RESIDENT_THREADS in base.h."""
        if self.arch < 80:
            return 1024
        return 2048 if self.arch == 80 or 90 <= self.arch < 110 else 1536

    @property
    def pool_bytes(self) -> int:
        """The most shared memory that one block is given."""
        spare = self.shared_bytes - L1_BYTES - RESERVED_SHARED_BYTES
        return max(spare, min(STATIC_SHARED_BYTES, self.shared_bytes))

    @property
    def dram_bytes_per_cycle(self) -> int:
        """For each multiprocessor. Those that hold 2,048 threads come with HBM."""
        return 13 if self.resident_threads == 2048 else 4

    def resident_blocks(self, min_blocks: int, shared_bytes: int = 0) -> int:
        """That the GPU runs at once, of a kernel with these figures in its spec."""
        by_threads = min_blocks * self.resident_threads // 2048
        by_memory = self.shared_bytes // (shared_bytes + RESERVED_SHARED_BYTES)
        return max(min(by_threads, by_memory), 1) * self.multiprocessors

    def prefers(self, choice: str, pays: bool) -> bool:
        """Where either answer gives the right result, and only the time differs.

        Tests and benchmarks overrule it, to reach every legal plan of a call.
        """
        return pays

    def for_small_arrays(self) -> Self:
        return replace(self, l2_bytes=0, tuned_from_bytes=0, typed_scaling_from_bytes=0)


@dataclass(frozen=True, kw_only=True)
class OverruledTarget(CudaTarget):
    """Gives its own `answers` to some choices, and notes each that it is asked."""

    answers: Mapping[str, bool] = field(hash=False)
    asked: dict[tuple[str, bool], None] = field(default_factory=dict, compare=False)

    def prefers(self, choice: str, pays: bool) -> bool:
        answer = self.answers.get(choice, pays)
        self.asked[choice, answer] = None
        return answer


def overruled(target: Target, **answers: bool) -> OverruledTarget:
    figures = {each.name: getattr(target, each.name) for each in fields(CudaTarget)}
    earlier = target.answers if isinstance(target, OverruledTarget) else {}
    return OverruledTarget(**figures, answers={**earlier, **answers})


def adjusted(target: Target, **figures: int) -> CudaTarget:
    """For a spec's `case_target`."""
    assert isinstance(target, CudaTarget)
    return replace(target, **figures)
