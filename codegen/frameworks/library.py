"""What every array library answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from codegen.ir.view import View

# Everything about an array that a plan depends on, in its library's own terms, so that
# building and hashing it is quick. The library comes first.
Layout = tuple[Any, ...]
# An array's address and layout, or None if it has to be converted first.
Reader = Callable[[Any], tuple[int, Layout] | None]


class Operand(NamedTuple):
    library: "Library"
    view: View
    device: int | None  # None for the host
    writable: bool


class Library(ABC):
    @abstractmethod
    def read(self, array: Any) -> tuple[int, Layout] | None: ...

    @abstractmethod
    def describe(self, layout: Layout, name: str) -> Operand: ...

    @abstractmethod
    def allocator(
        self, result: View, like: Operand
    ) -> Callable[[Any], tuple[Any, int]]:
        """From the array that `like` describes, to a new result and its address."""

    def holder_of(self, item: bytes, view: View, like: Operand) -> Any:
        """An array of one item, which a call is about to fill with `item` and read."""
        return self.allocator(view, like)(None)[0]

    def stream_getter(self, device: int) -> Callable[[], int]:
        raise TypeError(f"{type(self).__name__} has no streams")

    def scratch(self, device: int, size: int) -> tuple[Any, int]:
        """Device memory for the current stream: its owner and its address.

        A graph that captures the stream may use it after the owner is gone.
        """
        raise TypeError(f"{type(self).__name__} has no device memory")

    def upload(self, device: int, array: np.ndarray[Any, Any]) -> Any:
        raise TypeError(f"{type(self).__name__} has no device memory")

    def note_write(self, array: Any) -> None:  # noqa: B027
        """Called after a write in place."""


def order_of(result: View) -> Any:
    return (
        "C" if result.strides == View.dense(result.shape, result.dtype).strides else "F"
    )
