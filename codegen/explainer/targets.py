"""The one place where `explain` and `export` tell targets apart."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from codegen.explainer import ascend, cuda
from codegen.explainer.planning import Planned
from codegen.explainer.text import Row
from codegen.ir.target import Target

Facts = Mapping[str, Any]  # as JSON can hold them


class Explainer(Protocol):
    """A target's module in this package."""

    FIGURES: dict[str, str]  # of the device: what a flag may set, with its help

    def target_with(self, **figures: int) -> Target: ...

    def platform_facts(self, target: Any) -> Facts: ...

    def launch_facts(self, launch: Any) -> Facts:
        """All but its kernel, tiling key and strategy."""

    def launch_rows(self, launch: Facts, platform: Facts) -> Iterable[Row]: ...

    def export(self, call: Planned, function: str | None) -> str:
        """`function` names the host function."""


EXPLAINERS: dict[str, Explainer] = {"cuda": cuda, "ascend": ascend}
