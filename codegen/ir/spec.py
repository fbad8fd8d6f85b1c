"""A spec describes one kernel: a point of the matrix, and what its template needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from codegen.ir import dtypes
from codegen.ir.case import Case
from codegen.ir.dtypes import DType
from codegen.ir.names import check_identifier
from codegen.ir.struct import Struct
from codegen.ir.target import Target

WORD_SIZES = (1, 2, 4, 8, 16)
STANDARD_RANK = 9
# Tiling an array of the highest rank doubles its axes.
MAX_KERNEL_RANK = 64


@dataclass(frozen=True, kw_only=True)
class Spec(ABC):
    """One kernel. It takes a pointer for each of `buffers`, then `params` by value."""

    target: ClassVar[str] = "cuda"
    strategy: ClassVar[str]  # the tiling key, in words
    template: ClassVar[str | Path]  # a name under templates/, or a file's full path
    buffers: ClassVar[tuple[str, ...]]
    headers: ClassVar[tuple[str, ...]] = ()  # from templates/include
    threads: ClassVar[int] = 256
    # That must fit a multiprocessor of 2,048 threads, and so cap the registers.
    min_blocks: ClassVar[int] = 0
    # Whether its field `pool_bytes` gives the shared memory to launch it with.
    has_pool: ClassVar[bool] = False
    # With 64-bit offsets: the ways in which each case is stretched past 2^32. A family
    # of many kernels needs few.
    stretches: ClassVar[int] = 6

    op: str
    tiling_key: int
    rank: int  # axes after merging; the most it serves, if it counts them at run time
    dtype: DType
    vec_size: int = 1  # items moved by one access
    index_type: DType | None = None
    offset_bits: int = 32

    def __post_init__(self) -> None:
        if not 1 <= self.rank <= MAX_KERNEL_RANK:
            raise ValueError(f"rank is {self.rank}; use 1 to {MAX_KERNEL_RANK}")
        if self.offset_bits not in (32, 64):
            raise ValueError(f"offset_bits is {self.offset_bits}; use 32 or 64")
        if self.index_type is not None and not self.index_type.is_integer:
            raise ValueError(f"index type is {self.index_type}; use an integer type")
        check_identifier("op name", self.op)
        check_identifier("kernel name", self.name)
        check_identifier("file name", self.group)

    @property
    @abstractmethod
    def name(self) -> str:
        """The kernel's symbol, derived from the fields."""

    @property
    @abstractmethod
    def params(self) -> Struct: ...

    @abstractmethod
    def cases(self) -> Iterable[Case]:
        """Calls that reach this kernel, and between them all of its paths."""

    def case_target(self, target: Target) -> Target:
        """A backend's target, adjusted so that small cases reach this kernel."""
        return replace(
            target.for_small_arrays(),
            min_offset_bits=self.offset_bits,
            min_rank=self.rank,
        )

    @property
    def group(self) -> str:
        """The stem of the file that holds this kernel. It is compiled as one unit."""
        return f"{self.op}_{self.strategy}_w{self.word_bytes}"

    @property
    def word_bytes(self) -> int:
        return self.dtype.itemsize * self.vec_size

    @property
    def points(self) -> Mapping[DType, int]:
        """Every dtype that shares this kernel, with its VecSize."""
        return {self.dtype: self.vec_size}


def points_of_word(word_bytes: int) -> dict[DType, int]:
    """The points served by a kernel that moves words and never looks inside."""
    return {d: word_bytes // d.itemsize for d in dtypes.ALL if d.itemsize <= word_bytes}


def points_of_size(itemsize: int, vec_size: int) -> dict[DType, int]:
    """The points served by a kernel that moves items of one size."""
    return {d: vec_size for d in dtypes.ALL if d.itemsize == itemsize}
