"""The one place where `explain` and `export` tell targets apart."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from codegen.explainer import ascend, cuda
from codegen.explainer.planning import Planned
from codegen.explainer.text import Row
from codegen.ir.target import Target

Facts = Mapping[str, Any]  # as JSON can hold them


class Explainer(Protocol):
    """A target's module in this package."""

    FIGURES: dict[str, str]  # of the device: what a flag may set, with its help
    target_with: Callable[..., Target]  # from any of those
    platform_facts: Callable[[Any], Facts]  # from its Target
    launch_facts: Callable[[Any], Facts]  # from a Launch, besides its kernel and key
    launch_rows: Callable[[Facts, Facts], Iterable[Row]]  # from those two, launch first
    export: Callable[[Planned, str | None], str]  # given the host function's name


EXPLAINERS: dict[str, Explainer] = {"cuda": cuda, "ascend": ascend}
