"""The tuned strategies of a primitive, in the order in which they are asked."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Generic, TypeVar

from codegen.targets.cuda.launch import CudaProgram

Job = TypeVar("Job")
# Most are asked to launch. They launch nothing and answer False if they cannot serve
# the job, if the target does not prefer them, or if their kernel is not built.
Answer = TypeVar("Answer")
Strategy = Callable[[CudaProgram, Job], Answer]


@functools.cache
def modules_in(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [importlib.import_module(f"{package}.{module.name}") for module in found]


class Ranking(Generic[Job, Answer]):
    """A strategy joins by being a file of the package; nothing else names it."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._by_place: dict[int, Strategy[Job, Answer]] = {}

    def at(
        self, place: int
    ) -> Callable[[Strategy[Job, Answer]], Strategy[Job, Answer]]:
        """Lower places are asked first."""

        def add(strategy: Strategy[Job, Answer]) -> Strategy[Job, Answer]:
            holder = self._by_place.setdefault(place, strategy)
            if holder is not strategy:
                raise ValueError(f"{holder.__name__} has place {place}; take another")
            return strategy

        return add

    def __iter__(self) -> Iterator[Strategy[Job, Answer]]:
        modules_in(self._package)
        return (strategy for _, strategy in sorted(self._by_place.items()))
